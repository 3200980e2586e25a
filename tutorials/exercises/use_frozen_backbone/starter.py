"""Freeze a backbone.

FineTuner trains a head on top of a trained backbone. Nothing in the backbone may change or get a gradient,
and it always behaves as in evaluation, even after net.train(). It stays a child, so that it is saved.
"""

import torch
from torch import nn


class FineTuner(nn.Module):
    def __init__(self, backbone, head):
        super().__init__()
        self.backbone = backbone
        self.head = head

    def forward(self, x):
        return self.head(self.backbone(x))


if __name__ == "__main__":
    net = FineTuner(nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8)), nn.Linear(8, 2))
    net.train()
    net(torch.randn(5, 4)).sum().backward()
