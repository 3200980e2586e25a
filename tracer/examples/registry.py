"""Parameters, buffers and children: where they are kept, and how to walk over them."""

import torch
from torch import nn

if __name__ == "__main__":
    torch.manual_seed(0)
    net = nn.Module()
    print("_parameters at first:  ", list(net._parameters))
    net.W1_params = nn.Parameter(torch.rand(2, 3))
    print("after assigning:       ", list(net._parameters))
    net.register_parameter("W2_params", nn.Parameter(torch.rand(2, 3)))
    print("after registering:     ", list(net._parameters))
    net.plain = torch.rand(2, 3)
    print("after a plain tensor:  ", list(net._parameters))

    net.register_buffer("mean", torch.zeros(3))
    net.register_buffer("scratch", torch.zeros(3), persistent=False)

    net.a = nn.Module()
    net.a.b = nn.Linear(3, 1)
    weight = net.get_parameter("a.b.weight")

    print("_parameters, own only: ", list(net._parameters))
    print("named_parameters():    ", [name for name, _ in net.named_parameters()])
    print("parameters():          ", len(list(net.parameters())), "tensors")
    print("_modules, direct only: ", list(net._modules))
    print("named_children():      ", [name for name, _ in net.named_children()])
    print("named_modules():       ", [name for name, _ in net.named_modules()])
    print("modules():             ", len(list(net.modules())), "modules")
