"""Fix a regression that learns only the average.

`net` gives a prediction of shape [N, 1], and `target` has shape [N]. loss_of() should give the mean squared
error between each prediction and its own target.
"""

import torch
import torch.nn.functional as F
from torch import nn


def loss_of(net, x, target):
    return F.mse_loss(net(x), target)


if __name__ == "__main__":
    net = nn.Linear(3, 1)
    x = torch.randn(8, 3)
    print("a perfect model should have no loss:", loss_of(net, x, net(x).detach().flatten()).item())
