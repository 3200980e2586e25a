"""Targets, exit statuses and messages, through real processes."""

import importlib.util
import json
import shlex
import subprocess
import sys
import textwrap
import tomllib

import pytest

import tracer
from tests.tracer.support import CASES, ROOT, events, example_trace, run_cli
from tracer import cli, examples
from tracer.analysis.diff import compare
from tracer.running.targets import InputSpec, parse_input

MODEL = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.fc = nn.Linear(4, classes)

    def forward(self, x):
        return self.fc(x)

class Pair(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 4)

    def forward(self, tokens, x):
        return {"sum": self.table(tokens) + x, "length": 3}

def number():
    return 3

if __name__ == "__main__":
    raise SystemExit("the main block ran")
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "broken.py").write_text("x = 1\ndef f(:\n")
    return tmp_path


def traced(folder, *arguments):
    done = run_cli("--backend", "minitorch", "-o", "out.json", *arguments, cwd=folder)
    return done, tracer.load(folder / "out.json")


def write(folder, name, source):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(textwrap.dedent(source), encoding="utf-8")


def test_the_main_job_and_its_saved_trace_show_the_same(tmp_path):
    direct = run_cli("lenet", cwd=tmp_path)
    saving = run_cli("lenet", "-o", "lenet.json", cwd=tmp_path)
    saved = run_cli("lenet.json", cwd=tmp_path)
    assert (direct.returncode, direct.stderr, saving.stdout) == (0, "", "")
    assert "61,326" in direct.stdout
    story = [done.stdout.partition("\n")[2].partition("NEXT")[0] for done in (direct, saved)]
    assert story[0] == story[1]


@pytest.mark.parametrize("showing", ["tracer.load(sys.argv[1]).show()", "assert not tracer.cli.main()"])
def test_a_saved_trace_shows_without_any_backend(showing):
    code = f"import sys, tracer.cli; {showing}\n"
    code += "assert not {'numpy', 'minitorch', 'torch'} & set(sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, ROOT / "tests/fixtures/trace-v1.json"], capture_output=True, cwd=ROOT
    )
    assert done.returncode == 0, done.stderr
    assert b"MODULES" in done.stdout


def test_examples_are_listed(capsys):
    assert cli.main(["examples"]) == 0
    listed = capsys.readouterr().out
    assert all(f"{name} " in listed for name in examples.NAMES)


@pytest.mark.parametrize("target", ["model.py:Net(classes=3)", "model:Net(3)"])
def test_an_expression_is_built_and_called(folder, target):
    done, trace = traced(folder, target, "--input", "2x4")
    assert (done.returncode, done.stdout) == (0, "")
    assert [(e.path, e.result.shape) for e in events(trace, kind="call")] == [("", (2, 3)), ("fc", (2, 3))]


def test_a_bare_class_with_several_inputs_and_backward(folder):
    done, trace = traced(
        folder, "model.py:Pair", "--input", "2x6:int64", "--input", "(2, 6, 4)", "--backward"
    )
    assert done.returncode == 0, done.stderr
    assert [a.value.dtype for a in events(trace, kind="call")[0].args] == ["int64", "float32"]
    assert events(trace, kind="backward", path="table")


def test_a_model_inside_a_package(tmp_path):
    write(tmp_path, "zoo/__init__.py", "")
    write(tmp_path, "zoo/parts.py", "from torch import nn\nclass Part(nn.ReLU): pass")
    write(tmp_path, "zoo/net.py", "from .parts import Part\nimport zoo.parts\ndef make(): return Part()")
    done, trace = traced(tmp_path, "zoo/net.py:make")
    assert done.returncode == 0, done.stderr
    assert trace.classes[trace.modules[0].cls].name == "Part"


@pytest.mark.parametrize(
    ("text", "shape", "dtype"),
    [
        ("1x3x32x32", (1, 3, 32, 32), "float32"),
        ("1,3,32,32", (1, 3, 32, 32), "float32"),
        ("(1, 3, 32, 32)", (1, 3, 32, 32), "float32"),
        ("[4]", (4,), "float32"),
        ("(4,):torch.long", (4,), "int64"),
        ("2×6:int64", (2, 6), "int64"),
        ("()", (), "float32"),
    ],
)
def test_input_spellings(text, shape, dtype):
    assert parse_input(text) == InputSpec(shape, dtype)


def test_a_script_runs_as_under_python(tmp_path):
    script = tmp_path / "my 课程: one" / "train.py"
    write(script.parent, "helper.py", "WIDTH = 2")
    source = """\
        # -*- coding: gbk -*-
        import argparse, os, sys, helper
        from torch import nn
        parser = argparse.ArgumentParser(); parser.add_argument("--depth"); parser.add_argument("-o")
        print(parser.parse_args(), sys.argv[0], __name__, __file__, sys.path[0], "卷积")
        os.chdir(os.path.dirname(__file__))
        nn.Linear(helper.WIDTH, 1)
        sys.exit(7)
    """
    script.write_bytes(textwrap.dedent(source).replace("\n", "\r\n").encode("gbk"))
    name, arguments = str(script.relative_to(tmp_path)), ["--depth", "3", "-o", "x"]
    done, trace = traced(tmp_path, name, "--", *arguments)
    assert done.stdout == f"Namespace(depth='3', o='x') {name} __main__ {script} {script.parent} 卷积\n"
    assert (done.returncode, trace.failure, trace.complete) == (7, None, True)
    assert "卷积" in "".join(trace.files[trace.events[0].caller_file].lines.values())


def test_a_failing_program_gives_its_trace_and_the_usual_traceback(folder):
    write(folder, "train.py", "import torch\nfrom model import Net\nNet(2)(torch.ones(1, 5))")
    done = run_cli("train.py", "--backend", "minitorch", cwd=folder)
    plain = subprocess.run(
        [sys.executable, "-m", "minitorch", "train.py"],
        cwd=folder,
        capture_output=True,
        text=True,
        env={"PYTHONPATH": str(ROOT)},
    )
    assert (done.returncode, done.stderr) == (1, plain.stderr)
    assert "✗ raised RuntimeError" in done.stdout
    assert "FAILED RuntimeError at model.py:11" in done.stdout


def test_a_scripts_threads_are_waited_for(tmp_path):
    write(
        tmp_path, "late.py", "import threading\nfrom torch import nn\nthreading.Timer(0.2, nn.ReLU).start()"
    )
    _, trace = traced(tmp_path, "late.py")
    assert (len(trace.modules), trace.complete) == (1, True)


def test_an_interrupt_gives_the_trace_so_far(tmp_path):
    source = "from torch import nn\nnn.ReLU()\nsignal.raise_signal(signal.SIGINT)\nnn.ReLU()"
    write(
        tmp_path,
        "slow.py",
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + source,
    )
    done, trace = traced(tmp_path, "slow.py")
    assert (done.returncode, len(trace.modules), trace.gaps) == (130, 1, ("the program was interrupted",))


def test_a_closed_pipe_is_no_error():
    command = [sys.executable, "-m", "tracer", "training", "--detail", "all"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "python -m tracer lenet"),
        (["lenett"], "Did you mean lenet?"),
        (["model"], "Did you mean model.py?"),
        (["modle.py"], "there is no file modle.py. Did you mean model.py?"),
        (["gone.py:Net"], "there is no file gone.py"),
        (["."], "is a folder"),
        (["broken.py"], "broken.py, line 2 has a syntax error"),
        (["broken.py:Net"], "broken.py, line 2 has a syntax error"),
        (["model.py:"], "name the model after the colon"),
        (["model.py:Net("], "not a Python expression"),
        (["model.py:Net(2)", "--input", "1xfour"], "'four' is not a size"),
        (["model.py:Net(2)", "--input", "1x4:text"], "no dtype 'text'"),
        (["model.py:Net(2)", "--input", "99999x99999x99999"], "too many"),
        (["model.py:Net(2)", "--backward"], "Add --input"),
        (["lenet", "--input", "1x4"], "need a model"),
        (["lenet", "--depth", "-1"], "not a whole number"),
        (["lenet", "--values", "all"], "summary"),
        (["lenet", "--epochs", "3"], "go after --"),
        (["lenet", "--devices", "2", "--backend", "torch"], "minitorch only"),
        (["lenet", "-o", "out.txt"], "must end in .json"),
        (["lenet", "-o", "nowhere/out.json"], "no folder nowhere"),
    ],
)
def test_wrong_usage_gets_one_clear_message(folder, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(folder)
    assert cli.main(arguments) == 2
    out, err = capsys.readouterr()
    assert out == "" and message in err and err.startswith("tracer: ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["model.py:Net"],
            "missing a required argument: 'classes'. "
            'Give its arguments in the target, as in "model.py:Net(classes=...)"',
        ),
        (["model.py:ResNet()"], "model.py has no ResNet. Its modules are Net, Pair."),
        (["model.py:number"], "not an nn.Module"),
        (["model.py:Pair", "--input", "2x6:int64"], "one --input for each argument"),
        (["nowhere.models:net()"], "cannot import nowhere.models"),
        (["timm.models:resnet18()"], "--backend torch"),
    ],
)
def test_a_model_that_cannot_be_built_gets_one_clear_message(folder, arguments, message):
    done = run_cli(*arguments, "--backend", "minitorch", cwd=folder)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


@pytest.mark.skipif(importlib.util.find_spec("torch") is not None, reason="PyTorch is installed")
def test_without_pytorch_the_default_is_minitorch_and_asking_for_it_is_explained(folder):
    assert "on minitorch" in run_cli("model.py:Net(2)", cwd=folder).stdout
    done = run_cli("lenet", "--backend", "torch")
    assert done.returncode == 2
    assert "PyTorch is not installed" in done.stderr and "--backend minitorch" in done.stderr


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_cases_print_their_output_while_traced(case, tmp_path):
    done = run_cli(case, "--backend", "minitorch", "-o", tmp_path / "trace.json")
    assert (done.returncode, done.stdout) == (0, case.with_suffix(".out").read_text(encoding="utf-8")), (
        done.stderr
    )
    gaps = json.loads((tmp_path / "trace.json").read_bytes()).get("gaps", [])
    assert all("recursion limit" in gap or "another profiler" in gap for gap in gaps), gaps


def test_each_rank_writes_its_own_file(tmp_path):
    rank = {"RANK": "1", "WORLD_SIZE": "2"}
    assert "Put {rank} in the name" in run_cli("lenet", "-o", "t.json", cwd=tmp_path, env=rank).stderr
    run_cli("lenet", "-o", "t{rank}.json", cwd=tmp_path, env=rank)
    assert [file.name for file in tmp_path.iterdir()] == ["t1.json"]


@pytest.mark.parametrize(
    "line",
    [
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach())",
        "sys.stdout.close()",
        "sys.stdout = io.StringIO()",
    ],
)
def test_the_trace_is_shown_whatever_the_program_does_to_stdout(tmp_path, line):
    write(tmp_path, "odd.py", f"import io, sys\nfrom minitorch import nn\n{line}\nnn.ReLU()")
    done = run_cli("odd.py", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "ReLU.__init__" in done.stdout


def test_a_file_that_only_defines_models_gets_the_command_to_use(folder):
    write(folder, "only.py", MODEL.partition("if __name__")[0])
    done = run_cli("only.py", "--backend", "minitorch", cwd=folder)
    assert "defines Net, Pair but builds none" in done.stderr
    assert 'python -m tracer "only.py:Pair()" --input' in done.stderr


def test_a_spawned_child_gets_the_same_backend(tmp_path):
    source = """
        import multiprocessing, torch
        def report():
            print(torch.__name__)
        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=report)
            child.start()
            child.join()
    """
    write(tmp_path, "parent.py", source)
    done, _ = traced(tmp_path, "parent.py")
    assert done.stdout == "minitorch\n"


def test_an_object_that_a_script_leaves_on_a_librarys_class_is_finalised(tmp_path):
    source = """
        import os
        from torch import nn

        class Log:
            def __del__(self, write=os.write):
                write(1, b"finalised")

        nn.Module.log = Log()
    """
    write(tmp_path, "logs.py", source)
    assert traced(tmp_path, "logs.py")[0].stdout == "finalised"


NEEDS_AN_ARGUMENT = """
    import argparse, torch
    parser = argparse.ArgumentParser(); parser.add_argument("--name", required=True); parser.parse_args()
    torch.nn.functional.mse_loss(torch.nn.Linear(1, 1)(torch.ones(3, 1)), torch.ones(3))
"""


def test_a_suggested_command_runs_the_program_the_same_way(tmp_path):
    write(tmp_path, "a.py", NEEDS_AN_ARGUMENT)
    shown = run_cli(
        "a.py", "--backend", "minitorch", "--", "--name", "my first long run", cwd=tmp_path
    ).stdout
    command = " ".join(shown.partition("python -m tracer check")[2].partition("broadcast-loss")[0].split())
    assert shlex.split(command) == ["a.py", "--backend", "minitorch", "--", "--name", "my first long run"]
    assert "NEXT   add to the same command, before the --" in shown
    traced(tmp_path, "a.py", "--", "--name", "x")
    assert "python -m tracer check out.json\n" in run_cli("out.json", cwd=tmp_path).stdout


def test_a_program_that_exits_with_an_error_gets_no_all_clear(tmp_path):
    write(tmp_path, "a.py", NEEDS_AN_ARGUMENT)
    checked = run_cli("check", "a.py", "--backend", "minitorch", cwd=tmp_path)
    assert checked.returncode == 2
    assert "EXITED with status 2" in checked.stdout and "None of the" not in checked.stdout
    compared = run_cli("diff", "a.py", "a.py", "--backend", "minitorch", cwd=tmp_path)
    assert compared.returncode == 1
    assert "AGREE" not in compared.stdout and "are required: --name" in compared.stderr


@pytest.mark.parametrize(("code", "status"), [("0", 0), ("7", 7), ("-1", 255), ("'no data'", 1)])
def test_programs_that_exit_differently_differ(tmp_path, code, status):
    write(tmp_path, "a.py", f"import sys; sys.exit({code})")
    trace = traced(tmp_path, "a.py")[1]
    assert trace.exit_status == status
    assert compare(trace, tracer.Trace("minitorch", ())).agrees == (status == 0)


def test_the_version_is_the_projects(capsys):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert cli.main(["--version"]) == 0
    assert capsys.readouterr().out == f"minitorch-tracer {project['version']}\n"


def test_the_data_commands_take_a_saved_trace_and_an_older_one_says_what_it_lacks(tmp_path):
    example_trace("training").save(new := tmp_path / "t.json")
    old = ROOT / "tests" / "fixtures" / "trace-v1.json"
    for command, keys in (
        (["values"], "outputs parameters losses training"),
        (["draw", "--kind", "flow"], "nodes edges"),
    ):
        assert run_cli(*command, new, "-o", tmp_path / "out.json").returncode == 0
        assert list(json.loads((tmp_path / "out.json").read_text())) == keys.split()
        refused = run_cli(*command, old, "-o", tmp_path / "out.json")
        assert refused.returncode == 2 and "from an older release" in refused.stderr
    assert "would overwrite the trace" in run_cli("draw", new, "--kind", "flow", "-o", new).stderr
    assert "from an older release" in run_cli("why", old, "1").stdout
