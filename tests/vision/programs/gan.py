"""A convolutional GAN on a folder of images."""

import torch
import torchvision.datasets as dset
import torchvision.transforms as T
import torchvision.utils as vutils
from torch import nn

torch.manual_seed(3)
prepare = T.Compose([T.Resize(16), T.CenterCrop(16), T.ToTensor(), T.Normalize([0.5] * 3, [0.5] * 3)])
loader = torch.utils.data.DataLoader(dset.ImageFolder("data/pets", prepare), 6, shuffle=True)
forger = nn.Sequential(
    nn.ConvTranspose2d(8, 8, 8),
    nn.BatchNorm2d(8),
    nn.ReLU(True),
    nn.ConvTranspose2d(8, 3, 4, 2, 1),
    nn.Tanh(),
)
judge = nn.Sequential(nn.Conv2d(3, 8, 4, 2, 1), nn.LeakyReLU(0.2, True), nn.Conv2d(8, 1, 8), nn.Flatten(0))
optimizers = {net: torch.optim.Adam(net.parameters(), 2e-4, (0.5, 0.999)) for net in (forger, judge)}
criterion = nn.BCEWithLogitsLoss()


def learn(net, loss):
    net.zero_grad()
    loss.backward()
    optimizers[net].step()
    print("loss", loss.item())


for real, _ in loader:
    fake, yes = forger(torch.randn(len(real), 8, 1, 1)), torch.ones(len(real))
    learn(judge, criterion(judge(real), yes) + criterion(judge(fake.detach()), 1 - yes))
    learn(forger, criterion(judge(fake), yes))
vutils.save_image(fake.detach(), "fake.png", normalize=True)
