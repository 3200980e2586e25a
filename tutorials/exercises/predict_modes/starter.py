"""Predict who is in training mode.

Replace each ... in TRAINING with that module's `training` flag, True or False, after run().

Each right item earns its share of the points.
"""

from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        self.drop = nn.Dropout()
        self.head = nn.Linear(2, 2)
        self.spare = [nn.Dropout()]


def run():
    net = Net()
    net.eval()
    net.body.train()
    net.body[1].eval()
    net.head = nn.Linear(2, 5)
    return net


TRAINING = {
    "net": ...,
    "net.body": ...,
    "net.body[0]": ...,
    "net.body[1]": ...,
    "net.drop": ...,
    "net.head": ...,
    "net.spare[0]": ...,
}

if __name__ == "__main__":
    run()
