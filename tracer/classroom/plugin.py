"""Plain `pytest` in a workspace, whose pytest.ini names this module. No entry point loads it elsewhere."""

from pathlib import Path

import pytest

from tracer.classroom.checking import Checking
from tracer.classroom.processes import Limits
from tracer.classroom.workspace import MARKER, Workspace
from tracer.errors import TracerError


def pytest_configure(config: pytest.Config) -> None:
    if not (config.rootpath / MARKER).exists():
        return
    try:
        workspace = Workspace(config.rootpath)
    except TracerError as error:
        raise pytest.UsageError(str(error)) from None
    config.args = [_checks_for(argument, workspace, config) for argument in config.args]
    config.pluginmanager.register(Checking(workspace.checks, workspace.root, Limits().seconds))


def _checks_for(argument: str, workspace: Workspace, config: pytest.Config) -> str:
    """`pytest NAME.py` means the checks of that exercise."""
    path = Path(config.invocation_params.dir, argument)
    checks = workspace.checks / path.stem
    is_exercise = path.parent.resolve() == workspace.root.resolve() and path.suffix in ("", ".py")
    return str(checks) if is_exercise and checks.is_dir() else argument
