"""Fix a checkpoint that loads nothing.

restore() raises no error, yet the model keeps its random weights. It should load a checkpoint that was
saved with or without DataParallel, and raise RuntimeError for one that does not fit.
"""

from torch import nn


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(3, 4)
        self.output_module = nn.Linear(4, 2)

    def forward(self, x):
        return self.output_module(self.embed(x))


def restore(net, checkpoint):
    net.load_state_dict({key.removeprefix("module."): value for key, value in checkpoint.items()})


if __name__ == "__main__":
    trained = nn.DataParallel(Net())
    restore(Net(), trained.state_dict())
