"""A variational autoencoder on FashionMNIST, with the v2 transforms."""

import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torchvision.transforms import v2
from torchvision.utils import save_image

torch.manual_seed(2)
prepare = v2.Compose([v2.ToImage(), v2.RandomResizedCrop(20), v2.ToDtype(torch.float32, scale=True)])
clothes = torchvision.datasets.FashionMNIST("data", transform=prepare)
encoder = nn.Sequential(nn.Flatten(), nn.Linear(400, 32), nn.ReLU(), nn.Linear(32, 8))
decoder = nn.Sequential(nn.Linear(4, 400), nn.Sigmoid(), nn.Unflatten(1, (1, 20, 20)))
optimizer = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()])
for images, _ in torch.utils.data.DataLoader(clothes, 16, shuffle=True):
    mean, log_variance = encoder(images).chunk(2, 1)
    rebuilt = decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
    divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2
    loss = F.binary_cross_entropy(rebuilt, images, reduction="sum") + divergence
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("loss", loss.item())
save_image(torch.cat([images, rebuilt]), "rebuilt.png", nrow=16)
