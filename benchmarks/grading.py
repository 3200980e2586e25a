"""How long `tracer grade` takes for a class in which everyone answers every exercise.

python benchmarks/grading.py [STUDENTS [JOBS]]      the default is 100 students on 2 cores; the aim is 180 s
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from tracer.classroom.catalogue import built_in

SOLUTIONS = [
    Path(__file__).parents[1] / "tutorials" / "solutions" / each.file for each in built_in(edition=1)
]


def load() -> str:
    return f"{os.getloadavg()[0]:.1f}" if hasattr(os, "getloadavg") else "unknown"


def main(students: int = 100, jobs: int = 2) -> None:
    with tempfile.TemporaryDirectory() as folder:
        submissions, results = Path(folder, "submissions"), Path(folder, "results")
        submissions.mkdir()
        for number in range(students):
            with zipfile.ZipFile(
                submissions / f"student{number:03}.zip", "w", zipfile.ZIP_DEFLATED
            ) as archive:
                for file in SOLUTIONS:
                    archive.writestr(f"work/{file.name}", f"{file.read_text(encoding='utf-8')}# {number}\n")
        load_before, started = load(), time.perf_counter()
        command = [sys.executable, "-m", "tracer", "grade", submissions, "-o", results, "--jobs", str(jobs)]
        subprocess.run(command, check=True)
        seconds, times = time.perf_counter() - started, os.times()
        with (results / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            full_marks = sum(row["total"] == row["max"] for row in csv.DictReader(file))
    print(f"{students} submissions of {len(SOLUTIONS)} exercises, {jobs} at once: {seconds:.1f} s")
    print(f"processor time: {times.children_user + times.children_system:.1f} s")
    print(f"{os.cpu_count()} cores; load average {load_before} before, {load()} after")
    if full_marks != students:
        sys.exit(f"only {full_marks} of them got full marks")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
