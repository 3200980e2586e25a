"""Three DistributedDataParallel steps on the CPU. Start it with torchrun."""

import torch
import torch.distributed as dist
from torch import nn

dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())
net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
model = nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in range(3):
    optimizer.zero_grad()
    loss = nn.functional.mse_loss(model(torch.randn(16, 4)), torch.ones(16, 1))
    loss.backward()
    optimizer.step()
# In one write, so that the ranks' lines do not mix.
print(f"sum of the weights: {net[0].weight.sum().item():.4f}\n", end="")
dist.destroy_process_group()
