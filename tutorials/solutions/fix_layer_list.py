"""Fix a model whose middle layers never learn.

Stack runs, but an optimizer made from its parameters() trains only `out`. Every layer should be trained,
for any depth.
"""

import torch
from torch import nn


class Stack(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(4, 4) for _ in range(depth))
        self.out = nn.Linear(4, 1)

    def forward(self, x):
        for layer in self.layers:
            x = layer(x).tanh()
        return self.out(x)


if __name__ == "__main__":
    net = Stack(3)
    net(torch.ones(1, 4))
    print(len(list(net.parameters())), "parameters")
