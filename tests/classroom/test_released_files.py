"""Files that earlier releases handed out.

Release 8bc4325 made tests/fixtures/workspace-v1.zip: workspace/ is its `exercises init`, and grades.csv its
marks for class/. "lenient" holds wrong answers that it hardly noticed. Release c7d3de7 made
workspace-v2.zip: a personal workspace with notebooks from homework.toml, and a hand-in of the playground.
"""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.classroom.support import SOLUTIONS, environment, rows, run_here, run_pytest, snapshot, write
from tests.tracer.support import ROOT
from tracer.classroom.exercises.catalogue import built_in
from tracer.classroom.grading.record import Record


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for version in (1, 2):
        with zipfile.ZipFile(ROOT / f"tests/fixtures/workspace-v{version}.zip") as archive:
            archive.extractall(folder)
    return folder


def test_a_released_workspace_gives_the_points_that_it_gave(released, tmp_path):
    shutil.copytree(released / "workspace", tmp_path, dirs_exist_ok=True)
    shutil.copytree(released / "class/lenient", tmp_path, dirs_exist_ok=True)
    tally = f"14 of 34 solved, {rows(released)['lenient']['total']} of 100 points."
    assert tally in run_here("exercises", "check", cwd=tmp_path).stdout
    assert tally in run_pytest(tmp_path, "-q").stdout


def test_an_answer_to_a_task_that_has_changed_is_held(released, tmp_path):
    for student in ("whole", "untouched"):
        shutil.copytree(released / "workspace", tmp_path / "class" / student)
    for student in ("whole", "loose"):
        shutil.copytree(released / "class/solved", tmp_path / "class" / student, dirs_exist_ok=True)
    write(
        tmp_path,
        {"old.toml": 'edition = 1\nonly = ["fix_eval_mode", "fix_shapes", "predict_modes", "lesson12"]'},
    )
    run_here("grade", "class", "-o", "out", "--assignment", "old.toml", cwd=tmp_path)
    assert [(row["total"], row["max"]) for row in rows(tmp_path / "out").values()] == [
        ("", "6"),
        ("0", "6"),
        ("", "6"),
    ]
    assert all(
        "task of fix_eval_mode has changed" in row["reason"]
        for row in rows(tmp_path / "out", "held.csv").values()
    )


def test_an_exercise_that_was_not_handed_out_holds_the_mark(released, tmp_path):
    said = run_here("grade", released / "workspace", "-o", tmp_path, "--only", "fix_round_order").stdout
    assert "provisionally 0 of 2. The total counts fix_round_order" in said


def test_a_personal_workspace_and_its_notebook(released, tmp_path):
    work = shutil.copytree(released / "1001", tmp_path / "1001")
    write(work, {"use_buffer.py": SOLUTIONS["use_buffer"]})
    before = snapshot(work)
    assert run_here("exercises", "init", ".", cwd=work).returncode == 0 and snapshot(work) == before
    assert "1 of 2 solved, 3 of 5 points." in run_pytest(work, "-q").stdout
    setup = "".join(json.loads((work / "use_buffer.ipynb").read_bytes())["cells"][1]["source"])
    command = [sys.executable, "-c", f"{setup}\ncheck()"]
    assert b"solved, 3 of 3" in subprocess.check_output(command, cwd=work, env=environment())
    done = run_here("grade", work, "-o", tmp_path / "out", "--assignment", released / "homework.toml")
    assert rows(tmp_path / "out")["1001"]["total"] == "3" and "Warning" not in done.stdout


def test_a_hand_in_of_the_playground_has_its_name_and_its_points(released, tmp_path):
    run_here("grade", released / "Ann Lee.zip", "-o", tmp_path)
    assert [(name, row["total"], row["max"]) for name, row in rows(tmp_path).items()] == [
        ("Ann Lee", "8", "112")
    ]


def test_the_record_of_a_results_folder(tmp_path):
    shutil.copy(ROOT / "tests/fixtures/results-v1.json", tmp_path / "record.json")
    grades = [student.grade for student in Record.read(tmp_path, built_in()).students]
    assert [(grade.id, grade.mark) for grade in grades[:3]] == [("31", "8"), ("32", "8"), ("33", "")]
