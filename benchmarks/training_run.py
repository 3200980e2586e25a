"""A student's script: `python training_run.py torchvision|by-hand|tiny ROUNDS`.

The first two train LeNet on random images, with MNIST's usual transforms.
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Digits(Dataset):
    def __init__(self, count: int) -> None:
        self.count, self.images = (
            count,
            np.random.default_rng(0).integers(256, size=(1024, 28, 28, 1), dtype="u1"),
        )

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return normalize(to_tensor(self.images[index % 1024]), (0.1307,), (0.3081,)), index % 10


def torchvisions_digits(count: int) -> Dataset:
    from torchvision import datasets, transforms

    digits = datasets.MNIST.__new__(datasets.MNIST)  # without its files
    digits.transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1307,), (0.3081,))])
    digits.data, digits.targets = (
        torch.randint(256, (count, 28, 28), dtype=torch.uint8),
        torch.arange(count) % 10,
    )
    digits.target_transform = None
    return digits


def to_tensor(image: np.ndarray) -> torch.Tensor:
    """With `normalize`, about as many ops as torchvision's transforms, but in the student's own code."""
    pixels = torch.from_numpy(image.copy()).view(28, 28, 1)
    return pixels.permute(2, 0, 1).contiguous().to(dtype=torch.float32).div(255)


def normalize(image: torch.Tensor, means: tuple[float], stds: tuple[float]) -> torch.Tensor:
    image = image.clone()
    mean, std = torch.as_tensor(means, dtype=image.dtype), torch.as_tensor(stds, dtype=image.dtype)
    if (std == 0).any():
        raise ValueError("cannot divide by a spread of zero")
    return image.sub_(mean.view(-1, 1, 1)).div_(std.view(-1, 1, 1))


def lenet() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10),
    )  # fmt: skip


torch.manual_seed(0)
rounds = int(sys.argv[2])
if sys.argv[1] != "tiny":
    digits = (Digits if sys.argv[1] == "by-hand" else torchvisions_digits)(64 * rounds)
    net, batches = lenet(), DataLoader(digits, 64, shuffle=True)
else:
    net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 10))
    batches = ((torch.randn(8, 4), torch.arange(8)) for _ in range(rounds))
optimizer = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)
for images, labels in batches:
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(net(images), labels)
    loss.backward()
    optimizer.step()
print(loss.item())
