"""A class under `@tracer.as_module` is followed as a Module, and shown as what it really does."""

import gc
import re
from io import StringIO

import pytest

import tracer
from tests.tracer.support import run_cli, trace_of_source
from tracer.analysis.focus import Focus, focus
from tracer.capture import own_modules
from tracer.diagnoses import diagnose
from tracer.diagnoses.coverage import coverage
from tracer.views.diagrams.tree import tree_chart

OWN = """
import tracer

@tracer.as_module
class Base:
    def __init__(me):
        for place in ("_parameters", "_modules"):
            object.__setattr__(me, place, {})
        me._forward_pre_hooks, me._forward_hooks = [], []

    def __setattr__(me, key, thing):
        if isinstance(thing, FILED):
            me._parameters[key] = thing
        elif isinstance(thing, Base):
            me._modules[key] = thing
        else:
            object.__setattr__(me, key, thing)

    def __getattr__(me, key):
        for place in ("_parameters", "_modules"):
            if key in vars(me).get(place, ()):
                return vars(me)[place][key]
        raise AttributeError(key)

    def run(me, x):
        me.fire(me._forward_pre_hooks, (x,))
        y = me.forward(x)
        return me.fire(me._forward_hooks, (x,), y) or y

    __call__ = run

    def fire(me, hooks, *given):
        return next(filter(None, [each(me, *given) for each in hooks]), None)

class Scale(Base):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(1))

    def forward(self, x):
        return x * self.gain

class Net(Base):
    def __init__(self):
        super().__init__()
        self.first = Scale()
        self.act = nn.Tanh()

    def forward(self, x):
        return self.act(self.first(x))

FILED = nn.Parameter
"""


@pytest.fixture(autouse=True)
def no_marked_class_stays(monkeypatch):
    monkeypatch.setattr(own_modules, "MARKED", [])


def story(trace):
    trace.show(file=(text := StringIO()))
    return text.getvalue()


def test_its_own_methods_are_the_events():
    trace = trace_of_source("net = Net()\nnet(torch.ones(3))", before=OWN)
    facts = [(e.kind, e.function, e.path, e.name, e.registry) for e in trace.events]
    assert ("setattr", "Base.__setattr__", "first", "gain", "_parameters") in facts
    assert ("setattr", "Base.__setattr__", "", "first", "_modules") in facts
    assert ("setattr", "Base.__setattr__", "", "act", "__dict__") in facts  # the library's is no Base
    assert ("getattr", "Base.__getattr__", "first", "gain", "_parameters") in facts
    calls = [e.function for e in trace.events if e.kind == "call"]
    assert calls == ["Base.run", "Base.run", "Module._wrapped_call_impl"]
    assert "Base.__setattr__ gain [1]: a Parameter → _parameters {+gain}" in story(trace)
    assert "called directly" not in story(trace)


def test_hooks_are_known_by_being_registered():
    program = """
        def both(module, *given): return torch.ones(1) if len(given) == 2 else None
        layer = Scale()
        layer._forward_pre_hooks.append(both)
        layer._forward_hooks.append(both)
        layer(torch.ones(1))
    """
    trace = trace_of_source(program, before=OWN)
    hooks = [(e.hook, e.function, bool(e.replaced)) for e in trace.events if e.kind == "hook"]
    assert hooks == [("forward_pre", "both", False), ("forward", "both", True)]
    assert [e.hooks for e in trace.events if e.kind == "call"] == [2]


def test_a_faulty_filing_is_shown_and_not_explained_as_the_librarys():
    trace = trace_of_source("Scale()(torch.ones(1)).sum().backward()", before=OWN + "FILED = ()")
    assert "gain [1]: a Parameter → __dict__, not registered" in story(trace)
    assert diagnose(trace) == []
    assert "registration" not in coverage(trace)[0]


def test_the_stepper_stops_in_its_setattr(tmp_path):
    (tmp_path / "own.py").write_text(f"import torch\nfrom torch import nn\n{OWN}Scale()", encoding="utf-8")
    done = run_cli("step", "own.py", "--backend", "minitorch", cwd=tmp_path, stdin="s\n" * 8 + "q\n")
    assert re.search(r"yes +if isinstance\(thing, FILED\):\n-> +\d+ +me._parameters", done.stdout), (
        done.stdout
    )
    assert "_parameters {+gain" in done.stdout and "no registries yet" not in done.stdout


def test_the_tree_figure_needs_no_training_flag():
    chart = tree_chart(focus(trace_of_source("layer = Scale()", before=OWN), Focus()))
    assert len(chart.cards) == 1 and chart.notes == []


def test_a_class_without_the_mark_is_no_module():
    trace = trace_of_source("Scale()(torch.ones(1))", before=OWN.replace("@tracer.as_module", ""))
    assert trace.modules == ()


def test_the_mark_changes_nothing_and_keeps_nothing_alive():
    cls = type("Plain", (), {})
    before = dict(vars(cls))
    assert tracer.as_module(cls) is cls and dict(vars(cls)) == before
    del cls, before
    gc.collect()
    assert [reference() for reference in own_modules.MARKED] == [None]


@pytest.mark.parametrize(
    ("given", "message"), [(len, "goes above a class"), (type("Slim", (), {"__slots__": ()}), "__slots__")]
)
def test_what_cannot_be_followed_is_refused(given, message):
    with pytest.raises(tracer.TracerError, match=message):
        tracer.as_module(given)
