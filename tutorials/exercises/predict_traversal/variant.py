"""A layer under two names, either of which may come first, beside a layer, a parameter and a buffer."""

PROGRAM = """
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        shared = nn.Linear(2, 2, bias=False)
{assignments}


CHILDREN = []
MODULES = []
PARAMETERS = []

if __name__ == "__main__":
    net = Net()
    print(list(dict(net.named_children())))
    print(list(dict(net.named_modules())))
    print(list(dict(net.named_parameters())))
"""


def program(dice):
    body, again, layer, parameter, buffer = dice.names(5)
    children = dice.shuffled(["shared", dice.pick(["nn.ReLU()", "nn.Tanh()", "nn.Dropout()"])])
    assignments = [
        f"self.{body} = nn.Sequential({', '.join(children)})",
        f"self.{again} = shared",
        f"self.{layer} = {dice.pick(['nn.Linear(2, 1)', 'nn.Conv1d(2, 2, 1)', 'nn.Conv2d(1, 2, 3)'])}",
    ]
    assignments = dice.shuffled(assignments)
    # After a layer, so that the order of the lines is not the order of the parameters.
    assignments.insert(dice.pick([1, 2, 3]), f"self.{parameter} = nn.Parameter(torch.ones(1))")
    assignments.insert(dice.pick(range(5)), f'self.register_buffer("{buffer}", torch.ones(2))')
    return PROGRAM.format(assignments="\n".join(f"        {line}" for line in assignments))
