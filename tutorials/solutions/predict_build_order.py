"""Predict the order in which a model is put together.

ORDER is the name of each parameter and each child module, at the moment when it enters a registry of any
module. Names repeat, and have no dots: for `self.fc = nn.Linear(2, 2)` alone it would be
["weight", "bias", "fc"]. Sequential calls its children "0", "1", and so on.

Each right item earns its share of the points.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        head = nn.Linear(4, 2)
        self.body = nn.Sequential(nn.ReLU(), nn.Linear(4, 4, bias=False))
        self.scale = nn.Parameter(torch.ones(1))
        self.head = head


ORDER = ["weight", "bias", "weight", "0", "1", "body", "scale", "head"]

if __name__ == "__main__":
    Net()
