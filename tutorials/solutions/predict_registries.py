"""Predict where each attribute lands.

Every assignment in Net.__init__ passes through Module.__setattr__. Without running the program, replace
each ... in REGISTRY with "_parameters", "_buffers", "_modules" or "__dict__".

Each right item earns its share of the points.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 2, 3)
        self.gain = nn.Parameter(torch.ones(2))
        self.offset = torch.zeros(2, requires_grad=True)
        self.act = nn.ReLU()
        self.register_buffer("steps", torch.zeros(1))
        self.extras = [nn.Linear(2, 2)]
        self.half_gain = self.gain / 2


REGISTRY = {
    "conv": "_modules",
    "gain": "_parameters",
    "offset": "__dict__",
    "act": "_modules",
    "steps": "_buffers",
    "extras": "__dict__",
    "half_gain": "__dict__",
}

if __name__ == "__main__":
    Net()
