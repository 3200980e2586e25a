"""DataParallel: scatter, replicate, apply and gather, on three simulated devices."""

import torch
from torch import nn

if __name__ == "__main__":
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layer = nn.Linear(4, 2).to(device)
    parallel = nn.DataParallel(layer, device_ids=[0, 1, 2])

    output = parallel(torch.ones(8, 4, device=device))
    output.sum().backward()
    print("gradient of the bias, summed over all 8 rows:", layer.bias.grad.tolist())
    print("keys:", list(parallel.state_dict()))
