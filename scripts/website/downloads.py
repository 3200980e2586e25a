"""The files that the site offers: the wheel, and the lessons as notebooks."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.course.blocks import LessonError
from scripts.course.desk import ROOT
from scripts.make_notebooks import write_notebooks
from tracer.classroom.lessons import LANGUAGES

_IN_THE_WHEEL = ("minitorch", "tracer", "tutorials", "pyproject.toml", "setup.py", "README.md")


def build_wheel(folder: Path) -> Path:
    """From a copy: in the checkout, setuptools would add what earlier builds left."""
    with tempfile.TemporaryDirectory() as copy:
        for path in (ROOT / name for name in _IN_THE_WHEEL):
            if path.is_dir():
                shutil.copytree(path, Path(copy, path.name), ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(path, copy)
        pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", str(folder), copy]
        done = subprocess.run(pip, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise LessonError(f"pip could not build the wheel:\n{done.stdout}{done.stderr}")
    [wheel] = folder.glob("*.whl")
    return wheel


def add_notebooks(site: Path) -> None:
    folder = site / "notebooks"
    write_notebooks(folder)
    for language in LANGUAGES:
        shutil.make_archive(str(folder / f"notebooks-{language}"), "zip", folder / language)
