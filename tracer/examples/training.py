"""One training step and many: zero_grad, forward, loss, backward, step."""

import torch
from torch import nn


def striped_images(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Noisy 6x6 images with a bright row (class 0) or a bright column (class 1)."""
    images = 0.3 * torch.randn(count, 1, 6, 6)
    images[0::2, 0, 2, :] += 1
    images[1::2, 0, :, 2] += 1
    return images, torch.arange(count) % 2


if __name__ == "__main__":
    torch.manual_seed(0)
    images, labels = striped_images(16)
    net = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32, 2))
    criterion = nn.CrossEntropyLoss()
    optimizer = torch.optim.SGD(net.parameters(), lr=0.3)

    for step in range(20):
        optimizer.zero_grad()
        scores = net(images)
        loss = criterion(scores, labels)
        loss.backward()
        optimizer.step()
        if step % 5 == 4 or step == 0:
            print(f"step {step + 1:2}: loss {loss.item():.3f}")
