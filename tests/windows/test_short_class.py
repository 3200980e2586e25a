"""From the handout to the marks, through the command line. Most of what differs on Windows is on that way."""

import csv
import shutil

from tests.tracer.support import ROOT, run_cli

OPTIONS = ["--assignment", "homework.toml", "--roster", "class.csv"]
SOLUTIONS = ROOT / "tutorials" / "solutions"


def test_a_class_with_a_solver_an_endless_loop_and_an_absentee(tmp_path):
    (tmp_path / "homework.toml").write_text(
        'only = ["fix_shapes", "use_buffer"]\npoints = {"fix_shapes" = 1, "use_buffer" = 2}\nsecret = "s"\n'
    )
    (tmp_path / "class.csv").write_text("id,name\n101,王芳\n102,Zoë\n103,Ben\n", encoding="utf-8")
    done = run_cli("exercises", "init", "handout", *OPTIONS, "--lang", "zh", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    solver, looper, absentee = (tmp_path / "handout" / id_ for id_ in ("101", "102", "103"))
    shutil.rmtree(absentee)
    for workspace in (solver, looper):
        for file in ("fix_shapes.py", "use_buffer.py"):
            shutil.copy(SOLUTIONS / file, workspace)
    (looper / "use_buffer.py").write_text("while True: pass\n")

    assert run_cli("exercises", "check", cwd=solver).returncode == 0
    done = run_cli(
        "grade", "handout", "-o", "results", *OPTIONS, "--timeout", 5, "--unconfined", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    with open(tmp_path / "results" / "grades.csv", encoding="utf-8-sig", newline="") as file:
        marks = {row["id"]: (row["student"], float(row["total"])) for row in csv.DictReader(file)}
    assert marks == {"101": ("王芳", 3), "102": ("Zoë", 1), "103": ("Ben", 0)}
