"""Predict the keys of a state_dict.

KEYS is list(Net().state_dict()), in order. MISSING and UNEXPECTED are the two lists that load() returns.

Each right item earns its share of the points.
"""

import torch
from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.ReLU(), nn.Linear(2, 2, bias=False))
        self.register_buffer("mean", torch.zeros(2))
        self.register_buffer("cache", torch.zeros(2), persistent=False)
        self.scale = nn.Parameter(torch.ones(1))
        self.decoder = self.encoder[1]


def load():
    checkpoint = {
        "scale": torch.ones(1),
        "cache": torch.ones(2),
        "encoder.0.weight": torch.ones(2, 2),
        "decoder.weight": torch.ones(2, 2),
    }
    return Net().load_state_dict(checkpoint, strict=False)


KEYS = ["scale", "mean", "encoder.1.weight", "decoder.weight"]
MISSING = ["mean", "encoder.1.weight"]
UNEXPECTED = ["cache", "encoder.0.weight"]

if __name__ == "__main__":
    Net().state_dict()
    load()
