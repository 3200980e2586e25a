"""Windows has no confinement, so `grade` runs nothing unless it is told to."""

import sys

import pytest

from tests.tracer.support import run_cli


@pytest.mark.skipif(sys.platform != "win32", reason="other systems confine")
def test_grade_runs_no_submission(tmp_path):
    (tmp_path / "class" / "ann").mkdir(parents=True)
    (tmp_path / "class" / "ann" / "fix_shapes.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    done = run_cli("grade", "class", "-o", "results", "--only", "fix_shapes", cwd=tmp_path)
    assert done.returncode == 2 and "WSL 2" in done.stderr and "--unconfined" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["class"]
