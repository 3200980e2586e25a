"""Personal homework, from the assignment's file to the marks."""

import ast
import shutil

import pytest

from tests.classroom.support import SOLUTIONS, rows, run_here, write
from tracer.classroom.checks.predictions import answered
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits

FILES = {
    "homework.toml": 'only = ["predict_registries"]\nsecret = "sesame"\npoints = { predict_registries = 7 }',
    "class.csv": "id,name\n1001,Ann Lee\n1002,Bo Li\n1003,Cy Copy\n",
}
FILE = "predict_registries.py"
OPTIONS = ("--assignment", "homework.toml", "--roster", "class.csv")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Ann is right, Bo takes a buffer for a plain attribute, and Cy hands in Ann's whole workspace."""
    root = write(tmp_path_factory.mktemp("personal"), FILES)
    assert run_here("exercises", "init", "class", *OPTIONS, cwd=root).returncode == 0
    assignment = Assignment.read(root / "homework.toml")
    with open_runner(assignment.exercises(), Limits()) as runner:
        for id_, buffers in [("1001", "'_buffers'"), ("1002", "'__dict__'")]:
            (exercise,) = assignment.for_student(runner.exercises, id_)
            starter = (root / "class" / id_ / exercise.file).read_text(encoding="utf-8")
            (result,) = runner.run({exercise.file: starter}, [exercise])
            added = answered("", [item for items in result.items.values() for item in items])
            write(root / "class" / id_, {exercise.file: starter + added.replace("'_buffers'", buffers, 1)})
    shutil.copytree(root / "class/1001", root / "class/1003", dirs_exist_ok=True)
    return root


@pytest.mark.parametrize("options", [OPTIONS, OPTIONS[:2]])
def test_each_is_marked_on_their_own_variant(root, tmp_path, options):
    done = run_here("grade", "class", "-o", tmp_path, *options, cwd=root)
    ann, bo, cy = (float(row["predict_registries"]) for row in rows(tmp_path).values())
    assert (ann, bo) == (7, 6) and cy <= 2
    assert "made for the id 1001, but its personal exercises were marked as those of 1003" in done.stdout
    assert [row["total"] for row in rows(tmp_path).values()] == ["7", "6", ""]
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert r"register_buffer | '\_\_dict\_\_' instead of '_buffers' | 1 |" in summary


def test_any_of_a_students_ids_is_accepted(root, tmp_path):
    export = "Student,ID,SIS User ID,SIS Login ID\n" + "".join(f"S{n},9{n},100{n},s{n}\n" for n in (1, 2, 3))
    files = {f"class/s{n}_9{n}_5{n}_{FILE}": (root / f"class/100{n}" / FILE).read_bytes() for n in (1, 2, 3)}
    write(tmp_path, files | {"export.csv": export})
    options = ("--roster", "export.csv", "--assignment", root / "homework.toml")
    run_here("grade", "class", "-o", "out", *options, cwd=tmp_path)
    assert [row["total"] for row in rows(tmp_path / "out").values()] == ["7", "6", ""]


def test_a_mix_up_is_mended_by_naming_the_student(root, tmp_path):
    done = run_here("grade", "class/1003", "-o", tmp_path, "--student", "1001", *OPTIONS, cwd=root)
    assert rows(tmp_path)["Ann Lee"]["total"] == "7" and "Warning" not in done.stdout


def test_forgotten_options_are_warned_of(root, tmp_path):
    done = run_here("grade", "class", "-o", tmp_path, "--only", "predict_registries,fix_shapes", cwd=root)
    for words in ("without fix_shapes", "other points for predict_registries", "an assignment's secret"):
        assert words in done.stdout and words in (tmp_path / "summary.md").read_text(encoding="utf-8")


def test_loose_files_show_a_forgotten_option_and_a_broken_check_costs_nothing(tmp_path):
    files = {
        "mine/double/starter.py": "",
        "mine/double/checks.py": "def test_two(student):\n    assert student.double(2) == fuor",
        "class/ann/double.py": "def double(x): return 2 * x",
        "class/bob/double.py": "def double(x): return x + x",
    }
    options = ("--add", "mine", "--only", "double,fix_shapes")
    done = run_here("grade", "class", "-o", "out", *options, cwd=write(tmp_path, files))
    assert "Warning: Nobody handed in fix_shapes" in done.stdout
    assert '"two" of double has an error of its own' in done.stdout and "fuor" in done.stdout
    assert rows(tmp_path / "out")["ann"]["double"] == "1"
    assert "fuor" not in (tmp_path / "out/feedback/ann.txt").read_text(encoding="utf-8")


def test_a_broken_variant_stops_the_grading(root, tmp_path):
    write(tmp_path, {"mine/predict_registries/variant.py": "def program(dice): return 1 / 0"})
    done = run_here("grade", "class", "-o", tmp_path / "out", "--add", tmp_path / "mine", *OPTIONS, cwd=root)
    assert done.returncode == 2 and "variant.py makes no program" in done.stderr
    assert not (tmp_path / "out/grades.csv").exists()


def test_a_single_file_of_another_variant_is_reported(root, tmp_path):
    """Ann's is reformatted and has a print; Bo's is Ann's without its last line; Cy's is the public one."""
    ann = (root / "class/1001" / FILE).read_text(encoding="utf-8")
    shutil.copytree(root / "class/1002", tmp_path / "class/1002")
    files = {
        f"1001/{FILE}": ast.unparse(ast.parse(ann)).replace("'_buffers'", "'?'") + "\nprint(Net())",
        f"1002/{FILE}": ann.replace("# student", "#"),
        f"1003/{FILE}": SOLUTIONS["predict_registries"],
    }
    done = run_here("grade", write(tmp_path / "class", files), "-o", tmp_path / "out", *OPTIONS, cwd=root)
    assert [row["total"] == "" for row in rows(tmp_path / "out").values()] == [False, True, True]
    assert done.stdout.count("The program in predict_registries was made for another id") == 2
    assert "is not the one that was made" in (tmp_path / "out/feedback/Bo Li.txt").read_text(encoding="utf-8")
