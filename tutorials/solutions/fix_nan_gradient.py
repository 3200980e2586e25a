"""Fix a loss that turns into NaN.

The first loss is fine, and the second is nan. distances() should still give the distance between every
two rows, to three decimals.
"""

import torch
import torch.nn.functional as F
from torch import nn


def distances(points):
    squares = (points[:, None] - points[None]).pow(2).sum(-1)
    return torch.sqrt(squares + 1e-9)


if __name__ == "__main__":
    torch.manual_seed(0)
    x = torch.randn(8, 4)
    net = nn.Linear(4, 2)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
    for _ in range(10):
        loss = F.mse_loss(distances(net(x)), distances(x))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item())
