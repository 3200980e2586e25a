"""A branch set against its parent, a leaf against its branch, layers replaced early and late, and a list."""

PROGRAM = """
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{assignments}


def run():
    {net} = Net()
{statements}
    return {net}


TRAINING = {{
{blanks}
}}

if __name__ == "__main__":
    run()
"""


def program(dice):
    net, body, early, late, spare = dice.names(5)
    children = dice.shuffled(["nn.Linear(2, 2)", "nn.BatchNorm1d(2)", "nn.Dropout()"])[:2]
    values = {
        body: f"nn.Sequential({', '.join(children)})",
        early: "nn.Linear(2, 2)",
        late: "nn.Linear(2, 2)",
        spare: dice.pick(["[nn.Dropout()]", "[nn.BatchNorm1d(2)]"]),
    }
    statements = [
        f"{net}.{dice.pick(['eval()', 'train(False)'])}",
        f"{net}.{body}.train()",
        f"{net}.{body}[{dice.pick([0, 1])}].eval()",
    ]
    statements.insert(dice.pick([1, 2, 3]), f"{net}.{late} = nn.Linear(2, {dice.pick([3, 4, 5])})")
    statements.insert(0, f"{net}.{early} = nn.Linear(2, {dice.pick([3, 4, 5])})")
    order = dice.shuffled(values)
    parts = {body: ["", "[0]", "[1]"], spare: ["[0]"]}
    asked = [net, *(f"{net}.{name}{part}" for name in order for part in parts.get(name, [""]))]
    return PROGRAM.format(
        net=net,
        assignments="\n".join(f"        self.{name} = {values[name]}" for name in order),
        statements="\n".join(f"    {line}" for line in statements),
        blanks="\n".join(f'    "{path}": ...,' for path in asked),
    )
