"""Submissions and workspaces for the classroom's tests."""

import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import zipfile

from tests.tracer.support import ROOT
from tracer.classroom.grading import mark_tables
from tracer.classroom.grading.record import StudentRecord
from tracer.cli import main

SOLUTIONS = {
    path.stem: path.read_text(encoding="utf-8") for path in (ROOT / "tutorials/solutions").glob("*.py")
}


def solutions(*names):
    return {f"{name}.py": SOLUTIONS[name] for name in names or SOLUTIONS}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


class _GbkName(zipfile.ZipInfo):
    """As Chinese Windows writes it: GBK bytes, and no flag that says so."""

    def _encodeFilenameFlags(self):
        return self.filename.encode("gbk"), self.flag_bits & ~0x800  # not flagged as UTF-8


def write_zip(path, files, *, gbk=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr((_GbkName if gbk else zipfile.ZipInfo)(name), content, zipfile.ZIP_DEFLATED)
    return path


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def rows(folder, file="grades.csv"):
    with (folder / file).open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def edit(file, student, /, **cells):
    """Change a student's cells as Excel does on a German Windows, with semicolons and cp1252."""
    with file.open(encoding="utf-8-sig", newline="") as stream:
        table = [row | cells if student in row.values() else row for row in csv.DictReader(stream)]
    with file.open("w", encoding="cp1252", newline="") as stream:
        writer = csv.DictWriter(stream, {**table[0], **cells}, delimiter=";")
        writer.writeheader()
        writer.writerows(table)


def notebook(*sources, tagged=()):
    cells = [{"cell_type": "code", "metadata": {}, "source": text.splitlines(True)} for text in sources]
    cells += [{"cell_type": "code", "metadata": {"tags": ["tracer"]}, "source": text} for text in tagged]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "Notes"}, *cells], "nbformat": 4})


def grades_csv(grades, **options):
    return mark_tables.grades_csv(
        [mark_tables.StudentRow(StudentRecord(each), each, {}) for each in grades], **options
    )


def run_here(*arguments, cwd=ROOT):
    """As run_cli, without the second that a new Python costs."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(map(str, arguments)))
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def environment():
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return own | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONIOENCODING": "utf-8"}


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment(), capture_output=True, encoding="utf-8", timeout=120
    )
