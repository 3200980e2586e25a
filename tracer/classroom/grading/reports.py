"""Grades as text: each student's feedback, and JUnit XML."""

import csv
import io
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.grading.grade import Grade
from tracer.classroom.grading.grade import number as number
from tracer.classroom.language import say
from tracer.classroom.names import distinct_file_names
from tracer.classroom.runner.results import Result

_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def as_text(cell: str) -> str:
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return printable(f"'{cell}" if is_formula else cell)


def names_of(grades: Sequence[Grade]) -> list[str]:
    """Two students of one name are told apart by their ids."""
    uses = Counter(grade.student for grade in grades)
    return [f"{g.student} ({g.id})" if uses[g.student] > 1 and g.id else g.student for g in grades]


def failures(result: Result) -> str:
    """Each problem of an exercise once, under the tests that had it."""
    tests: dict[str, list[str]] = {}
    for test, problem in result.problems.items():
        if problem is not None:
            tests.setdefault(problem, []).append(check_label(test, result.exercise))
    if not result.was_run:
        return "\n".join(tests)
    blocks = [
        say("Failed: ", "未通过：") + f"{'; '.join(labels)}\n{textwrap.indent(problem, '  ')}"
        for problem, labels in tests.items()
    ]
    if result.output:
        blocks.append(
            say("Your code printed:\n", "你的代码打印了：\n") + textwrap.indent(result.output, "  ")
        )
    return printable("\n\n".join(filter(None, [*blocks, result.exercise.advice()])))


def feedback(grade: Grade, *, is_for_a_group: bool = False) -> str:
    total, maximum = grade.teachers_mark or number(grade.total), number(grade.maximum)
    blocks = [grade.student + say(f": {total} of {maximum} points", f"：{total} 分，满分 {maximum} 分")]
    if grade.entered or is_for_a_group:
        blocks.append(say("The mark that counts is the one in the gradebook.", "最终成绩以成绩册中的为准。"))
    elif grade.teachers_mark:
        checked = number(grade.total)
        blocks.append(
            say(
                f"Your teacher set this mark. The checks gave {checked}.",
                f"这个分数由老师评定。自动检查给出 {checked} 分。",
            )
        )
    elif grade.holds:
        blocks.append(say("This mark is provisional.", "这是暂定的分数。"))
    if grade.refusal:
        start = "" if grade.is_missing else say("This submission could not be graded. ", "这份提交无法评分。")
        return printable("\n\n".join([*blocks, f"{start}{grade.refusal}\n"]))
    blocks += [say("Note: ", "注意：") + note for note in grade.notes]
    width = max(len(result.exercise.name) for result in grade.results)
    blocks.append(
        "\n".join(
            f"{r.exercise.name:{width}}  {_score(r):>12}  {_verdict(r)}".rstrip() for r in grade.results
        )
    )
    for result in grade.results:
        if result.was_run and not result.is_solved:
            blocks += [f"--- {result.exercise.name}: {result.exercise.shown_title}", failures(result)]
    return printable("\n\n".join(blocks) + "\n")


def feedback_names(grades: Sequence[Grade]) -> list[str]:
    stems = [re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", student) for student in names_of(grades)]
    return distinct_file_names((stem.encode()[:200].decode(errors="ignore") for stem in stems), ".txt")


def junit_xml(grades: Sequence[Grade]) -> str:
    root = ElementTree.Element("testsuites")
    for student, grade in zip(map(printable, names_of(grades)), grades, strict=True):
        suite = ElementTree.SubElement(root, "testsuite", name=student, errors="0", skipped="0")
        for result in grade.results:
            for test, problem in result.problems.items():
                names = {"classname": f"{student}.{result.exercise.name}", "name": printable(test)}
                case = ElementTree.SubElement(suite, "testcase", names)
                if problem is not None:
                    text = printable(problem)
                    ElementTree.SubElement(case, "failure", message=text.partition("\n")[0]).text = text
    for element in (root, *root):
        element.set("tests", str(len(element.findall(".//testcase"))))
        element.set("failures", str(len(element.findall(".//failure"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _score(result: Result) -> str:
    return number(result.score) + say(" of ", " / ") + number(result.exercise.points)


def _verdict(result: Result) -> str:
    if not result.was_run:
        return failures(result)
    return "" if result.is_solved else result.standing + say("; see below", "，详见下文")


def check_label(test: str, exercise: Exercise) -> str:
    file, _, name = test.partition("::")
    function, bracket, parameters = name.partition("[")
    english = function.removeprefix("test_").replace("_", " ")
    label = say(english, exercise.zh.tests.get(function, english)) + bracket + parameters.replace("_", " ")
    return label + say(" (hidden)", "（隐藏）") if file.startswith("hidden") else label


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("?", text.replace("\r\n", "\n"))
