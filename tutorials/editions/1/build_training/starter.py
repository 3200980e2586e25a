"""Build your own Module, stage 6: train a network with it.

Put your five stages together in the one class Module, and write a layer and a training loop on top of it.
You may use tensors, nn.Parameter, torch.nn.functional and torch.optim, but not nn.Module or its layers.

- Linear(inputs, outputs) has a random `weight` of shape [outputs, inputs], and a `bias` of shape [outputs].
- fit(net, x, labels) puts the net in training mode and trains it until it classifies x correctly.
"""

import torch


class Module:
    """Your methods from stages 1 to 5 go here."""


class Linear(Module):
    def __init__(self, inputs, outputs):
        raise NotImplementedError

    def forward(self, x):
        raise NotImplementedError


class Net(Module):
    def __init__(self):
        super().__init__()
        self.hidden = Linear(2, 16)
        self.out = Linear(16, 2)

    def forward(self, x):
        return self.out(self.hidden(x).tanh())


def fit(net, x, labels):
    raise NotImplementedError


if __name__ == "__main__":
    x = torch.tensor([[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]])
    labels = torch.tensor([0, 1, 1, 0])  # exclusive or: no single line separates the classes
    net = Net()
    fit(net, x, labels)
    print(net(x).argmax(dim=1))
