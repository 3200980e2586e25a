"""Grades as text: the spreadsheet, each student's feedback, the class summary, JUnit XML and Gradescope."""

import csv
import io
import json
import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from tracer.classroom.examiner import Result
from tracer.classroom.grading import Grade

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_DEVICE_NAMES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def number(points: float) -> str:
    return f"{points:.2f}".rstrip("0").rstrip(".")


def grades_csv(grades: Sequence[Grade]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["student", *(result.exercise.name for result in grades[0].results), "total", "max"])
    for grade in grades:
        points = [*(result.score for result in grade.results), grade.total, grade.maximum]
        is_formula = grade.student.lstrip().startswith(("=", "+", "-", "@"))
        writer.writerow(["'" * is_formula + _printable(grade.student), *map(number, points)])
    return "\ufeff" + text.getvalue()  # without the BOM, Excel does not take the file for UTF-8


def failures(result: Result) -> str:
    """Each problem of an exercise once, under the tests that had it."""
    tests: dict[str, list[str]] = {}
    for test, problem in result.problems.items():
        if problem is not None:
            tests.setdefault(problem, []).append(_test_label(test))
    if not result.was_run:
        return "\n".join(tests)
    blocks = [
        f"Failed: {'; '.join(labels)}\n{textwrap.indent(problem, '  ')}" for problem, labels in tests.items()
    ]
    if result.output:
        blocks.append(f"Your code printed:\n{textwrap.indent(result.output, '  ')}")
    return _printable("\n\n".join([*blocks, result.exercise.advice()]))


def feedback(grade: Grade) -> str:
    blocks = [f"{grade.student}: {number(grade.total)} of {number(grade.maximum)} points"]
    if grade.refusal:
        return _printable(f"{blocks[0]}\n\nThis submission could not be graded. {grade.refusal}\n")
    blocks += [f"Note: {note}" for note in grade.notes]
    width = max(len(result.exercise.name) for result in grade.results)
    blocks.append(
        "\n".join(
            f"{r.exercise.name:{width}}  {_score(r):>12}  {_verdict(r)}".rstrip() for r in grade.results
        )
    )
    for result in grade.results:
        if result.was_run and not result.is_solved:
            blocks += [f"--- {result.exercise.name}: {result.exercise.title}", failures(result)]
    return _printable("\n\n".join(blocks) + "\n")


def feedback_names(grades: Sequence[Grade]) -> list[str]:
    """File names that every system accepts, and tells apart."""
    names: dict[str, str] = {}
    for grade in grades:
        stem = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", grade.student).encode()[:200].decode(errors="ignore")
        stem = f"_{stem}" if _DEVICE_NAMES.fullmatch(stem) else stem
        name, copy = f"{stem}.txt", 1
        while (key := file_key(name)) in names:
            copy += 1
            name = f"{stem} ({copy}).txt"
        names[key] = name
    return list(names.values())


def file_key(name: str) -> str:
    """Equal for names that Windows or macOS takes for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def summary(grades: Sequence[Grade]) -> str:
    graded = [grade for grade in grades if not grade.refusal]
    lines = ["# Class summary", "", overview(grades), ""]
    if graded:
        lines += ["## Exercises, the most missed first", ""]
        lines += [
            "| exercise | lesson | missed by | not attempted | mean points | most failed check |",
            "|---" * 6 + "|",
        ]
    for results in most_missed(grades):
        exercise = results[0].exercise
        failed = Counter(
            t for r in results if r.was_run for t, problem in r.problems.items() if problem is not None
        )
        cells = [
            exercise.name,
            exercise.lesson or "",
            f"{sum(not result.is_solved for result in results)} of {len(results)}",
            sum(not result.was_run for result in results),
            f"{number(sum(result.score for result in results) / len(results))} of {number(exercise.points)}",
            "".join(f"{_test_label(test)} ({count})" for test, count in failed.most_common(1)),
        ]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    if remarks := attention(grades):
        lines += ["", "## To look at", "", *(f"- {remark}" for remark in remarks)]
    return _printable("\n".join(lines) + "\n")


def overview(grades: Sequence[Grade]) -> str:
    totals = [grade.total for grade in grades if not grade.refusal]
    count = f"Graded {len(totals)} of {len(grades)} submission{'s' * (len(grades) != 1)}."
    if not totals:
        return count
    mean, span = number(sum(totals) / len(totals)), f"from {number(min(totals))} to {number(max(totals))}"
    return f"{count} Mean {mean} of {number(grades[0].maximum)} points, {span}."


def most_missed(grades: Sequence[Grade]) -> list[tuple[Result, ...]]:
    """For each exercise, the results of all who could be graded."""
    columns = zip(*(grade.results for grade in grades if not grade.refusal), strict=True)
    return sorted(columns, key=lambda results: sum(result.is_solved for result in results))


def attention(grades: Sequence[Grade]) -> list[str]:
    refused = [f"{grade.student}: not graded. {grade.refusal}" for grade in grades if grade.refusal]
    return [
        *map(_printable, refused),
        *(_printable(f"{g.student}: {note}") for g in grades for note in g.notes),
    ]


def junit_xml(grades: Sequence[Grade]) -> str:
    root = ElementTree.Element("testsuites")
    for grade in grades:
        student = _printable(grade.student)
        suite = ElementTree.SubElement(root, "testsuite", name=student, errors="0", skipped="0")
        for result in grade.results:
            for test, problem in result.problems.items():
                names = {"classname": f"{student}.{result.exercise.name}", "name": _printable(test)}
                case = ElementTree.SubElement(suite, "testcase", names)
                if problem is not None:
                    text = _printable(problem)
                    ElementTree.SubElement(case, "failure", message=text.partition("\n")[0]).text = text
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def gradescope_json(grade: Grade) -> str:
    tests = [
        {
            "name": f"{result.exercise.name}: {result.exercise.title}",
            "score": result.score,
            "max_score": result.exercise.points,
            "status": "passed" if result.is_solved else "failed",
            "output": "" if result.is_solved else failures(result),
        }
        for result in grade.results
    ]
    output = "\n".join([grade.refusal] if grade.refusal else grade.notes)
    return json.dumps({"score": grade.total, "output": output, "tests": tests}, indent=2) + "\n"


def _score(result: Result) -> str:
    return f"{number(result.score)} of {number(result.exercise.points)}"


def _verdict(result: Result) -> str:
    if not result.was_run:
        return failures(result)
    return "" if result.is_solved else f"passed {result.passed} of {len(result.problems)} checks; see below"


def _test_label(test: str) -> str:
    file, _, name = test.partition("::")
    return name.removeprefix("test_").replace("_", " ") + " (hidden)" * file.startswith("hidden")


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("?", text.replace("\r\n", "\n"))
