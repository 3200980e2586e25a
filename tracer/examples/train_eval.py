"""Modes: train() and eval() set one flag, which Dropout and BatchNorm pass to their functions."""

import torch
from torch import nn

if __name__ == "__main__":
    torch.manual_seed(0)
    norm = nn.BatchNorm1d(2)
    net = nn.Sequential(norm, nn.Dropout(0.5))
    batch = torch.tensor([[1.0, 10.0], [3.0, 30.0]])

    in_training = net(batch)
    print("running mean after a training pass:", norm.running_mean)
    try:
        net(batch[:1])
    except ValueError:
        print("one value per channel has no variance to train on")

    net.eval()
    in_evaluation = net(batch)
    print("running mean after an evaluation pass:", norm.running_mean)
    print("eval() leaves gradients on:", in_evaluation.requires_grad)

    try:
        net.train("yes")
    except ValueError:
        print("train() takes only True or False")
    net.train()
