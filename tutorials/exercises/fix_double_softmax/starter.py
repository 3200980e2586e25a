"""Fix a classifier whose loss cannot reach zero.

However sure and right the model is, its loss stays above 0.55. Fix that; probabilities() should still
give probabilities.
"""

import torch
import torch.nn.functional as F
from torch import nn


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 3)

    def forward(self, x):
        return F.softmax(self.fc(x), dim=1)


def loss_of(net, x, labels):
    return F.cross_entropy(net(x), labels)


def probabilities(net, x):
    return net(x)


if __name__ == "__main__":
    net = Classifier()
    print(loss_of(net, torch.randn(3, 4), torch.tensor([0, 1, 2])).item())
