"""Predict what DataParallel does with a batch.

run() is given three devices. Predict:
    ROWS    how many rows each forward call sees, from the largest down
    AFTER   the shape of the output, as a list, and the value of net.calls
    KEYS    list(parallel.state_dict())

Each right item earns its share of the points.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 2)
        self.seen = []
        self.calls = 0

    def forward(self, x):
        self.seen.append(len(x))
        self.calls += 1
        return self.fc(x)


def run():
    net = Net().to("cuda")
    parallel = nn.DataParallel(net, device_ids=[0, 1, 2])
    output = parallel(torch.ones(7, 4))
    return net, parallel, output


ROWS = [3, 3, 1]
AFTER = {"output.shape": [7, 2], "net.calls": 0}
KEYS = ["module.fc.weight", "module.fc.bias"]

if __name__ == "__main__":
    run()
