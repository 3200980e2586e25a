"""Each script in tests/cases prints, on minitorch, what it printed on PyTorch."""

import subprocess
import sys
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parents[1] / "cases").glob("*.py"))


@pytest.mark.parametrize("script", CASES, ids=lambda script: script.stem)
def test_output(script):
    command = [sys.executable, "-X", "utf8", "-m", "minitorch", str(script)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert result.returncode == 0, result.stderr
    assert result.stdout == script.with_suffix(".out").read_text(encoding="utf-8")
