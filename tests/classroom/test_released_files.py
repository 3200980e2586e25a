"""Edition 1 is what release 0.1.0 handed out, and gives the marks that it gave.

That release made tests/fixtures/edition-1.zip: workspace/ is its `exercises init`, and grades.csv its marks
for class/ and for the untouched workspace. "lenient" holds wrong answers that it hardly noticed.
"""

import shutil
import zipfile

import pytest

from tests.classroom.support import rows, run_here, run_pytest
from tests.tracer.support import ROOT


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(ROOT / "tests/fixtures/edition-1.zip") as archive:
        archive.extractall(folder)
    return folder


def test_a_released_workspace_gives_the_points_that_it_gave(released, tmp_path):
    shutil.copytree(released / "workspace", tmp_path, dirs_exist_ok=True)
    shutil.copytree(released / "class/lenient", tmp_path, dirs_exist_ok=True)
    tally = f"14 of 34 solved, {rows(released)['lenient']['total']} of 100 points."
    assert tally in run_here("exercises", "check", cwd=tmp_path).stdout
    assert tally in run_pytest(tmp_path, "-q").stdout
