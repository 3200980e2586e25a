"""Fix a new head that never learns.

prepare() gives a trained model a new head. The optimizer that it returns should train the whole model.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(4, 8)
        self.head = nn.Linear(8, 10)

    def forward(self, x):
        return self.head(self.body(x).tanh())


def prepare(net, classes):
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    net.head = nn.Linear(8, classes)
    return optimizer


if __name__ == "__main__":
    net = Net()
    optimizer = prepare(net, classes=3)
    for _ in range(2):
        optimizer.zero_grad()
        F.cross_entropy(net(torch.randn(3, 4)), torch.tensor([0, 1, 2])).backward()
        optimizer.step()
