"""The autograder's zip, unpacked and run as Gradescope does. setup.sh is left out: it downloads."""

import json
import os
import shlex
import subprocess
import sys
import zipfile

import pytest

from tests.classroom.support import run_here, solutions, write

FILES = {
    "homework.toml": 'only = ["fix_shapes", "double"]\nadd = "mine"\nsecret = "sesame"\n'
    "points = { fix_shapes = 5 }",
    "mine/double/starter.py": "def double(x): ...",
    "mine/double/checks.py": "def test_two(student):\n    assert student.double(2) == 4",
    "mine/double/hidden.py": "def test_secret_case(student):\n    assert student.double(777) == 1554",
    "class.csv": "id,name,email,midterm\n1001,Ann Lee,ann@example.edu,61.5\n1002,Bo Li,bo@example.edu,80\n",
}


@pytest.mark.skipif(sys.platform == "win32", reason="Gradescope runs Linux")
def test_the_zip_grades_by_itself(tmp_path):
    write(tmp_path, FILES)
    options = ("--assignment", "homework.toml", "--roster", "class.csv")
    done = run_here("autograder", "-o", "autograder.zip", *options, cwd=tmp_path)
    assert done.returncode == 0 and "6 autograder points" in done.stdout, done.stderr
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "autograder.zip") as archive:
        archive.extractall(root / "source")
        for script in ("setup.sh", "run_autograder"):
            assert (
                archive.read(script).startswith(b"#!") and archive.getinfo(script).external_attr >> 16 & 0o100
            )
        assert b"61.5" not in archive.read("roster.csv")
        assert not [name for name in archive.namelist() if "solution" in name]
    python = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n'
    write(root, {"source/environment/bin/python": python})
    (root / "source/environment/bin/python").chmod(0o755)
    marker = {"version": 2, "made_with": {"student": "1001"}}
    write(root / "submission", solutions("fix_shapes") | {"tracer-workspace.json": json.dumps(marker)})
    write(root / "submission", {"double.py": "def double(x):\n    print(x)\n    return x * x"})
    write(
        root, {"submission_metadata.json": '{"users": [{"email": "Bo@example.edu", "id": 7, "name": "Bo"}]}'}
    )

    subprocess.run(["bash", "source/run_autograder"], cwd=root, env={"PATH": os.environ["PATH"]}, check=True)

    results = json.loads((root / "results/results.json").read_text(encoding="utf-8"))
    assert results["score"] == 5.5
    assert [(test["score"], test["visibility"]) for test in results["tests"]] == [
        (5, "visible"),
        (0.5, "after_published"),
    ]
    assert (
        "made for the id 1001, but its personal exercises were marked as those of 1002" in results["output"]
    )
    assert "The checks that you have pass" in results["output"]
    assert "777" not in results["output"] and "777" in results["tests"][1]["output"]


def test_a_secret_needs_a_roster(tmp_path):
    done = run_here("autograder", "-o", "a.zip", "--assignment", "homework.toml", cwd=write(tmp_path, FILES))
    assert done.returncode == 2 and "Give --roster" in done.stderr
    assert not (tmp_path / "a.zip").exists()
