"""Write a layer around a function.

CenteredConv(inputs, outputs) is a 3x3 convolution with padding 1 that subtracts from each filter its own
mean before using it. It has no child modules, and two parameters: `weight`, of shape
[outputs, inputs, 3, 3], which starts random, and `bias`, of shape [outputs]. A call does not change them.
"""

import torch
import torch.nn.functional as F
from torch import nn


class CenteredConv(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(0.1 * torch.randn(outputs, inputs, 3, 3))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        centered = self.weight - self.weight.mean(dim=(1, 2, 3), keepdim=True)
        return F.conv2d(x, centered, self.bias, padding=1)


if __name__ == "__main__":
    layer = CenteredConv(2, 4)
    print(layer(torch.ones(1, 2, 5, 5)).shape)
