"""Write a layer with a buffer.

Center(features) keeps `running_mean`, which starts at zero, is saved in state_dict, and is not learned.
For x of shape [N, features]:
    in training mode   return x minus the batch's mean, and set
                       running_mean to 0.9 * running_mean + 0.1 * the batch's mean
    in eval mode       return x minus running_mean, and change nothing
The gradient must be that of these formulas.
"""

import torch
from torch import nn


class Center(nn.Module):
    def __init__(self, features):
        super().__init__()

    def forward(self, x):
        raise NotImplementedError


if __name__ == "__main__":
    layer = Center(3)
    layer(torch.randn(4, 3))
    print(layer.state_dict())
