"""Fix a dropout that eval() cannot switch off.

Net should drop half of its hidden values in training mode, and none in eval mode.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(4, 32)
        self.out = nn.Linear(32, 1)

    def forward(self, x):
        x = F.dropout(self.hidden(x), p=0.5, training=self.training)
        return self.out(x)


if __name__ == "__main__":
    net = Net().eval()
    x = torch.ones(1, 4)
    print(net(x).item(), net(x).item())
