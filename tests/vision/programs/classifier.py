"""A small convolutional classifier on augmented MNIST."""

import torch
import torch.nn.functional as F
from torch import nn
from torchvision import datasets, transforms

torch.manual_seed(1)
steps = [
    transforms.RandomRotation(10),
    transforms.RandomCrop(28, padding=2),
    transforms.ToTensor(),
    transforms.Normalize((0.1307,), (0.3081,)),
]
digits = datasets.MNIST("data", transform=transforms.Compose(steps))
model = nn.Sequential(
    nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout(0.25), nn.Flatten(), nn.Linear(8 * 13 * 13, 10)
)
optimizer = torch.optim.Adadelta(model.parameters())
for workers in (0, 2):
    for images, labels in torch.utils.data.DataLoader(digits, 16, shuffle=True, num_workers=workers):
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        print("loss", loss.item())
