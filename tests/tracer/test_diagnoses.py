"""`tracer check` on minitorch."""

import inspect
import json

import pytest

import minitorch
from tests.minitorch.course import MODEL_NAMES, build
from tests.tracer import loop_scenarios
from tests.tracer.diagnosis_programs import PROGRAMS, check, trace_of
from tests.tracer.learning_programs import ALL
from tests.tracer.silent_programs import MISTAKES
from tests.tracer.support import ROOT, run_cli, screen, trace_of_source
from tracer import examples
from tracer.diagnoses import diagnose
from tracer.diagnoses.registry import all_rules
from tracer.views.rows import Layout
from tracer.views.text.findings import check_lines


@pytest.fixture(autouse=True)
def devices():
    minitorch.simulate_devices(3)
    yield
    minitorch.simulate_devices(0)


def alarms(trace):
    return [finding for finding in diagnose(trace) if finding.severity != "note"]


@pytest.mark.parametrize("name", ALL)
def test_a_program_gets_exactly_its_findings(name, tmp_path):
    check(ALL[name], minitorch, tmp_path)


@pytest.mark.parametrize("name", ["GAN", "teacher", "recalibration", "groups", "ModuleList", "sampled"])
def test_a_correct_program_raises_no_alarm_wherever_its_trace_is_cut(name):
    length = len(trace_of(PROGRAMS[name], minitorch).events)
    for limit in range(1, length, length // 4 if length > 50 else 1):
        assert alarms(trace_of(PROGRAMS[name], minitorch, max_events=limit)) == [], limit


@pytest.mark.parametrize("name", examples.NAMES)
def test_no_example_raises_an_alarm(name):
    source = examples.path_of(name).read_text(encoding="utf-8").replace('__name__ == "__main__"', "True")
    source = source.replace("import torch", "import minitorch as torch").replace(
        "from torch", "from minitorch"
    )
    source = source.replace("import minitorch as torch.", "import minitorch.")
    assert alarms(trace_of_source(source)) == []


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_no_model_has_a_finding(name):
    names = {"build": lambda: build(name, minitorch)}
    source = "model, args = build(); model(*args); model.eval()\nwith torch.no_grad(): model(*args)"
    assert diagnose(trace_of_source(source, names=names)) == []


def test_every_rule_is_tested_and_documented():
    sources = "".join(program.source for program in ALL.values())
    sources += inspect.getsource(loop_scenarios) + "".join(MISTAKES.values()) * 2
    manual = (ROOT / "docs" / "check.md").read_text(encoding="utf-8")
    assert [rule for rule, *_ in all_rules() if sources.count(rule) < 2 or f"`{rule}`" not in manual] == []


def test_the_default_view_notes_the_findings():
    assert "FOUND 1 warning" in screen(trace_of(PROGRAMS["list"], minitorch))
    assert "FOUND" not in screen(trace_of(PROGRAMS["ModuleList"], minitorch))


def test_the_command_explains_a_crash_and_saves_findings(tmp_path):
    (tmp_path / "a.py").write_text("import minitorch as torch\ntorch.nn.Linear(4, 2)(torch.ones(1, 3))\n")
    done = run_cli("check", "a.py", cwd=tmp_path)
    assert done.returncode == 1 and "RuntimeError" in done.stderr
    assert "ERROR shape-mismatch  a.py:2" in done.stdout and "in_features=3" in done.stdout

    trace_of(PROGRAMS["forgotten layer"], minitorch).save(tmp_path / "t.json")
    done = run_cli("check", "t.json", "-o", "found.json", cwd=tmp_path)
    (found,) = json.loads((tmp_path / "found.json").read_text(encoding="utf-8"))
    assert (done.returncode, done.stdout, found["severity"], found["line"]) == (0, "", "note", 5)
    assert {"rule", "severity", "step", "file", "line", "message", "fix"} <= found.keys()


def test_the_all_clear_says_what_it_covers_and_never_stands_under_a_crash():
    def report(source, **options):
        trace = trace_of_source(source, **options)
        return " ".join(
            "".join(text for text, _ in line) for line in check_lines(trace, diagnose(trace), Layout(400))
        )

    clear = report("nn.Linear(1, 1)(torch.ones(1))")
    assert "Checked: registration, modes." in clear and "the batch axis" in clear.partition("Not checked")[2]
    assert "None of" not in report("nn.ReLU(); 1 / 0", raises=ZeroDivisionError)


def test_a_program_gets_only_the_folders_of_rules_that_it_needs():
    def folders(**program):
        return {each.search.__module__.rpartition(".")[0].rpartition(".")[2] for each in all_rules(**program)}

    assert folders() == {"rules", "training", "crashes"}
    assert folders(trains=False) == {"rules", "crashes"}
    assert folders(trains=False, raises=False) == {"rules"}
