"""Checkpoints cross between minitorch and PyTorch, both imported in this one process."""

import importlib
import io
import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import minitorch
from minitorch.serialization._names import pytorch_name
from tests.fixtures.checkpoints import FOLDER, contents, describe

both_ways = pytest.mark.parametrize(
    ("source", "target"), [(minitorch, torch), (torch, minitorch)], ids=["to PyTorch", "from PyTorch"]
)


def cross(value, source, target, as_zip=True, **options):
    file = io.BytesIO()
    source.save(value, file, _use_new_zipfile_serialization=as_zip)
    file.seek(0)
    return target.load(file, **options)


@both_ways
@pytest.mark.parametrize("as_zip", [True, False])
def test_with_default_settings(source, target, as_zip):
    checkpoint = cross(contents(source), source, target, as_zip)
    assert describe(checkpoint) == describe(contents(target))
    checkpoint["base"][7] = -1
    assert checkpoint["transposed"][3, 1] == checkpoint["slice"][1] == checkpoint["expanded"][1, 2] == -1


@pytest.mark.parametrize("mmap", [False, True])
def test_pytorch_reads_the_fixture_from_minitorch(mmap):
    checkpoint = torch.load(FOLDER / "minitorch.pt", mmap=mmap)
    assert describe(checkpoint) == describe(contents(torch))
    assert checkpoint["base"].data_ptr() % 64 == 0


@both_ways
@given(st.permutations([0, 1, 2]), st.lists(st.slices(4), min_size=3, max_size=3), st.data())
def test_any_view_of_any_dtype(source, target, order, slices, data):
    dtype = data.draw(st.sampled_from(["f2", "f4", "f8", "i1", "i8", "u1", "u2", "u4", "u8", "?"]))
    index = tuple(slice(each.start, each.stop, abs(each.step or 1)) for each in slices)
    base = source.tensor(np.arange(64).astype(dtype).reshape(4, 4, 4))
    pair = [base.permute(order)[index], base]
    assert describe(cross(pair, source, target)) == describe(pair)


@both_ways
def test_training_resumes(source, target):
    def start(library):
        net = library.nn.Sequential(library.nn.Linear(2, 3), library.nn.BatchNorm1d(3), library.nn.Dropout())
        return net, library.optim.Adam(net.parameters(), lr=0.1)

    def step(library, net, optimizer):
        optimizer.zero_grad()
        loss = (net(library.randn(8, 2)) - 1).square().mean()
        loss.backward()
        optimizer.step()
        return loss.item()

    source.manual_seed(0)
    net, optimizer = start(source)
    step(source, net, optimizer)
    states = cross([net.state_dict(), optimizer.state_dict(), source.get_rng_state()], source, target)
    twin, twin_optimizer = start(target)
    twin.load_state_dict(states[0])
    twin_optimizer.load_state_dict(states[1])
    target.set_rng_state(states[2])
    expected = [step(source, net, optimizer) for _ in range(3)]
    assert [step(target, twin, twin_optimizer) for _ in range(3)] == pytest.approx(expected, rel=1e-4)


MODELS = {
    "mlp": lambda nn: nn.Sequential(nn.Flatten(), nn.Linear(24, 3), nn.GELU(), nn.Dropout(), nn.Softmax(1)),
    "conv": lambda nn: nn.Sequential(nn.Conv1d(4, 2, 3, padding=1, padding_mode="reflect"), nn.MaxPool1d(2)),
    "up": lambda nn: nn.Sequential(nn.ConvTranspose1d(4, 2, 2), nn.Upsample(scale_factor=2), nn.AvgPool1d(2)),
    "norm": lambda nn: nn.Sequential(nn.BatchNorm1d(4), nn.LayerNorm(6), nn.GroupNorm(2, 4), nn.PReLU()),
    "lazy": lambda nn: nn.Sequential(nn.LazyLinear(2)),
    "lazy up": lambda nn: nn.Sequential(nn.LazyConvTranspose1d(2, 2), nn.LazyInstanceNorm1d()),
    "noise": lambda nn: nn.Sequential(nn.RReLU(), nn.AlphaDropout(), nn.FeatureAlphaDropout()),
    "rare pools": lambda nn: nn.Sequential(nn.LPPool1d(2, 2), nn.FractionalMaxPool2d(2, output_size=2)),
    "rare norms": lambda nn: nn.Sequential(
        nn.SyncBatchNorm(4), nn.ChannelShuffle(2), nn.Unflatten(2, (2, 3)), nn.CrossMapLRN2d(3, alpha=1)
    ),
    "parallel": lambda nn: nn.DataParallel(nn.Linear(6, 2)),
    "lstm": lambda nn: nn.LSTM(6, 3, 2, bidirectional=True),
    "batch first": lambda nn: nn.TransformerEncoderLayer(6, 2, 8, batch_first=True),
    "gru": lambda nn: nn.GRU(6, 3),
    "transformer": lambda nn: nn.TransformerEncoder(
        nn.TransformerEncoderLayer(6, 2, 8, activation="gelu"), 2
    ),
}


@both_ways
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODELS)
def test_whole_modules(source, target, name):
    def output(library, net):
        library.manual_seed(0)
        result = net(library.randn(2, 4, 6))
        return (result[0] if isinstance(result, tuple) else result).detach().numpy()

    net = MODELS[name](source.nn).eval()
    file = io.BytesIO()
    source.save(net, file)
    assert b"minitorch" not in file.getvalue()
    twin = target.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert isinstance(twin, target.nn.Module)
    assert repr(twin) == repr(net)
    np.testing.assert_allclose(output(target, twin), output(source, net), atol=1e-5)


CALLS = {
    "EmbeddingBag": ((4, 3), [[[0, 3], [1, 1]]]),
    "AdaptiveLogSoftmaxWithLoss": ((2, 4, [2], 2.0), [[[0.5, 1.0], [2.0, -1.0]], [0, 3]]),
    "CTCLoss": ((1,), [[[-1.0, -0.5], [-2.0, -0.1]], [0], 2, 1]),
    "GaussianNLLLoss": ((), [[1.0, 2.0], [0.0, 1.0], [0.5, 2.0]]),
    "PoissonNLLLoss": ((False, True), [[1.0, 2.0], [0.0, 3.0]]),
    "MultiMarginLoss": ((2, 3.0), [[1.0, 2.0], 1]),
    "MultiLabelMarginLoss": ((), [[1.0, 2.0], [0, -1]]),
    "SoftMarginLoss": ((), [[1.0, 2.0], [1.0, -1.0]]),
    "TripletMarginWithDistanceLoss": ((), [[1.0, 2.0], [0.0, 1.0], [0.5, 2.0]]),
}


@both_ways
@pytest.mark.parametrize("name", CALLS)
def test_whole_modules_with_inputs_of_their_own(source, target, name):
    def output(library, layer):
        result = layer(*map(library.tensor, inputs))
        return (result[0] if isinstance(result, tuple) else result).detach().numpy()

    options, inputs = CALLS[name]
    layer = getattr(source.nn, name)(*options)
    twin = cross(layer, source, target, weights_only=False)
    assert type(twin) is getattr(target.nn, name)
    np.testing.assert_allclose(output(target, twin), output(source, layer), atol=1e-5)


@both_ways
def test_the_version_crosses_where_pytorch_allows_it(source, target):
    saved, kind = {"version": source.__version__}, target.torch_version.TorchVersion
    with pytest.raises(pickle.UnpicklingError, match="torch.torch_version.TorchVersion"):
        cross(saved, source, target)
    with target.serialization.safe_globals([kind]):
        allowed = cross(saved, source, target)
    for loaded in (allowed, cross(saved, source, target, weights_only=False)):
        version = loaded["version"]
        assert type(version) is kind and str(version) == str(source.__version__) and version > "2.9"


@both_ways
def test_functions_generators_and_results(source, target):
    generator = source.Generator().manual_seed(5)
    functions = [source.tanh, source.nn.functional.relu, source.nn.functional.gelu, source.Tensor.sum]
    best = source.tensor([1.0, 3.0]).max(0)
    functions, twin, best = cross([functions, generator, best], source, target, weights_only=False)
    assert functions[:3] == [target.tanh, target.nn.functional.relu, target.nn.functional.gelu]
    assert functions[3](target.ones(2)).item() == 2
    assert target.rand(2, generator=twin).tolist() == source.rand(2, generator=generator).tolist()
    assert (best.values.item(), best.indices.item()) == (3, 1)


@pytest.mark.parametrize("path", ["nn", "optim", "optim.lr_scheduler", "utils.data", "nn.utils.rnn"])
def test_every_class_is_saved_under_the_name_that_pytorch_gives_it(path):
    ours, theirs = (importlib.import_module(f"{library}.{path}") for library in ("minitorch", "torch"))
    classes = {name for name in dir(ours) if isinstance(getattr(ours, name), type) and name[0] != "_"}
    classes = {
        name
        for name in classes
        if getattr(theirs, name, None) and getattr(ours, name).__module__.startswith("minitorch.")
    }
    assert classes
    assert {name: pytorch_name(getattr(ours, name)) for name in classes} == {
        name: (getattr(theirs, name).__module__, getattr(theirs, name).__name__) for name in classes
    }
