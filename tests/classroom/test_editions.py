"""Edition 1 is what release 0.1.0 handed out, and gives the marks that it gave.

That release made tests/fixtures/edition-1.zip: workspace/ is its `exercises init`, and grades.csv its marks
for class/ and for the untouched workspace. "lenient" holds wrong answers that it hardly noticed.
"""

import ast
import shutil
import zipfile

import pytest

from tests.classroom.support import rows, run_here, run_pytest
from tests.tracer.support import ROOT
from tracer.classroom.catalogue import CHECKS, built_in, read_folder, tutorials_folder
from tracer.classroom.sources import read_source


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with zipfile.ZipFile(ROOT / "tests/fixtures/edition-1.zip") as archive:
        archive.extractall(folder)
    return folder


class InEnglish(ast.NodeTransformer):
    def visit_Call(self, node):
        return node.args[0] if getattr(node.func, "id", None) == "say" else self.generic_visit(node)

    def visit_alias(self, node):
        return None if node.name == "say" else node


def essence(exercise):
    checks = ast.unparse(InEnglish().visit(ast.parse(read_source(exercise.parts[CHECKS]))))
    settings = ("name", "title", "kind", "lesson", "order", "points", "show", "own_module")
    return [getattr(exercise, key) for key in settings], sorted(exercise.parts), exercise.starter(), checks


def test_edition_1_has_the_released_starters_checks_and_settings(released):
    handed_out = read_folder(released / "workspace/checks")
    assert len(handed_out) == 34
    assert list(map(essence, built_in(1))) == list(map(essence, handed_out))


def test_edition_1_keeps_a_copy_only_of_what_has_changed():
    latest = {exercise.name: essence(exercise) for exercise in built_in()}
    changed = {exercise.name for exercise in built_in(1) if essence(exercise) != latest[exercise.name]}
    assert {folder.name for folder in (tutorials_folder() / "editions/1").iterdir()} == changed


def test_a_class_gets_the_marks_that_it_got(released, tmp_path):
    shutil.copytree(released / "class", tmp_path / "class")
    shutil.copytree(released / "workspace", tmp_path / "class/untouched")
    done = run_here("grade", "class", "-o", "out", "--timeout", "60", cwd=tmp_path)
    assert "edition 1" in done.stdout, done.stderr
    assert rows(tmp_path / "out") == rows(released)


def test_a_released_workspace_gives_the_points_that_it_gave(released, tmp_path):
    shutil.copytree(released / "workspace", tmp_path, dirs_exist_ok=True)
    shutil.copytree(released / "class/lenient", tmp_path, dirs_exist_ok=True)
    tally = f"14 of 34 solved, {rows(released)['lenient']['total']} of 100 points."
    assert tally in run_here("exercises", "check", cwd=tmp_path).stdout
    assert tally in run_pytest(tmp_path, "-q").stdout
