"""Fix a recurrence that fails in its second round.

A long stream is trained in chunks. The state should go on from each chunk to the next, and the gradient
should not.
"""

import torch
import torch.nn.functional as F
from torch import nn


def train(cell, optimizer, chunks):
    state = None
    for chunk in chunks:
        outputs, state = cell(chunk, state)
        loss = F.mse_loss(outputs, chunk)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return state


if __name__ == "__main__":
    cell = nn.GRU(2, 2)
    print(train(cell, torch.optim.SGD(cell.parameters(), lr=0.1), torch.randn(3, 5, 2)))
