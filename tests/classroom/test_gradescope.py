"""The autograder's zip, unpacked and run as Gradescope does. setup.sh is left out: it downloads."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import numpy
import pytest

from tests.classroom.support import SOLUTIONS, run_here, solutions, write

FILES = {
    "homework.toml": 'only = ["fix_shapes", "double"]\nadd = "mine"\nsecret = "sesame"\n'
    "points = { fix_shapes = 5 }",
    "mine/double/starter.py": "def double(x): ...",
    "mine/double/checks.py": "def test_two(student):\n    assert student.double(2) == 4",
    "mine/double/hidden.py": "def test_secret_case(student):\n    assert student.double(777) == 1554",
    "class.csv": "id,name,email,midterm\n1001,Ann Lee,ann@example.edu,61.5\n1002,Bo Li,bo@example.edu,80\n",
}


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")


def unpack(folder, root, *flags):
    """Make the zip in `folder`, and lay out `root` as Gradescope does /autograder, for the student Bo."""
    options = ("--assignment", "homework.toml", "--roster", "class.csv", *flags)
    done = run_here("autograder", "-o", "autograder.zip", *options, cwd=write(folder, FILES))
    assert done.returncode == 0 and "6 autograder points" in done.stdout, done.stderr
    shutil.unpack_archive(folder / "autograder.zip", root / "source")
    python = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'
    metadata = '{"users": [{"email": "Bo@example.edu", "id": 7, "name": "Bo"}]}'
    write(root, {"source/environment/bin/python": python, "submission_metadata.json": metadata})
    (root / "source/environment/bin/python").chmod(0o755)
    return root


def hand_in(root, files, **variables):
    """What run_autograder prints, and results.json."""
    write(root / "submission", files)
    done = subprocess.run(
        ["bash", "source/run_autograder"],
        cwd=root,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )
    file = root / "results/results.json"
    return done.stdout + done.stderr, json.loads(file.read_bytes()) if file.exists() else None


def remove_landlock(root):
    with (root / "source/library/tracer/classroom/runner/confinement/landlock.py").open("a") as file:
        file.write("def version(): return 0")


@linux_only
def test_the_zip_grades_by_itself(tmp_path):
    root = unpack(tmp_path, tmp_path / "autograder")
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        for script in ("setup.sh", "run_autograder"):
            assert (
                archive.read(script).startswith(b"#!") and archive.getinfo(script).external_attr >> 16 & 0o100
            )
        assert b"61.5" not in archive.read("roster.csv")
        assert not [name for name in archive.namelist() if "solution" in name]
    marker = {"version": 2, "made_with": {"student": "1001"}}
    files = {"tracer-workspace.json": json.dumps(marker)} | solutions("fix_shapes")
    files["double.py"] = "def double(x):\n    print('given', x)\n    return x * x"

    printed, results = hand_in(root, files)

    assert printed.startswith("Confined by Landlock") and results["score"] == 5.5
    assert [(test["score"], test["visibility"]) for test in results["tests"]] == [
        (5, "visible"),
        (0.5, "after_published"),
    ]
    assert (
        "made for the id 1001, but its personal exercises were marked as those of 1002" in results["output"]
    )
    assert "The checks that you have pass" in results["output"]
    published = results["tests"][1]["output"]
    assert "777" not in results["output"] and "777" in published
    assert "given 2" in published and "given 777" not in published


@linux_only
def test_a_patched_exercise_counts_nothing_and_the_teacher_is_told(tmp_path):
    patch = "import _pytest.python; _pytest.python.Function.runtest = lambda self: None\n"
    files = {"fix_shapes.py": patch + SOLUTIONS["fix_shapes"], "double.py": "def double(x): return 2 * x"}
    _, results = hand_in(unpack(tmp_path, tmp_path / "autograder"), files)
    held, patched, honest = results["tests"]
    assert (results["score"], patched["score"], honest["score"]) == (1, 0, 1)
    assert "until your teacher has looked" in patched["output"]
    assert held["visibility"] == "hidden" and "Function.runtest" in held["output"]


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can change the user")
def test_without_landlock_the_user_nobody_cannot_read_the_teachers_files(tmp_path):
    with tempfile.TemporaryDirectory() as name:  # tmp_path is closed to other users
        root = unpack(tmp_path, Path(name))
        remove_landlock(root)
        # As setup.sh does, put Python and numpy where every user may read them.
        python, unused = root / "source/python", shutil.ignore_patterns("test*", "site-packages", "config-*")
        library = Path(sysconfig.get_path("stdlib"))
        shutil.copytree(library, python / "lib" / library.name, ignore=unused)
        for folder in Path(numpy.__file__).parents[1].glob("numpy*"):
            shutil.copytree(folder, root / "source/library" / folder.name, ignore=unused)
        private = ["source/assignment.toml", "source/roster.csv", "source/exercises/double/hidden.py"]
        private += ["submission_metadata.json"]
        thief = (
            "import glob, os\n"
            f"files = [os.path.join({name!r}, file) for file in {private}]\n"
            "files += glob.glob(os.path.abspath('../../..') + '/**/hidden.py', recursive=True)\n"
            "print(os.getuid(), [file for file in files if os.access(file, os.R_OK)])\n"
            f"print(os.access({name!r} + '/results', os.W_OK))\n"
        )
        # The missing package has this exercise run again, after its hidden test has left a note.
        note = root / "source/environment/open to all"
        note.touch()
        note.chmod(0o666)
        double = (
            f"def double(x):\n    print(open({str(note)!r}).read())\n"
            f"    if x > 2:\n        open({str(note)!r}, 'w').write(str(x))\n        import missing_package\n"
            "    return 0"
        )
        files = {"fix_shapes.py": thief, "double.py": double}

        printed, results = hand_in(root, files, PYTHONHOME=str(python))

    assert printed.startswith("Confined by the user nobody and seccomp"), printed
    *_, stolen, published = results["tests"]
    assert "Your code printed:\n  65534 []\n  False" in stolen["output"]
    assert "printed:\n  777" in published["output"] and "777" not in results["output"]


@linux_only
@pytest.mark.parametrize("flags", [(), ("--unconfined",)])
def test_where_nothing_confines_only_the_option_lets_it_grade(tmp_path, flags):
    root = unpack(tmp_path, tmp_path / "autograder", *flags)  # the user nobody cannot reach this library
    remove_landlock(root)
    printed, results = hand_in(root, solutions("fix_shapes"))
    assert results["score"] == 5 if flags else results is None and "cannot be confined here" in printed


def test_a_secret_needs_a_roster(tmp_path):
    done = run_here("autograder", "-o", "a.zip", "--assignment", "homework.toml", cwd=write(tmp_path, FILES))
    assert done.returncode == 2 and "Give --roster" in done.stderr
    assert not (tmp_path / "a.zip").exists()
