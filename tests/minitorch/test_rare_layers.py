"""The layers that are loaded on first use. tests/parity compares their numbers with PyTorch's."""

import importlib
import itertools
import math
import subprocess
import sys

import pytest

import minitorch as torch
from minitorch import nn
from minitorch.nn import functional as F
from minitorch.serialization._names import from_pytorch_name


def test_nothing_rare_is_imported_until_it_is_used():
    program = """
import sys
from minitorch import alias
alias.install()
import torch, torch.nn as nn, torch.optim
def loaded():
    return [name for name in sys.modules if name.startswith("minitorch") and ".rare." in name]
assert "CTCLoss" in dir(nn) and "ctc_loss" in dir(nn.functional) and not loaded(), loaded()
from torch.nn.modules.dropout import AlphaDropout
assert AlphaDropout is nn.AlphaDropout and loaded() == ["minitorch.nn.modules.rare.dropout"], loaded()
assert nn.modules.channelshuffle.ChannelShuffle is nn.ChannelShuffle
from torch.nn import *
assert CTCLoss is nn.modules.loss.CTCLoss
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("package", [nn.modules, F])
def test_the_table_lists_what_the_files_offer(package):
    for file, names in package._ON_FIRST_USE.items():
        assert names == importlib.import_module(file, package.__name__).__all__


def test_a_misspelt_layer_is_explained_in_its_family_too():
    with pytest.raises(AttributeError, match="nn.modules.loss.CtcLos:.*--backend torch"):
        _ = nn.modules.loss.CtcLos


def test_the_version_in_an_earlier_checkpoint_is_found():
    assert from_pytorch_name("torch.version", "_Version") is type(torch.__version__)


def test_a_mirroring_grid_mirrors_the_image():
    image = torch.arange(6.0).view(1, 1, 2, 3)
    grid = F.affine_grid(torch.tensor([[[-1.0, 0, 0], [0, 1, 0]]]), image.shape, align_corners=False)
    assert torch.allclose(F.grid_sample(image, grid, align_corners=False), image.flip(3), atol=1e-5)


@pytest.mark.parametrize("target", [[], [1], [1, 1], [2, 1, 2]])
def test_ctc_adds_up_every_path_that_spells_the_target(target):
    torch.manual_seed(0)
    scores = torch.randn(4, 3, dtype=torch.float64, requires_grad=True)
    paths = [
        path
        for path in itertools.product(range(3), repeat=4)
        if [label for label, _ in itertools.groupby(path) if label] == target
    ]
    expected = -scores.log_softmax(1).t().gather(0, torch.tensor(paths)).sum(1).logsumexp(0)
    loss = F.ctc_loss(scores.log_softmax(1), torch.tensor(target), [4], [len(target)], reduction="sum")
    assert math.isclose(loss.item(), expected.item())
    assert torch.allclose(*(torch.autograd.grad(each, scores)[0] for each in (loss, expected)))


def test_converting_to_sync_batchnorm_keeps_the_tensors_and_the_mode():
    norm = nn.BatchNorm1d(2, momentum=0.5, bias=False).eval()
    net = nn.Sequential(nn.ReLU(), nn.Sequential(norm))
    assert nn.SyncBatchNorm.convert_sync_batchnorm(net, "group") is net
    synced = net[1][0]
    assert type(synced) is nn.SyncBatchNorm and synced.extra_repr() == norm.extra_repr()
    assert synced.weight is norm.weight and synced.running_var is norm.running_var
    assert (synced.training, synced.process_group) == (False, "group")


def test_a_pretrained_bag_shares_its_table_and_is_frozen():
    table = torch.eye(3)
    bag = nn.EmbeddingBag.from_pretrained(table, mode="sum", padding_idx=0)
    table *= 2
    assert bag(torch.tensor([[0, 1, 1]])).tolist() == [[0, 4, 0]] and not bag.weight.requires_grad


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: F.ctc_loss(torch.zeros(2, 3), torch.tensor([5]), [2], [1]), "label is 5"),
        (lambda: nn.EmbeddingBag(3, 2)(torch.tensor([0, 1, 2]), torch.tensor([0, 2, 1])), "never fall"),
        (lambda: nn.EmbeddingBag(3, 2, sparse=True)(torch.tensor([[0]])), "sparse=True.*--backend torch"),
    ],
)
def test_what_is_refused(action, message):
    with pytest.raises(RuntimeError, match=message):
        action()


def test_results_stay_on_a_simulated_device():
    torch.simulate_devices(1)
    try:
        x = torch.rand(2, 4, 6, 6, device="cuda", requires_grad=True)
        rows, labels = x[0, 0], torch.arange(6, device="cuda")
        results = [
            F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], x.shape, False), align_corners=False),
            nn.Sequential(nn.RReLU(), nn.FeatureAlphaDropout(), nn.FractionalMaxPool2d(2, 3))(x),
            F.ctc_loss(rows, torch.tensor([1, 2]), [6], [2]),
            F.embedding_bag(labels, rows, labels[:2], mode="max", padding_idx=1),
            F.multi_margin_loss(rows, labels) + F.multilabel_margin_loss(rows[0], labels) + F.pdist(rows),
            nn.AdaptiveLogSoftmaxWithLoss(6, 6, [2]).cuda()(rows, labels).loss,
        ]
        sum(each.sum() for each in results).backward()
        assert {each.device.type for each in (*results, x.grad)} == {"cuda"}
    finally:
        torch.simulate_devices(0)
