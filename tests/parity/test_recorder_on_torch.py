"""The recorder on the real PyTorch, and the agreement of its traces with minitorch's."""

import re
import runpy
import sys
from collections import Counter

import pytest
import torch as real_torch

import tracer
from tests.tracer.recorder_scenarios import *  # noqa: F403
from tests.tracer.support import (
    CASES,
    MODELS,
    events,
    example_trace,
    module_level,
    run_cli,
    saved_trace,
    screen,
    trace_of_source,
)
from tests.tracer.test_screen import LENET_STOPS, assert_in_order
from tracer import examples

nn = real_torch.nn


@pytest.fixture
def torch():
    return real_torch


@pytest.mark.parametrize("name", [name for name in examples.NAMES if name != "data_parallel"])
def test_examples_have_the_same_module_level_events(name):
    theirs = example_trace(name, "torch")
    assert module_level(theirs) == module_level(example_trace(name))
    assert (theirs.backend, theirs.complete, theirs.failure) == ("torch", True, None)


def test_data_parallel_passes_through_without_an_accelerator():
    theirs = example_trace("data_parallel", "torch")
    assert [e.path for e in events(theirs, kind="call")] == ["", "module"]
    assert module_level(theirs) == module_level(saved_trace("data_parallel", "--devices", "0"))


@pytest.mark.parametrize("name", ["resnet", "unet", "lstm_lm", "gpt", "gan"])
def test_models_have_the_same_module_level_events_and_shapes(name, tmp_path):
    script = tmp_path / "run.py"
    script.write_text(
        f"import runpy\nmodel, args = runpy.run_path({str(MODELS / name)!r} + '.py')['build']()\nmodel(*args)"
    )
    ours, theirs = (saved_trace(script, "--backend", backend) for backend in ("minitorch", "torch"))
    assert module_level(ours) == module_level(theirs)

    def shapes(trace):
        return [
            [t.shape for t in tracer.trace.values.tensors_in(e.result)] for e in events(trace, kind="call")
        ]

    assert shapes(ours) == shapes(theirs)


def build_resnet():
    model, args = runpy.run_path(str(MODELS / "resnet.py"))["build"]()
    model(*args)


def build_transformer():
    model = nn.Transformer(16, 2, 2, 2, 32, batch_first=True)
    model(real_torch.ones(2, 3, 16), real_torch.ones(2, 4, 16))


@pytest.mark.parametrize("program", [build_resnet, build_transformer])
def test_counts_equal_an_independent_count(program, monkeypatch):
    """The other count shares nothing with the recorder: it wraps the methods of every Module class."""
    with tracer.record("torch") as recording:
        program()
    counted = Counter()

    def count(cls, name, kind):
        original = vars(cls)[name]

        def counting(*args, **kwargs):
            counted[kind] += 1
            return original(*args, **kwargs)

        monkeypatch.setattr(cls, name, counting)

    classes = [nn.Module]
    for cls in classes:
        classes += [subclass for subclass in type.__subclasses__(cls) if subclass not in classes]
        if "__init__" in vars(cls):
            count(cls, "__init__", "init")
    for name, kind in (("__setattr__", "setattr"), ("add_module", "add_module"), ("__call__", "call")):
        count(nn.Module, name, kind)
    # Classes that the program defines anew.
    defined = classmethod(lambda cls: count(cls, "__init__", "init") if "__init__" in vars(cls) else None)
    monkeypatch.setattr(nn.Module, "__init_subclass__", defined, raising=False)
    program()
    recorded = Counter(e.kind for e in recording.trace.events)
    assert {kind: recorded[kind] for kind in ("init", "setattr", "add_module", "call")} == counted
    assert min(counted.values()) > 0


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_cases_print_their_output_while_traced(case, tmp_path):
    done = run_cli(case, "--backend", "torch", "-o", tmp_path / "trace.json")
    assert (done.returncode, done.stdout) == (0, case.with_suffix(".out").read_text(encoding="utf-8")), (
        done.stderr
    )
    trace = tracer.load(tmp_path / "trace.json")
    displaced = {"module_cycle", "hostile_dunders"} | (
        {"foreign_tracer"} if sys.version_info < (3, 12) else set()
    )
    assert trace.complete == (case.stem not in displaced), trace.gaps
    assert "MODULES" in screen(trace)


def test_the_fused_transformer_path_is_left_as_it_is():
    before = "layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()"
    trace = trace_of_source("with torch.no_grad(): layer(torch.ones(1, 3, 8))", real_torch, before=before)
    assert len(events(trace, kind="call")) == 1
    assert events(trace, function="_transformer_encoder_layer_fwd")


def test_torch_function_sees_nothing_of_the_recorder():
    before = """
        seen = []
        class Spy(torch.overrides.TorchFunctionMode):
            def __torch_function__(self, function, types, args=(), kwargs=None):
                seen.append(function.__name__)
                return function(*args, **(kwargs or {}))
        layer, x = nn.Linear(2, 2), torch.ones(2)
    """
    names = {}
    trace_of_source("with Spy(): layer(x)", real_torch, before=before, names=names)
    assert names["seen"] == ["linear"]


def test_swapping_tensors_is_not_hindered_by_our_weak_references():
    source = "a, b = nn.Linear(1, 1), nn.Linear(2, 2); torch.utils.swap_tensors(a.bias, b.bias)"
    names = {}
    trace_of_source(source, real_torch, names=names)
    assert names["a"].bias.shape == (2,)


def test_both_libraries_in_one_recording():
    import minitorch

    with tracer.record() as recording:
        nn.ReLU(), minitorch.nn.ReLU()
    assert recording.trace.backend == "minitorch+torch"
    with tracer.record() as recording:
        nn.ReLU()
    assert recording.trace.backend == "torch"


def test_other_code_runs_on_pytorch_unless_it_imports_minitorch(tmp_path):
    (tmp_path / "theirs.py").write_text("import torch\ntorch.nn.ReLU()")
    (tmp_path / "layers.py").write_text("from minitorch import nn")
    (tmp_path / "ours.py").write_text("from layers import nn\nnn.ReLU()")
    assert [saved_trace(tmp_path / name).backend for name in ("theirs.py", "ours.py")] == [
        "torch",
        "minitorch",
    ]


@pytest.mark.filterwarnings("ignore")
def test_jit_trace_gets_the_same_graph(tmp_path):
    source = "ops = [n.kind() for n in torch.jit._get_trace_graph(nn.ReLU(), torch.ones(2, 3))[0].nodes()]"
    names = {}
    trace = trace_of_source(source, real_torch, names=names)
    assert names["ops"] == ["aten::relu"]
    trace.save(tmp_path / "trace.json")
    assert tracer.load(tmp_path / "trace.json") == trace


def test_lenet_shows_every_stop_on_pytorch():
    text = screen(example_trace("lenet", "torch"))
    assert_in_order(text, f"on PyTorch {real_torch.__version__.partition('+')[0]}", *LENET_STOPS)
    assert "native torch.conv2d" in text


def test_backward_nodes_are_listed_in_the_order_in_which_pytorch_runs_them():
    before = """
        h = torch.ones(3, requires_grad=True).exp()
        early, late = h.neg(), h.sin().cos()
        loss = (h + late * early.tanh()).sum()
    """
    names = {}
    trace = trace_of_source("loss.backward(retain_graph=True)", real_torch, before=before, names=names)
    nodes, ran = [names["loss"].grad_fn], []
    for node in nodes:
        node.register_prehook(lambda grads, node=node: ran.append(node.name()))
        nodes += [source for source, _ in node.next_functions if source and source not in nodes]
    names["loss"].backward()
    assert re.findall(r"\w+Backward0", screen(trace)) == [name for name in ran if "Backward" in name]
