"""Load a checkpoint into a model whose layers were renamed.

`renames` maps a module's old path to its new one: with {"features.0": "conv"}, the key "features.0.weight"
becomes "conv.weight". Other keys stay. Load the result into `net`, without changing `checkpoint`. If keys
are then missing or left over, raise RuntimeError.
"""

from torch import nn


def load_renamed(net, checkpoint, renames):
    raise NotImplementedError


if __name__ == "__main__":
    before = nn.ModuleDict({"features": nn.Sequential(nn.Conv2d(1, 2, 3)), "fc": nn.Linear(2, 2)})
    after = nn.ModuleDict({"conv": nn.Conv2d(1, 2, 3), "fc": nn.Linear(2, 2)})
    load_renamed(after, before.state_dict(), {"features.0": "conv"})
