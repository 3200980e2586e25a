"""Two kinds of buffer, a parameter and a shared layer; a checkpoint with two keys too few and too many."""

PROGRAM = """
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{assignments}


def load():
    checkpoint = {{
{entries}
    }}
    return Net().load_state_dict(checkpoint, strict=False)


KEYS = []
MISSING = []
UNEXPECTED = []

if __name__ == "__main__":
    Net().state_dict()
    load()
"""


def program(dice):
    body, again, kept, dropped, parameter = dice.names(5)
    place = dice.pick([0, 1, 2])
    children = dice.shuffled(["nn.ReLU()", "nn.Tanh()", "nn.Dropout()"])[:2]
    children.insert(place, "nn.Linear(2, 2, bias=False)")
    assignments = dice.shuffled(
        [
            f'self.register_buffer("{kept}", torch.zeros(2))',
            f'self.register_buffer("{dropped}", torch.zeros(2), persistent=False)',
            f"self.{parameter} = nn.Parameter(torch.ones(2))",
        ]
    )
    assignments.insert(dice.pick([0, 1]), f"self.{body} = nn.Sequential({', '.join(children)})")
    assignments.insert(dice.pick([2, 3, 4]), f"self.{again} = self.{body}[{place}]")
    elsewhere = dice.pick([index for index in range(3) if index != place])
    # PyTorch lists a module's unexpected keys before its children's, whatever the checkpoint's order.
    entries = [f'"{dropped}": torch.ones(2)', f'"{body}.{elsewhere}.weight": torch.ones(2, 2)']
    entries.insert(dice.pick(range(3)), f'"{dice.pick([kept, parameter])}": torch.ones(2)')
    entries.insert(dice.pick(range(4)), f'"{again}.weight": torch.ones(2, 2)')
    return PROGRAM.format(
        assignments="\n".join(f"        {line}" for line in assignments),
        entries="\n".join(f"        {entry}," for entry in entries),
    )
