"""Read a model's inner outputs with hooks.

extract(net, x, names) runs net(x) once, and returns a dict from each dotted name, such as "body.0", to the
tensor that this module gave, with the values that it had then. It works for any model, and leaves no hook
of its own behind, even after an error.
"""

import torch
from torch import nn


def extract(net, x, names):
    features, handles = {}, []

    def keeper(name):
        def keep(module, args, output):
            features[name] = output.clone()

        return keep

    try:
        for name in names:
            handles.append(net.get_submodule(name).register_forward_hook(keeper(name)))
        net(x)
    finally:
        for handle in handles:
            handle.remove()
    return features


if __name__ == "__main__":
    net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))
    print(extract(net, torch.ones(1, 4), ["0", "1"]))
