"""The exercises' checks, run on PyTorch: they give the verdicts that they give on minitorch."""

import inspect
import runpy
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from tests.classroom.answers import ALSO_RIGHT, WRONG
from tests.classroom.support import SOLUTIONS
from tracer.classroom.exercises.catalogue import built_in

# fix_device needs a GPU.
EXERCISES = {e.name: e for e in built_in() if e.kind != "predict" and e.name != "fix_device"}
# Wrong only because they use the library, which the runner refuses.
REFUSED = ("class Module(nn.Module)", "torch.nn.Module.eval", "nn.Sequential(nn.Identity())")


def loaded(source):
    names = {"__name__": "student"}
    exec(source, names)
    return SimpleNamespace(**names)


def problems(name, load_student):
    exercise, found = EXERCISES[name], []
    fixtures = {"student": load_student, "starter": lambda: loaded(exercise.starter())}
    for title, test in runpy.run_path(str(exercise.parts["checks.py"])).items():
        if title.startswith("test_"):
            torch.manual_seed(0)
            try:
                with torch.enable_grad():
                    test(*(fixtures[wanted]() for wanted in inspect.signature(test).parameters))
            except Exception as error:
                found.append(f"{title}: {error!r}")
    return found


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", EXERCISES)
def test_right_answers_pass_and_wrong_ones_fail(name):
    def problems_with(old="", new=""):
        assert old in SOLUTIONS[name]
        return problems(name, lambda: loaded(SOLUTIONS[name].replace(old, new, 1)))

    for edit in [(), *ALSO_RIGHT.get(name, ())]:
        assert problems_with(*edit) == [], edit
    for old, new in WRONG[name]:
        assert problems_with(old, new) or any(words in new for words in REFUSED), new


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = nn.Linear(2, 16), nn.Linear(16, 2)

    def forward(self, x):
        return self.out(self.hidden(x).tanh())


@pytest.mark.parametrize("name", [name for name in EXERCISES if name.startswith("build")])
def test_the_stages_ask_for_nothing_that_pytorchs_module_does_not_do(name):
    fit = loaded(SOLUTIONS["build_training"]).fit
    library = SimpleNamespace(Module=nn.Module, Dropout=nn.Dropout, Linear=nn.Linear, Net=Net, fit=fit)
    assert problems(name, lambda: library) == []
