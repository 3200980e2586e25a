"""The same seven kinds of value for everybody, in other forms, under other names and in another order."""

PROGRAM = """
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{assignments}


REGISTRY = {{
{blanks}
}}

if __name__ == "__main__":
    Net()
"""


def program(dice):
    layer, activation, parameter, buffer, tensor, holder, derived = dice.names(7)
    size = dice.pick([2, 3, 4, 5])
    linear = f"nn.Linear({size}, {size})"
    values = {
        layer: dice.pick([linear, f"nn.Conv2d(1, {size}, 3)", f"nn.Conv1d({size}, 2, 1)"]),
        activation: dice.pick(["nn.ReLU()", "nn.Tanh()", "nn.Flatten()", "nn.MaxPool2d(2)"]),
        parameter: f"nn.Parameter(torch.{dice.pick(['ones', 'zeros', 'rand'])}({size}))",
        tensor: f"torch.{dice.pick(['ones', 'zeros', 'rand'])}({size}, requires_grad=True)",
        holder: dice.pick([f"[{linear}]", f"({linear}, nn.ReLU())", f'{{"first": {linear}}}']),
        derived: f"self.{parameter} {dice.pick(['/ 2', '* 3', '+ 1', '- 1'])}",
    }
    lines = {name: f"self.{name} = {value}" for name, value in values.items()}
    lines[buffer] = f'self.register_buffer("{buffer}", torch.zeros({size}))'
    order = dice.shuffled(lines)
    first, second = sorted([order.index(parameter), order.index(derived)])
    order[first], order[second] = parameter, derived
    return PROGRAM.format(
        assignments="\n".join(f"        {lines[name]}" for name in order),
        blanks="\n".join(f'    "{name}": ...,' for name in order),
    )
