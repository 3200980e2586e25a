"""How long `tracer grade` takes for a class in which everyone solves all of their personal workspace.

python benchmarks/grading.py [STUDENTS [JOBS]]      the default is 100 students on 2 cores; the aim is 100 s
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tracer.classroom.checks.predictions import answered
from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.runner.check_runner import CheckRunner, open_runner
from tracer.classroom.runner.processes import Limits

SOLUTIONS = Path(__file__).parents[1] / "tutorials" / "solutions"
ASSIGNMENT = Assignment(secret="benchmark")
OPTIONS = ["--assignment", "homework.toml", "--roster", "gradebook.csv"]


def load() -> str:
    return f"{os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else "unknown"


def tracer(folder: Path, *arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "tracer", *arguments], cwd=folder, check=True)


def solve(workspace: Path, runner: CheckRunner) -> None:
    """The code is the public solutions', and the predictions are what this student's programs do."""
    shutil.copytree(SOLUTIONS, workspace, dirs_exist_ok=True)
    theirs = [e for e in ASSIGNMENT.for_student(runner.exercises, workspace.name) if e.kind == "predict"]
    for result in runner.run({exercise.file: exercise.starter() for exercise in theirs}, theirs):
        items = [item for of_test in result.items.values() for item in of_test]
        answer = answered(result.exercise.starter(), items)
        (workspace / result.exercise.file).write_text(answer, encoding="utf-8")


def hand_in(folder: Path, students: int, jobs: int) -> None:
    """As Canvas downloads it: a zip of zips, and the gradebook."""
    ids = [str(1000 + number) for number in range(students)]
    rows = ["Student,ID,SIS Login ID,Section", *(f"Student {id_},{id_},s{id_},A" for id_ in ids)]
    (folder / "gradebook.csv").write_text("\n".join(rows), encoding="utf-8")
    (folder / "homework.toml").write_text(ASSIGNMENT.to_toml(), encoding="utf-8")
    tracer(folder, "exercises", "init", "handout", *OPTIONS)
    with open_runner(ASSIGNMENT.exercises(), Limits()) as runner, ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda id_: solve(folder / "handout" / id_, runner), ids))
    with zipfile.ZipFile(folder / "submissions.zip", "w") as download:
        for id_ in ids:
            work = shutil.make_archive(str(folder / "work"), "zip", folder / "handout" / id_)
            download.write(work, f"student{id_}_{id_}_7{id_}_work.zip")


def main(students: int = 100, jobs: int = 2) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hand_in(folder, students, jobs)
        load_before, before, started = load(), os.times(), time.perf_counter()
        tracer(folder, "grade", "submissions.zip", "-o", "results", "--jobs", str(jobs), *OPTIONS)
        seconds, after = time.perf_counter() - started, os.times()
        with (folder / "results" / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            full_marks = sum(row["total"] == row["max"] for row in csv.DictReader(file))
    exercises = len(ASSIGNMENT.exercises())
    used = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{students} submissions of {exercises} exercises, {jobs} at once: {seconds:.1f} s")
    print(f"processor time: {used:.1f} s")
    print(f"{os.cpu_count()} cores; load average {load_before} before, {load()} after")
    if full_marks != students:
        sys.exit(f"only {full_marks} of them got full marks")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
