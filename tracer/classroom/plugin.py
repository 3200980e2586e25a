"""Plain `pytest` in a workspace, whose pytest.ini names this module. No entry point loads it elsewhere."""

import contextlib
import dataclasses
from pathlib import Path

import pytest

from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.language import speaking
from tracer.classroom.progress import tally
from tracer.classroom.runner.checking import Checking, outcome_of
from tracer.classroom.runner.processes import Limits
from tracer.classroom.runner.results import Outcome, Result
from tracer.classroom.workspace.layout import Workspace
from tracer.classroom.workspace.origin import MARKER
from tracer.errors import TracerError


def pytest_configure(config: pytest.Config) -> None:
    if not (config.rootpath / MARKER).exists():
        return
    try:
        workspace = Workspace(config.rootpath)
    except TracerError as error:
        raise pytest.UsageError(str(error)) from None
    language = contextlib.ExitStack()
    language.enter_context(speaking(workspace.origin.lang))
    config.add_cleanup(language.close)
    config.args = [_checks_for(argument, workspace, config) for argument in config.args]
    config.pluginmanager.register(_Scoring(workspace.checks, workspace.root, Limits().seconds))


class _Scoring(Checking):
    """Ends pytest's report with the points."""

    def __init__(self, checks: Path, code: Path, seconds: float) -> None:
        super().__init__(checks, code, seconds)
        self._collected: dict[str, pytest.Item] = {}
        self._passed: set[str] = set()

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._collected[item.nodeid] = item

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._collected.clear()  # a part of the checks says nothing about the points

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and report.passed:
            self._passed.add(report.nodeid)

    def pytest_terminal_summary(
        self, terminalreporter: "pytest.TerminalReporter", config: pytest.Config
    ) -> None:
        exercises: dict[str, Exercise] = {}
        outcomes: dict[str, dict[str, Outcome]] = {}
        for test, item in self._collected.items():
            if exercise := self.exercise_of(item):
                exercises[exercise.name] = exercise
                outcome = dataclasses.replace(outcome_of(item), problem=None if test in self._passed else "")
                outcomes.setdefault(exercise.name, {})[test] = outcome
        is_partial = config.option.collectonly or config.option.maxfail or any("::" in a for a in config.args)
        if outcomes and not is_partial:
            results = [Result.of(exercises[name], tests) for name, tests in outcomes.items()]
            terminalreporter.write_line(f"\n{tally(results)}")


def _checks_for(argument: str, workspace: Workspace, config: pytest.Config) -> str:
    """`pytest NAME.py` means the checks of that exercise."""
    path = Path(config.invocation_params.dir, argument)
    checks = workspace.checks / path.stem
    is_exercise = path.parent.resolve() == workspace.root.resolve() and path.suffix in ("", ".py")
    return str(checks) if is_exercise and checks.is_dir() else argument
