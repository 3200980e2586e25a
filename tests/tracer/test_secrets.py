"""What is saved holds no secret, on minitorch. The tests of the rules that need no backend are here too."""

import io
import re
import shutil
import sys

import pytest

import minitorch
import tracer
from tests.tracer.secret_scenarios import TestSecrets, leaks, saved  # noqa: F401
from tests.tracer.support import ROOT, run_cli, screen, trace_of_source
from tracer.examples import NAMES, path_of
from tracer.trace.redaction import redact


@pytest.fixture
def backend():
    return "minitorch"


@pytest.fixture
def torch():
    return minitorch


@pytest.mark.parametrize("output", ["out.json", "out.html"])
def test_an_old_file_loses_its_secrets_when_it_is_saved_again(tmp_path, output):
    """The fixture is the planted program, as the release before redaction saved it."""
    old = shutil.copy(ROOT / "tests" / "fixtures" / "trace-v1-secrets.json", tmp_path)
    assert "ZQenvironment" in screen(tracer.load(old), detail="all")
    run_cli(old, "-o", tmp_path / output, "--detail", "all", env={"PLAIN": "ZQ_plain_value"})
    text = (tmp_path / output).read_text(encoding="utf-8")
    assert leaks(text, tmp_path) == [] and "/home" not in text and "no record of" in text


def test_saving_again_changes_nothing(tmp_path):
    source = "FAR = 'a literal'\n\n\n\n\nnet = nn.ReLU(); net.label = FAR"
    first = saved(trace_of_source(source), tmp_path)
    assert saved(first, tmp_path) == first and "'a literal'" in screen(first, detail="all")


def test_the_terminal_shows_the_users_own_data_and_a_notebook_does_not(monkeypatch):
    trace = trace_of_source("net = nn.ReLU(); net.owner = who", names={"who": "ZQ Smith"})
    assert "ZQ Smith" in screen(trace, detail="all")
    cell = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.setattr(sys, "stdout", cell)
    trace.show(detail="all"), trace.why("owner")
    assert "ZQ" not in cell.getvalue() + trace._repr_html_() and "<str of 8>" in cell.getvalue()


@pytest.mark.parametrize(
    "line",
    [
        'tokenizer = load("bert-base-uncased", pad_token="[PAD]", eos_token="end", token_type="word")',
        'name = "vit_base_patch16_224.augreg2_in21k_ft_in1k"; key = "loss"; token = "<s>"',
        'letters = "abcdefghijklmnopqrstuvwxyz0123456789"  # token: the index of a word',
        'token = os.environ["HF_TOKEN"] or os.getenv("HF_TOKEN") or open("token.txt").read()',
        'tokens = ["a", "cat"]; forward_pass = "first"; author = "Ann"; path = "/data/mnist"',
        "y = ScaledDotProductEfficientAttentionBackward0 / x /home_of / 1234567890123456789012",
    ],
)
def test_ordinary_source_is_not_masked(line):
    trace = trace_of_source(f"class Net(nn.Module):\n def forward(self):\n  return\n  {line}\nNet()()")
    assert [f.lines for f in redact(trace).files.values()] == [f.lines for f in trace.files.values()]


@pytest.mark.parametrize("name", NAMES)
def test_the_examples_lose_nothing(name):
    source = path_of(name).read_text(encoding="utf-8").replace('__name__ == "__main__"', "True")
    source = re.sub(r"(?m)^import torch.*", "", source).replace("from torch", "from minitorch")
    minitorch.simulate_devices(3)
    try:
        trace = trace_of_source(source)
    finally:
        minitorch.simulate_devices(0)
    assert screen(redact(trace), detail="calls") == screen(trace, detail="calls")


def test_a_run_from_above_the_home_folder_does_not_name_the_user(tmp_path):
    (home := tmp_path / "ZQuser").mkdir()
    (home / "main.py").write_text("import torch\ntorch.nn.ReLU()")
    names = dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    run_cli(home / "main.py", "--backend", "minitorch", "-o", "t.json", cwd=tmp_path, env=names)
    assert leaks((tmp_path / "t.json").read_text(), tmp_path) == []
