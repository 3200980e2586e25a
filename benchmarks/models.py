"""One forward pass of a real model: `python models.py MODEL TOOL` prints its seconds."""

import io
import sys
from typing import Any

import torch
import torchvision
from torch import nn
from workloads import median_seconds


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        batch, length, width = x.shape
        parts = self.qkv(self.ln_1(x)).split(width, dim=2)
        q, k, v = (part.view(batch, length, self.heads, -1).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).reshape(batch, length, width))
        return x + self.mlp(self.ln_2(x))


class GPT(nn.Module):
    """Twelve layers. With GPT-2's sizes, it has its 124 million parameters."""

    def __init__(self, words: int, width: int, heads: int) -> None:
        super().__init__()
        self.tokens, self.places = nn.Embedding(words, width), nn.Embedding(1024, width)
        self.blocks = nn.Sequential(*[Block(width, heads) for _ in range(12)])
        self.ln_f, self.head = nn.LayerNorm(width), nn.Linear(width, words, bias=False)
        self.head.weight = self.tokens.weight

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        x = self.tokens(ids) + self.places(torch.arange(ids.shape[1]))
        return self.head(self.ln_f(self.blocks(x)))


MODELS: dict[str, Any] = {
    "resnet": lambda: (torchvision.models.resnet50(), torch.randn(1, 3, 224, 224)),
    "gpt2": lambda: (GPT(50257, 768, 12), torch.randint(50257, (1, 32))),
    "mobilenet": lambda: (torchvision.models.mobilenet_v3_small(), torch.randn(1, 3, 224, 224)),
    "small-gpt": lambda: (GPT(1000, 128, 4), torch.randint(1000, (2, 64))),
}


def plain(model: nn.Module, x: torch.Tensor) -> None:
    model(x)


def ours(model: nn.Module, x: torch.Tensor) -> None:
    import tracer

    with tracer.record() as recording:
        model(x)
    recording.trace.show(file=io.StringIO())


def torchview(model: nn.Module, x: torch.Tensor) -> None:
    from torchview import draw_graph

    draw_graph(model, x)


def torchlens(model: nn.Module, x: torch.Tensor) -> None:
    import torchlens

    str(torchlens.trace(model, x))


def code_tracing(model: nn.Module, x: torch.Tensor) -> None:
    from contextlib import redirect_stdout

    from torch_code_tracing import TracingMode

    with redirect_stdout(io.StringIO()), TracingMode(quiet=False):
        model(x)


if __name__ == "__main__":
    net, given = MODELS[sys.argv[1]]()
    net.eval()
    tool = globals()[sys.argv[2]]
    print(median_seconds(lambda: tool(net, given), repeats=5, warm_up=1))
