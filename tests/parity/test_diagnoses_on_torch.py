"""`tracer check` on PyTorch, and `tracer diff` between the backends."""

import pytest
import torch

import minitorch
from tests.tracer.diagnosis_programs import check
from tests.tracer.learning_programs import ALL
from tests.tracer.support import run_cli, trace_of_source
from tracer.analysis.diff import compare


@pytest.mark.parametrize("name", ALL)
def test_a_program_gets_exactly_its_findings(name, tmp_path):
    check(ALL[name], torch, tmp_path)


@pytest.mark.parametrize("mask", ["None", "torch.tensor([[False, False, False], [False, False, True]])"])
@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_the_fused_transformer_is_a_known_difference(mask):
    source = f"""
        net = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 2)
        net(torch.ones(2, 3, 4))
        with torch.no_grad():
            net.eval()(torch.ones(2, 3, 4), src_key_padding_mask={mask})
    """
    comparison = compare(trace_of_source(source, minitorch), trace_of_source(source, torch))
    assert comparison.agrees, comparison.parting
    assert [pair.first.path for pair in comparison.fused] == ["layers.0", "layers.1"]


def test_one_target_runs_on_both_backends():
    done = run_cli("diff", "lenet")
    assert done.returncode == 0, done.stderr
    assert "on minitorch" in done.stdout and "on PyTorch" in done.stdout and "AGREE" in done.stdout


@pytest.mark.parametrize("hook", ["grads.append", "lambda grad: grads.append(grad)"])
def test_a_tensors_hook_is_no_difference_even_if_pytorch_hides_it(hook):
    source = f"grads = []; y = nn.Linear(1, 1)(torch.ones(1)); y.register_hook({hook}); y.backward()"
    comparison = compare(trace_of_source(source, minitorch), trace_of_source(source, torch))
    assert comparison.agrees, comparison.parting
    assert sum(pair.first.kind == "hook" for pair in comparison.pairs) == hook.startswith("lambda")
