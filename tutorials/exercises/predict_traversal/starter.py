"""Predict the walks over a tree with a shared layer.

Write down the names, in order, that named_children(), named_modules() and named_parameters() give for Net().

Each right item earns its share of the points.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        shared = nn.Linear(2, 2, bias=False)
        self.body = nn.Sequential(shared, nn.ReLU())
        self.again = shared
        self.head = nn.Linear(2, 1)
        self.scale = nn.Parameter(torch.ones(1))
        self.register_buffer("mask", torch.ones(2))


CHILDREN = []
MODULES = []
PARAMETERS = []

if __name__ == "__main__":
    net = Net()
    print(list(dict(net.named_children())))
    print(list(dict(net.named_modules())))
    print(list(dict(net.named_parameters())))
