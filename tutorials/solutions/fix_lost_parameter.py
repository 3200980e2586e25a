"""Fix a layer that has no parameters.

Both `weight` and `bias` should be learned. The weight should still start small, and the bias at zero.
"""

import torch
from torch import nn


class Dense(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) * 0.1)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        return x @ self.weight + self.bias


if __name__ == "__main__":
    layer = Dense(3, 2)
    layer(torch.ones(1, 3)).sum().backward()
    print("parameters:", list(dict(layer.named_parameters())))
