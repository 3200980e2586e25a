"""Fix a model whose hooks stay silent.

A forward hook on any of Net's modules should fire when net(x) runs.
"""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 4)

    def forward(self, x):
        return x + self.fc.forward(x)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = Block()
        self.head = nn.Linear(4, 2)

    def forward(self, x):
        return self.head(self.block.forward(x))


def report(module, args, output):
    print(type(module).__name__, "gave", list(output.shape))


if __name__ == "__main__":
    net = Net()
    for module in net.modules():
        module.register_forward_hook(report)
    net(torch.ones(1, 4))
