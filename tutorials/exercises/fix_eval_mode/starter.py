"""Fix predictions that change from call to call.

predict() is used in the middle of training too. It should give the same answer each time, without a
gradient, and leave the model as it found it: the same statistics, and each module in its own mode.
"""

import torch
from torch import nn


def predict(net, x):
    with torch.no_grad():
        return net(x)


if __name__ == "__main__":
    net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1))
    x = torch.randn(3, 4)
    print(predict(net, x).flatten(), predict(net, x).flatten())
