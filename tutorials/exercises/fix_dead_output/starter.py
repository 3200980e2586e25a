"""Fix a model that predicts nothing but zero.

The targets are temperatures, and some are below zero. The model answers 0 to everything, and training
changes nothing. Keep its two layers, and the ReLU between them.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(3, 8)
        self.out = nn.Linear(8, 1)
        nn.init.constant_(self.out.bias, -3.0)  # the mean of the targets

    def forward(self, x):
        x = F.relu(self.hidden(x))
        return F.relu(self.out(x))


if __name__ == "__main__":
    torch.manual_seed(0)
    x = torch.randn(16, 3)
    net = Net()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
    for _ in range(10):
        loss = F.mse_loss(net(x), 2 * x[:, :1] - 3)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item())
