"""Gradescope: the autograder's zip, who handed in, and results.json."""

import dataclasses
import importlib.metadata
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import CHECKS, HIDDEN, Exercise, tutorials_folder
from tracer.classroom.grading.grade import Grade, number
from tracer.classroom.grading.gradebook import zipped
from tracer.classroom.grading.reports import as_csv, failures, printable
from tracer.classroom.language import say
from tracer.classroom.runner.processes import GRACE_SECONDS, Limits
from tracer.classroom.runner.results import Result
from tracer.classroom.submissions.roster import Roster, Student

# Gradescope's defaults are 768 MB and 10 minutes, on half a core.
MEGABYTES = 512
_SECONDS_IN_ALL = 500
_MOST_SECONDS = 30
_REQUIREMENTS = ("numpy", "rich", "graphviz", "pytest", "chardet")

_SETUP = """\
#!/usr/bin/env bash
# Gradescope's image has Python 3.10, which is too old. uv finds or fetches the teacher's version.
set -euo pipefail
cd "$(dirname "$0")"
# Submissions run as the user nobody, who must be able to read Python and the libraries.
umask 022
export UV_PYTHON_INSTALL_DIR="$PWD/python"
if ! python3 -m pip --version; then
    apt-get update
    apt-get install -y python3-pip
fi
python3 -m pip install --target tools uv
tools/bin/uv venv --python {python} environment
tools/bin/uv pip install --python environment --compile-bytecode -r requirements.txt
environment/bin/python -m compileall -q library
chmod -R go+rX library
# A mistake in the assignment stops the build here.
PYTHONPATH=library environment/bin/python -m tracer exercises list --assignment assignment.toml
"""
_RUN = """\
#!/usr/bin/env bash
# Gradescope runs this as root, in /autograder.
set -euo pipefail
ls source/assignment.toml >/dev/null  # in any other folder, stop before changing permissions
umask 022
# Submissions run as the user nobody. All but Python and the libraries is closed to that user.
mkdir -p results
chmod go=x . source
find . source -mindepth 1 -maxdepth 1 ! -type l ! -path ./source \\
    ! -path source/python ! -path source/environment ! -path source/library -exec chmod go= {{}} +
export PYTHONPATH="$PWD/source/library" PYTHONUTF8=1
exec source/environment/bin/python -P -m tracer grade submission -o results --gradescope \\
    --assignment source/assignment.toml --memory {megabytes} --timeout {seconds:g}{options}
"""


def seconds_for(exercises: Sequence[Exercise]) -> float:
    """For each, so that endless loops in all of them still leave time to write the results."""
    runs = sum(file in exercise.parts for exercise in exercises for file in (CHECKS, HIDDEN))
    return max(1, min(_MOST_SECONDS, int(_SECONDS_IN_ALL / runs - GRACE_SECONDS)))


def autograder_zip(
    assignment: Assignment, roster: Roster | None, limits: Limits, *, unconfined: bool
) -> bytes:
    """It holds this very installation, so the marks are those that `grade` gives here."""
    inside = dataclasses.replace(assignment, add=assignment.add and Path("exercises"))
    options = " --roster source/roster.csv" * bool(roster) + " --unconfined" * unconfined
    texts = {
        "setup.sh": _SETUP.format(python=f"{sys.version_info.major}.{sys.version_info.minor}"),
        "run_autograder": _RUN.format(megabytes=limits.megabytes, seconds=limits.seconds, options=options),
        "requirements.txt": "".join(
            f"{name}=={importlib.metadata.version(name)}\n" for name in _REQUIREMENTS
        ),
        "assignment.toml": inside.to_toml(),
    }
    if roster:
        texts["roster.csv"] = _without_marks(roster)
    files = {name: text.encode() for name, text in texts.items()}
    tracer = Path(__file__).parents[2]
    folders = {
        "library/tracer": tracer,
        "library/minitorch": tracer.parent / "minitorch",
        "library/tracer/tutorials/exercises": tutorials_folder() / "exercises",
    }
    if assignment.add:
        folders |= {f"exercises/{each.name}": each for each in assignment.add.glob("[!._]*") if each.is_dir()}
    for place, folder in folders.items():
        files |= {f"{place}/{name}": path.read_bytes() for name, path in _files_in(folder)}
    return zipped(files)


def _without_marks(roster: Roster) -> str:
    width = max(len(student.aliases) for student in roster.students)
    rows = [[student.id, student.name, *student.aliases] for student in roster.students]
    return as_csv([["id", "name", *["login"] * width], *rows])


def _files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_litter = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
        if path.is_file() and not is_litter and str(name) != "solution.py":
            yield name.as_posix(), path


def submitter(submission: Path, roster: Roster | None) -> Student | None:
    """Who Gradescope says handed it in, which a student cannot change. Of a group, the first."""
    try:
        metadata = json.loads((submission.resolve().parent / "submission_metadata.json").read_bytes())
        user = {key: str(value) for key, value in metadata["users"][0].items() if value}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    sid, email, name = (user.get(key, "") for key in ("sid", "email", "name"))
    for sign in filter(None, (sid, email, email.partition("@")[0])):
        students = roster.students if roster else ()
        found = [s for s in students if sign.casefold() in map(str.casefold, (s.id, *s.aliases))]
        if len(found) == 1:
            return found[0]
    return Student(sid or email, name or email)


def results_json(grade: Grade) -> str:
    """An exercise with hidden tests shows its points once the grades are published.

    Gradescope has no blank mark, so an exercise with an irregularity earns 0 until the teacher has looked.
    """
    tests: list[dict[str, object]] = []
    output = [grade.refusal] if grade.refusal else [*grade.notes, *grade.differences]
    for result in grade.results:
        has_hidden = HIDDEN in result.exercise.parts or result.may_quote_hidden
        name = f"{result.exercise.name}: {result.exercise.shown_title}"
        feedback = "" if result.is_solved else failures(result)
        tests.append(
            {
                "name": name,
                "score": _score(result),
                "max_score": result.exercise.points,
                "status": "passed" if result.is_solved and not result.irregularity else "failed",
                "output": f"{_on_being_held()}\n\n{feedback}".strip() if result.irregularity else feedback,
                "visibility": "after_published" if has_hidden else "visible",
            }
        )
        if has_hidden and not grade.refusal:
            output.append(f"--- {name}\n{_until_published(result)}")
    if grade.holds:
        reasons = printable("\n".join([*grade.holds, f"The checks gave {number(grade.total)} in all."]))
        tests.insert(0, {"name": "Held: for the teacher", "output": reasons, "visibility": "hidden"})
    total = round(sum(map(_score, grade.results)), 2)
    results = {"score": total, "output": "\n\n".join(output), "tests": tests}
    return json.dumps(results | {"stdout_visibility": "hidden"}, indent=2) + "\n"


def _score(result: Result) -> float:
    return 0 if result.irregularity else result.score


def _on_being_held() -> str:
    return say(
        "This exercise counts 0 until your teacher has looked at it. Your code changed the program that "
        "checks it, ended it early, or reached outside its own folder.",
        "这道题暂记 0 分，等老师查看。你的代码改动了检查程序、提前结束了它，或者访问了自己文件夹以外的东西。",
    )


def _until_published(result: Result) -> str:
    """Only how the visible tests went. They ran in a process that had no hidden test within reach."""
    if not result.was_run:
        return failures(result)
    if result.may_quote_hidden:
        return say("Its result is shown when the grades are published.", "成绩公布后才显示这道题的结果。")
    problems = {test: problem for test, problem in result.problems.items() if not test.startswith(HIDDEN)}
    later = say(
        "It has hidden checks. Its points are shown when the grades are published.",
        "这道题有隐藏检查，成绩公布后才显示得分。",
    )
    if any(problem is not None for problem in problems.values()):
        return f"{failures(Result(result.exercise, problems, result.output))}\n{later}"
    return say("The checks that you have pass. ", "你手里的检查都已通过。") + later if problems else later
