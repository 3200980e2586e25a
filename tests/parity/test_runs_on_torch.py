"""Whole programs through the command line, on the real PyTorch."""

import subprocess
import sys

import pytest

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
