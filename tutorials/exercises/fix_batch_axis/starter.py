"""Fix a sequence model that mixes its samples.

x is [batch, time, features]. The prediction for one sequence should depend on all of that sequence, and
on no other.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(2, 6)
        self.head = nn.Linear(6, 2)

    def forward(self, x):
        states, _ = self.rnn(x)
        return self.head(states[:, -1])


if __name__ == "__main__":
    torch.manual_seed(0)
    x = torch.randn(12, 4, 2)
    net = Net()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
    for _ in range(10):
        loss = F.cross_entropy(net(x), (x[:, 0, 0] > 0).long())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item())
