"""Whole programs through the command line, on the real PyTorch."""

import subprocess
import sys

import pytest

from tests.tracer.loop_scenarios import NET, SETUP, health_of
from tests.tracer.loop_scenarios import run as run_loop
from tests.tracer.run_scenarios import TRAINING, TestLongRuns, TestShortRuns, run  # noqa: F401
from tests.tracer.secret_scenarios import TestSecrets  # noqa: F401


@pytest.fixture
def backend():
    return "torch"


@pytest.fixture
def torch():
    import torch

    return torch


def test_the_programs_own_profiler_sees_nothing_of_ours(run, tmp_path):  # noqa: F811
    source = TRAINING + (
        "with torch.autograd.profiler.profile() as profile: epoch()\n"
        "print(sorted((each.key, each.count) for each in profile.key_averages()))"
    )
    traced = run(source, "-o", "findings.json", command=["check"])
    plain = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True)
    assert traced.stdout == plain.stdout and "aten::addmm" in plain.stdout


def test_a_pass_with_workers_is_cut_again_and_again(run):  # noqa: F811
    source = TRAINING.replace("2)), 2)", "2)), 2, num_workers=1, persistent_workers=True)")
    done = run(source + "if __name__ == '__main__': epoch(); epoch()", "--batches", 2, "-o", "t.json")
    assert (done.returncode, done.stdout.split()) == (0, ["learnt"] * 4)


def test_a_scaler_changes_neither_the_loss_nor_the_gradient_that_are_shown(torch):
    source = (
        NET
        + """
scaler = torch.amp.GradScaler("cpu")
for i in range(3):
    opt.zero_grad(); loss = F.mse_loss(net(x), y); scaler.scale(loss).backward()
    scaler.step(opt); scaler.update()
"""
    )
    trace = run_loop(source, torch, names=(names := {}))
    row, gradient = health_of(trace).parameters[0], names["net"][0].weight.grad
    assert trace.losses[-1] == names["loss"].item() and row.symptom == ""
    assert row.gradient_norm == pytest.approx(gradient.norm().item(), rel=1e-4)


@pytest.mark.parametrize(
    ("layer", "use"),
    [
        ("nn.Embedding(5, 3, sparse=True)", "net(torch.tensor([1, 1, 2]))"),
        ("nn.Linear(3, 1, dtype=torch.cfloat)", "net(x * 1j).abs()"),
    ],
)
def test_sparse_and_complex_gradients_have_their_norm(torch, layer, use):
    source = f"net = {layer}; opt = sgd(net)\n"
    source += f"for i in range(2): opt.zero_grad(); {use}.sum().backward(); opt.step()"
    row = health_of(run_loop(source, torch, names=(names := {}))).parameters[0]
    assert row.gradient_norm == pytest.approx(names["net"].weight.grad.to_dense().norm().item(), rel=1e-4)
    assert row.changed and not row.symptom


def test_singular_values_and_eigenvalues_keep_their_digits(torch):
    source = (
        NET
        + """
W, seen, L = torch.randn(32, 32), [], torch.linalg
for i in range(6):
    learn(net, opt)
    values = [L.svdvals(W), L.eigvalsh(W @ W.T), L.cond(W), L.matrix_norm(W, 2), L.norm(W, 2), L.svd(W).U]
    seen.append([each.tolist() for each in (*values, torch.norm(W, "nuc"))])
L.svdvals(W.requires_grad_()).sum().backward(); seen.append(W.grad.tolist())
"""
    )
    exec(SETUP + source, plain := {"torch": torch, "nn": torch.nn, "F": torch.nn.functional})
    run_loop(source, torch, names=(names := {}), whole_up_to=1, finds_non_finite=True)
    assert names["seen"] == plain["seen"]
