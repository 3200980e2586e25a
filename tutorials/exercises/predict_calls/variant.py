"""A layer called twice, a Sequential, a block of one's own, and a layer with a function in its place."""

PROGRAM = """
import torch
import torch.nn.functional as F
from torch import nn


class {Block}(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = nn.{inner}

    def forward(self, x):
        return x + self.inner(x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
{assignments}

    def forward(self, x):
        x = {0}({1}(x))
        x = {2}(x)
        return {3}({4}(x))


def run():
    net = Net()
    net(torch.ones(2, 4))


CALLS = ["Net"]

if __name__ == "__main__":
    run()
"""
LAYERS = ["Linear(4, 4)", "LayerNorm(4)", "BatchNorm1d(4)", "GroupNorm(2, 4)", "Dropout()", "Identity()"]
LAYERS += ["Flatten()", "Softmax(dim=1)", "LogSoftmax(dim=1)", "Tanh()", "Sigmoid()", "PReLU()", "Softplus()"]
LAYERS += ["Hardtanh()", "ReLU6()", "Mish()"]
FUNCTIONS = {"ReLU": "relu", "GELU": "gelu", "ELU": "elu", "SiLU": "silu", "LeakyReLU": "leaky_relu"}


def program(dice):
    twice, sequence, block, idle, block_class = dice.names(5)
    repeated, inner, first, second = dice.shuffled(LAYERS)[:4]
    activation = dice.pick(list(FUNCTIONS))
    assignments = [
        f"self.{twice} = nn.{repeated}",
        f"self.{sequence} = nn.Sequential(nn.{first}, nn.{second})",
        f"self.{block} = {block_class.title()}()",
        f"self.{idle} = nn.{activation}()",
    ]
    calls = [f"self.{name}" for name in (twice, twice, sequence, block)] + [f"F.{FUNCTIONS[activation]}"]
    text = "\n".join(f"        {line}" for line in dice.shuffled(assignments))
    return PROGRAM.format(*dice.shuffled(calls), Block=block_class.title(), inner=inner, assignments=text)
