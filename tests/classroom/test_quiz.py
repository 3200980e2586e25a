"""Exercises made from a teacher's program."""

import ast

import pytest

from tests.classroom.support import run_here, snapshot, write
from tests.tracer.support import run_cli
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import read_folder
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits

PROGRAM = '''\
"""Fine-tuning."""
from __future__ import annotations
import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(6, 6)
        self.norm = nn.BatchNorm1d(6)

    def forward(self, x):
        return x + self.norm(self.fc(x))


class Net(nn.Module):
    def __init__(self, classes=3):
        super().__init__()
        self.stem = nn.Linear(4, 6, bias=False)
        self.block = Block()
        self.again = self.block.fc
        self.extra = [nn.Linear(6, 6, bias=False)]
        self.unused = nn.Linear(1, 1, bias=False)
        self.head = nn.Linear(6, classes)
        self.gain = nn.Parameter(torch.ones(1))
        self.register_buffer("cache", torch.ones(1), persistent=False)
        self.width = 6

    def forward(self, x):
        x = self.again(self.block(self.stem(x)))
        return self.head(self.extra[0](x)) * self.gain


def before(module, args):
    pass


if __name__ == "__main__":
    net = Net()
    net.stem.requires_grad_(False)
    net.block.register_forward_hook(lambda *arguments: None)
    net.head.register_forward_pre_hook(before)
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    for _ in range(30):
        optimizer.zero_grad()
        net(torch.randn(5, 4)).square().mean().backward()
        optimizer.step()
    print(list(net.state_dict()))
'''


def quiz(folder, *arguments):
    return run_cli("quiz", *arguments, "--backend", "minitorch", "-o", "mine", cwd=folder)


def key(folder, name):
    source = (folder / "mine" / f"predict_{name}" / "solution.py").read_text(encoding="utf-8")
    compile(source, name, "exec")
    return ast.literal_eval(ast.parse(source).body[-1].value)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("quiz"), {"tune.py": PROGRAM})
    done = quiz(folder, "tune.py")
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_the_answers_are_what_the_program_does(made):
    folder, printed = made
    assert key(folder, "tune_keys") == ast.literal_eval(printed.splitlines()[0])
    calls = ["stem", "block", "block.fc", "block.norm", "block.fc", "extra[0]", "head"]
    assert key(folder, "tune_calls") == calls
    assert key(folder, "tune_hooks") == ["forward", "<lambda>", "before", "forward"]
    shapes = dict.fromkeys(calls, [5, 6]) | {"the model": [5, 3], "head": [5, 3]}
    assert key(folder, "tune_shapes") == shapes
    untrained = [name for name, is_trained in key(folder, "tune_trained").items() if not is_trained]
    assert untrained == ["stem.weight", "unused.weight", "extra[0].weight"]
    others = {name: place for name, place in key(folder, "tune_registries").items() if place != "_modules"}
    assert others == {"cache": "_buffers", "extra": "__dict__", "gain": "_parameters", "width": "__dict__"}


def test_the_exercises_verify_and_earn_by_item(made):
    folder, _ = made
    done = run_here("exercises", "verify", "predict_tune_*", "--add", "mine", cwd=folder)
    assert done.returncode == 0 and "6 of 6 verified" in done.stdout, done.stdout
    (shapes,) = Assignment(only=("predict_tune_shapes",), add=folder / "mine").exercises()
    with open_runner([shapes], Limits()) as runner:
        (result,) = runner.run({shapes.file: shapes.starter().replace("...,", "(5, 6),")}, [shapes])
    assert result.standing == "5 of 7 items right"
    assert [item.concept for item in result.wrong_answers] == ["the output of Net", "the output of Linear"]


def test_nothing_is_overwritten(made):
    before = snapshot(made[0] / "mine")
    done = quiz(made[0], "tune.py")
    assert done.returncode == 2 and "left as it is" in done.stderr and snapshot(made[0] / "mine") == before


def test_a_named_model_with_a_hidden_key(tmp_path):
    write(tmp_path, {"my model.py": PROGRAM})
    assert quiz(tmp_path, "my model.py:Net(2)", "--input", "3x4", "--hidden").returncode == 0
    exercises = read_folder(tmp_path / "mine")
    assert [e.name.split("_")[-1] for e in exercises] == ["registries", "shapes", "calls", "keys"]
    assert key(tmp_path, "my_model_shapes")["head"] == [3, 2]
    assert "checks.py" not in exercises[0].parts and exercises[0].show == '"{file}:Net(2)" --input 3x4'


def test_a_large_model_in_two_files_gives_short_questions(tmp_path):
    parts = "from torch import nn\ndef stage(): return nn.Sequential(*[nn.Linear(2, 2) for _ in range(8)])\n"
    main = "import torch\nfrom parts import stage\n"
    main += "torch.nn.Sequential(*[stage() for _ in range(3)])(torch.ones(1, 2))\n"
    assert quiz(write(tmp_path, {"parts.py": parts, "big.py": main}), "big.py").returncode == 0
    assert key(tmp_path, "big_calls") == ["0", "1", "2"] and len(key(tmp_path, "big_shapes")) == 12
    assert key(tmp_path, "big_keys")[:2] == ["0.weight", "0.bias"] and len(key(tmp_path, "big_keys")) == 16
    exercise = read_folder(tmp_path / "mine")[0]
    assert "# def stage():" in exercise.starter() and "--backend" not in exercise.advice()


@pytest.mark.parametrize(
    ("source", "words"), [("import torch", "builds no module"), (PROGRAM + "1 / 0", "no quiz was made")]
)
def test_a_program_without_answers_makes_no_quiz(tmp_path, source, words):
    done = quiz(write(tmp_path, {"it.py": source}), "it.py")
    assert done.returncode and words in done.stderr and not (tmp_path / "mine").exists()
