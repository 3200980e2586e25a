import re
from io import StringIO

from tests.tracer.support import events, example_trace, run_cli, trace_of_source
from tracer.analysis.focus import Focus
from tracer.analysis.stepping.cursor import Cursor
from tracer.ui.stepper import Stepper


def session(commands, trace=None, **options):
    """What each command printed; the first item is what came before any."""
    output = StringIO()
    stepper = Stepper(Cursor(trace or example_trace("lenet"), Focus()), output, **options)
    stepper.interact(StringIO(commands.replace("; ", "\n") + "\n"))
    return output.getvalue().split("(tracer)")


def headlines(commands, trace=None):
    found = [re.search(r"^(?:ENTER|RETURN) [^–\n]*", text, re.MULTILINE) for text in session(commands, trace)]
    return [match[0].strip() for match in found if match]


def test_pdb_habits_and_going_back():
    assert headlines("s; r; s; n; ; back; prev; q; s") == [
        "ENTER net LeNet.__init__",
        "ENTER net Module.__init__",
        "RETURN net Module.__init__",
        "ENTER conv1 Conv2d.__init__",
        "ENTER net Module.__setattr__ conv1",
        "ENTER conv2 Conv2d.__init__",
        "RETURN net Module.__setattr__ conv1",
        "ENTER net Module.__setattr__ conv1",
    ]


def test_a_stop_shows_the_branch_the_stack_and_the_change():
    step = events(example_trace("lenet"), name="conv2")[0].step
    text = session(f"goto {step}; return")[-1]
    assert re.search(r" no +if isinstance\(value, Parameter\)", text)
    assert re.search(r"yes +if isinstance\(value, Module\)", text)
    assert re.search(r"^-> *\d+ +return", text, re.MULTILINE)
    assert "self.conv2 = nn.Conv2d(6, 16, 5)" in text
    assert "_modules {conv1: Conv2d, +conv2: Conv2d}" in text


def test_breakpoints_on_a_function_a_module_and_an_attribute():
    assert headlines("b F.linear; c; cl; b conv2; rc; clear conv2; b bias; rc")[1:] == [
        "ENTER F.linear",
        "ENTER conv2 __call__",
        "ENTER fc3 Module.register_parameter bias",
    ]


def test_a_hidden_step_raises_the_detail():
    _, told, stop = session("b in_channels; c")
    assert "the detail is now all" in told
    assert "ENTER conv1 Module.__setattr__ in_channels" in stop


def test_looking_around():
    *_, where, up, listing, args = session("b _conv_forward; c; where; up; list; args")
    assert "LeNet.forward" in where and re.search(r"> +\d+ conv1 \w+\._conv_forward", where)
    assert re.search(r"->.*self\._conv_forward\(", up) and "def forward" in listing
    assert "input=[1,3,32,32]" in args


def test_mistakes_are_explained_and_move_nothing():
    *answers, after = session("stpe; goto 99999; goto x; s 0; b conv9; detail x; c 3; back; s")[1:]
    wanted = [
        "mean step",
        "no step 99999",
        "whole number",
        "whole number",
        "conv2",
        "story",
        "no argument",
        "first",
    ]
    assert all(words in answer for words, answer in zip(wanted, answers, strict=True)), answers
    assert "ENTER net Module.__init__" in after


def test_continue_stops_where_the_program_failed():
    trace = trace_of_source("nn.Linear(2, 2)(torch.ones(3))", raises=RuntimeError)
    text = session("c", trace)[-1]
    assert "RETURN F.linear – raised RuntimeError" in text and "failed with RuntimeError" in text


def test_names_stay_text_at_every_stop():
    trace = trace_of_source(r'nn.Module().add_module("[bold]\x1b[2J\n卷", nn.ReLU())  # ' + "\x1b[31m")
    text = "".join(session("detail all; " + "s; w; l; p; " * 16, trace, ascii=True))
    assert text.isascii() and "\x1b" not in text
    assert r"+[bold]\x1b[2J\n\u5377: ReLU" in text


def test_nothing_to_stop_at():
    assert "no step to stop at" in session("s", trace_of_source("pass"))[0]


def test_a_pipe_is_read_to_its_end_even_after_the_program_called_exit(tmp_path):
    (tmp_path / "leave.py").write_text("from minitorch import nn\nnn.ReLU()\nexit(3)\n")
    done = run_cli("step", tmp_path / "leave.py", "--ascii", stdin="\ufeffgoto end")
    assert (done.returncode, done.stderr) == (3, "")
    assert "This is the last stop" in done.stdout and done.stdout.isascii()
