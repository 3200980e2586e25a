"""Layer, function, kernel: the layer holds the state, and the function does the work."""

import torch
import torch.nn.functional as F
from torch import nn

if __name__ == "__main__":
    torch.manual_seed(0)
    conv = nn.Conv2d(1, 4, 3)
    pool = nn.MaxPool2d(2)
    image = torch.randn(1, 1, 10, 10)

    features = conv(image)
    by_layers = pool(features)

    features = F.conv2d(image, conv.weight, conv.bias)
    by_functions = F.max_pool2d(features, 2)
    print("the same result:", torch.equal(by_layers, by_functions))
