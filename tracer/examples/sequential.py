"""add_module: how a container files its children, and the hooks that can step in."""

import torch
from torch import nn
from torch.nn.modules.module import register_module_module_registration_hook


def prefer_gelu(parent: nn.Module, name: str, child: nn.Module) -> nn.Module | None:
    """What a registration hook returns is filed in place of the child."""
    return nn.GELU() if isinstance(child, nn.ReLU) else None


if __name__ == "__main__":
    torch.manual_seed(0)
    net = nn.Sequential()
    net.add_module("conv", nn.Conv2d(1, 4, 3))
    net.add_module("norm", nn.BatchNorm2d(4))

    handle = register_module_module_registration_hook(prefer_gelu)
    net.add_module("activation", nn.ReLU())
    handle.remove()

    features = net(torch.randn(2, 1, 8, 8))
