"""Fix a training loop that overshoots.

Each step should follow the gradient of its own batch only.
"""

import torch
import torch.nn.functional as F
from torch import nn


def train(net, batches):
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    for x, y in batches:
        optimizer.zero_grad()
        loss = F.mse_loss(net(x), y)
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    net = nn.Linear(1, 1)
    x = torch.randn(16, 1)
    train(net, [(x, 3 * x)] * 12)
    print("the weight should be near 3:", net.weight.item())
