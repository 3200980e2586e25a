"""Fix a model that works only on the CPU.

After net.to("cuda"), one tensor stays behind. It should move with the model, and still not be learned.
You need no GPU: minitorch simulates one for the checks, and for the tracer with --devices 1.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.mean = torch.tensor([0.5, 0.4, 0.3])
        self.fc = nn.Linear(3, 2)

    def forward(self, x):
        return self.fc(x - self.mean)


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    net = Net().to(device)
    print(net(torch.ones(1, 3, device=device)))
