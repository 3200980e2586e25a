"""Saving and loading: state_dict walks the tree to write, and load_state_dict to read."""

import io
from collections import OrderedDict

import torch
from torch import nn


def before_saving(module: nn.Module, prefix: str, keep_vars: bool) -> None:
    print("about to save", repr(prefix))


def after_saving(module: nn.Module, state: dict[str, torch.Tensor], prefix: str, metadata: object) -> None:
    print("saved so far:", list(state))


if __name__ == "__main__":
    torch.manual_seed(0)
    net = nn.Sequential(OrderedDict(fc=nn.Linear(4, 3), norm=nn.BatchNorm1d(3)))
    net.fc.register_state_dict_pre_hook(before_saving)
    net.fc.register_state_dict_post_hook(after_saving)

    state = net.state_dict()
    print("versions:", dict(state._metadata))
    file = io.BytesIO()
    torch.save(state, file)

    file.seek(0)
    loaded = torch.load(file)
    print(net.load_state_dict(loaded))

    loaded["head.weight"] = loaded.pop("fc.weight")
    print(net.load_state_dict(loaded, strict=False))
