"""Fix a loop that never learns.

train_step runs without an error, and the loss stays exactly where it was. Make each call take one
ordinary step, on this batch's gradients alone.
"""

import torch
import torch.nn.functional as F
from torch import nn


def train_step(net, optimizer, x, y):
    loss = F.mse_loss(net(x), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


if __name__ == "__main__":
    net, x = nn.Linear(3, 1), torch.randn(8, 3)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    for _ in range(4):
        print(train_step(net, optimizer, x, x.sum(1, keepdim=True)))
