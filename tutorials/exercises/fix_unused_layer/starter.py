"""Fix a layer that never runs.

The block should be: fc1, norm1, relu, fc2, norm2, and then the input is added.
"""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(4, 4)
        self.norm1 = nn.BatchNorm1d(4)
        self.fc2 = nn.Linear(4, 4)
        self.norm2 = nn.BatchNorm1d(4)

    def forward(self, x):
        y = self.norm1(self.fc1(x)).relu()
        y = self.norm1(self.fc2(y))
        return x + y


if __name__ == "__main__":
    block = Block()
    block(torch.randn(3, 4))
