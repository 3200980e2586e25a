"""Fix a model that cannot be built.

Net() raises an error. Make it work, with both layers registered under their present names.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        self.hidden = nn.Linear(4, 8)
        self.out = nn.Linear(8, 2)

    def forward(self, x):
        return self.out(self.hidden(x).relu())


if __name__ == "__main__":
    net = Net()
    print(net(torch.ones(1, 4)))
