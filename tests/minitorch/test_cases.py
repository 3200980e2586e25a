"""Each script in tests/cases prints, on minitorch, what it printed on PyTorch."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*.py"))


@pytest.fixture(scope="module")
def environment():
    """Without cached bytecode, compiling minitorch would take most of each run."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@pytest.mark.parametrize("script", CASES, ids=lambda script: script.stem)
def test_output(script, environment):
    command = [sys.executable, "-X", "utf8", "-m", "minitorch", str(script)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, env=environment)
    assert result.returncode == 0, result.stderr
    assert result.stdout == script.with_suffix(".out").read_text(encoding="utf-8")
