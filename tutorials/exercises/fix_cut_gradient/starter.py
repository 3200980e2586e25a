"""Fix an encoder that stays random.

Only the head learns. Let the encoder learn too; last_code, which is kept for plotting, should still hold
no graph.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Linear(4, 2)
        self.head = nn.Linear(2, 1)

    def forward(self, x):
        code = torch.tanh(self.encoder(x)).detach()
        self.last_code = code
        return self.head(code)


if __name__ == "__main__":
    torch.manual_seed(0)
    x = torch.randn(16, 4)
    net = Net()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.05)
    for _ in range(10):
        loss = F.mse_loss(net(x), x[:, :1])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(loss.item())
