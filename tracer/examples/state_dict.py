"""Saving and loading: state_dict walks the tree to write, and load_state_dict to read."""

import io
from collections import OrderedDict

import torch
from torch import nn


class Note(nn.Module):
    """Its buffer is not persistent, so all that it saves is its extra state."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scratch", torch.zeros(3), persistent=False)
        self.text = "first try"

    def get_extra_state(self) -> str:
        return self.text

    def set_extra_state(self, state: str) -> None:
        self.text = state


def before_saving(module: nn.Module, prefix: str, keep_vars: bool) -> None:
    print("about to save", repr(prefix))


def after_saving(module: nn.Module, state: dict[str, torch.Tensor], prefix: str, metadata: object) -> None:
    print("saved so far:", list(state))


if __name__ == "__main__":
    torch.manual_seed(0)
    net = nn.Sequential(OrderedDict(fc=nn.Linear(4, 3), norm=nn.BatchNorm1d(3), note=Note()))
    net.fc.register_state_dict_pre_hook(before_saving)
    if hasattr(nn.Module, "register_state_dict_post_hook"):  # since PyTorch 2.5
        net.fc.register_state_dict_post_hook(after_saving)

    state = net.state_dict()
    print("versions:", dict(state._metadata))
    print("last keys:", list(state)[-2:])
    kept = net.norm.state_dict(keep_vars=True)
    print("requires_grad:", state["norm.bias"].requires_grad, "with keep_vars:", kept["bias"].requires_grad)

    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    loaded = torch.load(file)
    print(net.load_state_dict(loaded))

    loaded["head.weight"] = loaded.pop("fc.weight")
    print(net.load_state_dict(loaded, strict=False))
