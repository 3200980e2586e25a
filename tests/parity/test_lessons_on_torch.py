"""What the lessons' prose says of PyTorch, where no script in a lesson and no walkthrough shows it."""

import inspect
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import prune

from tests.tracer.support import ROOT, events, trace_of_source

MODULE_PY = Path(inspect.getfile(nn.Module))


def test_compile_sets_the_compiled_call():
    layer = nn.ReLU()
    assert layer._compiled_call_impl is None
    layer.compile(backend="eager")
    assert layer._compiled_call_impl is not None


def test_pruning_and_lazy_layers_rely_on_hooks():
    assert prune.identity(nn.Linear(1, 1), "weight")._forward_pre_hooks
    assert nn.LazyLinear(1)._forward_pre_hooks


def test_a_backward_hook_must_precede_the_forward_pass():
    layer, seen = nn.Linear(1, 1), []
    output = layer(torch.ones(1, requires_grad=True))
    layer.register_full_backward_hook(lambda *arguments: seen.append(arguments))
    output.backward()
    assert not seen


def test_which_functions_are_native():
    assert [inspect.isbuiltin(f) for f in (F.conv2d, F.linear, F.max_pool2d)] == [True, True, False]


def test_a_name_may_not_contain_a_dot_and_a_buffer_may_be_assigned():
    net = nn.Module()
    with pytest.raises(KeyError):
        net.add_module("a.b", nn.ReLU())
    net.mean = nn.Buffer(torch.zeros(3))
    assert list(net._buffers) == ["mean"]


def test_batch_norm_reads_a_checkpoint_from_before_its_counter():
    norm = nn.BatchNorm1d(1)
    state = norm.state_dict()
    del state["num_batches_tracked"]
    assert norm.load_state_dict(state, strict=False).missing_keys == ["num_batches_tracked"]
    state._metadata[""]["version"] = 1
    assert norm.load_state_dict(state).missing_keys == []


def test_loading_and_casting_keep_the_parameter_objects():
    layer = nn.Linear(1, 1)
    weight = layer.weight
    layer.load_state_dict(nn.Linear(1, 1).state_dict())
    assert layer.double().weight is weight


def test_the_dropout_function_drops_by_default():
    assert F.dropout(torch.ones(3), p=1.0).tolist() == [0, 0, 0]


def test_old_spellings():
    with pytest.raises(IndexError):
        torch.tensor(1.0).data[0]
    with pytest.warns(UserWarning, match="volatile"):
        x = torch.autograd.Variable(torch.ones(1), volatile=True)
    assert nn.Linear(1, 1)(x).requires_grad


def test_a_second_softmax_keeps_the_loss_high():
    perfect, label = torch.eye(10)[:1], torch.tensor([0])
    assert F.cross_entropy(perfect, label).item() == pytest.approx(1.46, abs=0.005)
    assert F.nll_loss(F.log_softmax(perfect, 1), label) == F.cross_entropy(perfect, label)


def test_the_guide_to_module_py():
    assert 2800 < len(MODULE_PY.read_text(encoding="utf-8").splitlines()) < 3300
    assert "inner" in nn.Module._call_impl.__code__.co_varnames
    trace = trace_of_source("layer(x)", torch, before="layer, x = nn.Linear(1, 1), torch.ones(1)")
    [forward] = events(trace, kind="forward")
    in_python = [(e.function, e.name) for e in trace.children(forward.step) if e.file]
    assert in_python == [("Module.__getattr__", "weight"), ("Module.__getattr__", "bias")]


def test_the_lessons_quote_none_of_pytorchs_source():
    def long_lines(files):
        lines = (line.strip() for file in files for line in file.read_text(encoding="utf-8").splitlines())
        return {line.removeprefix("-> ") for line in lines if len(line) > 40}

    theirs = long_lines(MODULE_PY.parent.glob("*.py"))
    # Signatures are the same by design.
    ours = long_lines([*ROOT.glob("minitorch/**/*.py"), *ROOT.glob("tracer/examples/*.py")])
    assert long_lines((ROOT / "tutorials").glob("*/*.md")) & theirs <= ours
