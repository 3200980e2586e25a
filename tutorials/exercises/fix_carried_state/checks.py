import copy

import torch
import torch.nn.functional as F
from torch import nn

from tracer.classroom import expect_close, say


def test_the_state_goes_on_without_its_graph(student):
    cell, chunks, state = nn.GRU(2, 2), torch.randn(3, 5, 2), torch.zeros(1, 2)
    twin = copy.deepcopy(cell)
    optimizer = torch.optim.SGD(twin.parameters(), lr=0.1)
    for chunk in chunks:
        outputs, state = twin(chunk, state.detach())
        optimizer.zero_grad()
        F.mse_loss(outputs, chunk).backward()
        optimizer.step()
    last = student.train(cell, torch.optim.SGD(cell.parameters(), lr=0.1), chunks)
    expect_close(
        say("The last state", "最后的状态"),
        last,
        state,
        say("Each chunk starts from the state that the one before left.", "每一段都从前一段留下的状态开始。"),
    )
