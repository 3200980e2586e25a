"""A batch that three devices cannot share evenly, and a counter that forward adds to."""

PROGRAM = """
import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{assignments}

    def forward(self, x):
        self.seen.append(len(x))
        self.calls += {step}
        return {result}


def run():
    net = Net().to("cuda")
    parallel = nn.DataParallel(net, device_ids=[0, 1, 2])
    output = parallel(torch.ones({rows}, {inputs}))
    return net, parallel, output


ROWS = []
AFTER = {{"output.shape": ..., "net.calls": ...}}
KEYS = []

if __name__ == "__main__":
    run()
"""


def program(dice):
    first, second = dice.names(2)
    inputs, middle, outputs = dice.shuffled(range(2, 10))[:3]
    has_bias = dice.shuffled([True, False])
    assignments = [
        f"self.{first} = nn.Linear({inputs}, {middle}, bias={has_bias[0]})",
        f"self.{second} = nn.Linear({middle}, {outputs}, bias={has_bias[1]})",
        "self.seen = []",
        f"self.calls = {dice.pick(range(1, 30))}",
    ]
    return PROGRAM.format(
        assignments="\n".join(f"        {line}" for line in dice.shuffled(assignments)),
        step=dice.pick([1, 2]),
        result=f"self.{second}(self.{first}(x))",
        rows=3 * dice.pick(range(3, 20)) + 1,  # with one left over, rounding up differs from sharing evenly
        inputs=inputs,
    )
