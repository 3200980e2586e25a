"""Predict which modules are called.

CALLS is the class name of each module, such as "Linear", in the order in which net(x) enters their
__call__. The first is given.

Each right item earns its share of the points.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(8, 3))
        self.pool = nn.MaxPool2d(2)
        self.conv = nn.Conv2d(2, 2, 3, padding=1)
        self.act = nn.Tanh()

    def forward(self, x):
        x = F.relu(self.conv(x))
        x = self.act(self.conv(x))
        return self.head(F.max_pool2d(x, 2))


def run():
    net = Net()
    net(torch.ones(1, 2, 4, 4))


CALLS = ["Net", "Conv2d", "Conv2d", "Tanh", "Sequential", "Flatten", "Linear"]

if __name__ == "__main__":
    run()
