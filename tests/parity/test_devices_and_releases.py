"""What GPUs and other releases of PyTorch and Python do differently, as far as a CPU can show it."""

import subprocess
import sys

import pytest
import torch

import tracer
from tests.tracer.support import events, run_cli, screen, trace_of_source
from tracer.capture.backends.pytorch import PyTorch
from tracer.errors import TracerError

TRAINING = """
    net = nn.Linear(2, 2)
    optimizer = torch.optim.SGD(net.parameters(), 0.1)
    for _ in range(3):
        net(torch.ones(1, 2)).sum().backward()
        optimizer.step()
"""


@pytest.mark.parametrize("ending", ["None", "1 / 0"])
def test_a_recorded_backward_pass_stays_on_its_thread(ending):
    source = f"""
        y, seen = torch.ones(1, requires_grad=True).exp(), []
        y.register_hook(lambda grad: seen.append(torch._C._is_multithreading_enabled()) or {ending})
        try: y.backward()
        except ZeroDivisionError: pass
        seen.append(torch._C._is_multithreading_enabled())
    """
    names = {}
    trace_of_source(source, torch, names=names)
    assert names["seen"] == [False, True]


def test_the_threads_are_given_back_if_the_recording_ends_inside_a_pass():
    y = torch.ones(1, requires_grad=True).exp().sin().cos().neg()
    with tracer.record("torch", max_events=4) as recording:
        y.backward()
    assert not recording.trace.complete and torch._C._is_multithreading_enabled()


def test_a_failed_device_costs_only_the_numbers(monkeypatch):
    def fail(backend, tensor):
        raise RuntimeError("device-side assert triggered")

    healthy = trace_of_source(TRAINING, torch)
    monkeypatch.setattr(PyTorch, "_is_watched", fail)  # each read of numbers begins with it
    trace = trace_of_source(TRAINING, torch)
    assert trace.complete and len(trace.events) == len(healthy.events)
    assert set(trace.losses) == {None} and None not in healthy.losses


def test_the_casts_of_autocast_are_no_steps():
    source = """
        with torch.autocast("cpu", dtype=torch.bfloat16):
            y = net(x) @ weight
        y.sum().backward()
    """
    before = "net, x, weight = nn.Linear(2, 2), torch.ones(1, 2), torch.ones(2, 3, requires_grad=True)"
    trace = trace_of_source(source, torch, before=before)
    (product,) = events(trace, kind="function", caller_line=2, parent=None)
    assert (product.result.dtype, product.result.shape) == ("bfloat16", (1, 3))
    assert product.args[0].value.source is not None and product.args[1].value.dtype == "float32"
    assert "ToCopyBackward0" in screen(trace)


def test_a_release_that_is_too_old_is_refused(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.0.1+cpu")
    with pytest.raises(TracerError, match="2.0.1.* too old.* 2.1 or later"), tracer.record("torch"):
        pass


def test_a_renamed_private_method_is_a_gap(monkeypatch):
    monkeypatch.delattr(torch.nn.Module, "_wrapped_call_impl")
    trace = trace_of_source("nn.ReLU()", torch)
    assert not trace.complete and "no Module._wrapped_call_impl" in trace.gaps[0]


def test_a_scripts_syntax_warnings_are_printed_once(tmp_path):
    """Which of these warn, and at which stage of compiling, depends on the Python."""
    source = "def f():\n    try: 1 is 1, '\\d'\n    finally: return\nfrom minitorch import nn\nnn.ReLU()\n"
    (tmp_path / "main.py").write_text(source)
    plain = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    traced = run_cli("main.py", cwd=tmp_path)
    assert traced.stderr.count("SyntaxWarning") == plain.stderr.count("SyntaxWarning") > 0
