"""What the teacher reads after grading: held marks, warnings, and what the class missed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tracer.analysis.labels.formatting import plural
from tracer.classroom.checks.items import Item
from tracer.classroom.grading.grade import Grade, number
from tracer.classroom.grading.reports import check_label, names_of, printable
from tracer.classroom.grading.similarity import Match
from tracer.classroom.runner.results import Result

HOW_TO_SETTLE = (
    "They are blank until you write each one's points into held.csv, and run the same command again."
)
_WRONG_ANSWERS = 15
_ON_MATCHES = """\
These answers are alike once names, comments, layout and the starter's own text are set aside. It is
something to look at, and no verdict: right answers to one task resemble each other. Answers of a few
lines are not compared."""


def summary(
    grades: Sequence[Grade],
    warnings: Sequence[str],
    matches: Sequence[str],
    caveats: Sequence[str],
) -> str:
    sections = {
        "Held marks": [HOW_TO_SETTLE, "", *_bullets(held(grades))] if held(grades) else [],
        "Marks that you set": _bullets(set_by_the_teacher(grades)),
        "Warnings": _bullets(warnings),
        "Exercises, the most missed first": _exercises(grades),
        "The most common wrong answers": _wrong_answers(grades),
        "To look at": _bullets(attention(grades)),
        "Similar answers": [_ON_MATCHES, *caveats, "", *_bullets(matches or ["None was found."])],
    }
    lines = ["# Class summary", "", overview(grades)]
    for title, section in sections.items():
        if section:
            lines += ["", f"## {title}", "", *section]
    return printable("\n".join(lines) + "\n")


def held(grades: Sequence[Grade]) -> list[str]:
    return [
        printable(f"{name}: provisionally {number(g.total)} of {number(g.maximum)}. {' '.join(g.holds)}")
        for name, g in zip(names_of(grades), grades, strict=True)
        if g.is_held
    ]


def set_by_the_teacher(grades: Sequence[Grade]) -> list[str]:
    """The marks that stand in place of the checks'."""
    lines = []
    for name, grade in zip(names_of(grades), grades, strict=True):
        checked = f"The checks give {number(grade.total)} of {number(grade.maximum)}."
        if grade.entered:
            lines.append(f"{name}: the gradebook's {grade.entered} is kept. {checked}")
        elif grade.teachers_mark:
            lines.append(f"{name}: you set {grade.teachers_mark}. {checked}")
    return list(map(printable, lines))


def overview(grades: Sequence[Grade]) -> str:
    totals = [grade.total for grade in grades if not grade.refusal]
    handed_in = sum(not grade.is_missing for grade in grades)
    count = f"Graded {len(totals)} of {plural(handed_in, 'submission')}."
    if not totals:
        return count
    mean, span = number(sum(totals) / len(totals)), f"from {number(min(totals))} to {number(max(totals))}"
    return f"{count} Mean {mean} of {number(grades[0].maximum)} points, {span}."


def most_missed(grades: Sequence[Grade]) -> list[tuple[Result, ...]]:
    """For each exercise, the results of all who could be graded."""
    columns = zip(*(grade.results for grade in grades if not grade.refusal), strict=True)
    return sorted(columns, key=lambda results: sum(result.is_solved for result in results))


def attention(grades: Sequence[Grade]) -> list[str]:
    """What concerns single students, the gravest first."""
    named = list(zip(names_of(grades), grades, strict=True))
    remarks = [f"{name}: {remark}" for name, grade in named for remark in grade.pairing.remarks]
    if missing := [name for name, grade in named if grade.is_missing and not grade.is_held]:
        remarks.append(f"Handed in nothing: {'; '.join(missing)}.")
    if late := [name for name, grade in named if grade.pairing.late]:
        remarks.append(f"Late, with no points taken off: {'; '.join(late)}.")
    remarks += [f"{name}: {note}" for name, grade in named for note in grade.notes]
    return list(map(printable, remarks))


def describe(matches: Sequence[Match]) -> list[str]:
    return [
        f"{'; '.join(match.students)}: like {match.source or 'each other'} in {', '.join(match.exercises)}."
        for match in matches
    ]


def _exercises(grades: Sequence[Grade]) -> list[str]:
    rows = []
    for results in most_missed(grades):
        exercise = results[0].exercise
        mean = sum(result.score for result in results) / len(results)
        failed = Counter(
            t for r in results if r.was_run for t, problem in r.problems.items() if problem is not None
        )
        rows.append(
            [
                exercise.name,
                exercise.lesson or "",
                f"{sum(not result.is_solved for result in results)} of {len(results)}",
                sum(not result.was_run for result in results),
                f"{number(mean)} of {number(exercise.points)}",
                "".join(f"{check_label(test, exercise)} ({count})" for test, count in failed.most_common(1)),
            ]
        )
    return _table(
        ["exercise", "lesson", "missed by", "not attempted", "mean points", "most failed check"], rows
    )


def _wrong_answers(grades: Sequence[Grade]) -> list[str]:
    """A student counts once for each mistake. Answers to somebody else's variant would only be noise."""
    students: Counter[tuple[str, str, str]] = Counter()
    examples: dict[tuple[str, str, str], Item] = {}
    for grade in grades:
        made = {
            (result.exercise.name, item.concept, item.mistake): item
            for result in grade.results
            for item in reversed(result.wrong_answers)
            if not grade.is_on_another_variant
        }
        students.update(made.keys())
        examples = made | examples
    rows = []
    for key, count in students.most_common(_WRONG_ANSWERS):
        (exercise, concept, mistake), item = key, examples[key]
        rows.append([_as_text(concept) or "-", _as_text(mistake), count, exercise, _example(item)])
    return _table(["concept", "wrong answer", "students", "exercise", "for example"], rows)


def _example(item: Item) -> str:
    def code(text: str) -> str:
        return "`" + text[:80].replace("`", "'") + "`"

    if item.key:
        return f"{code(item.where)}: {code(item.predicted)} where the run has {code(item.actual)}"
    return f"{code(item.predicted or item.actual)} in {code(item.name)}"


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"

    lines = list(map(line, rows))
    return [line(heading), "|---" * len(heading) + "|", *lines] if lines else []


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {_as_text(text)}" for text in texts]


def _as_text(text: str) -> str:
    """What a student named or wrote must not become a tag, a link or emphasis in Markdown."""
    return re.sub(r"(\\*)(<(?=\S)|\](?=\()|\*|_(?=_)|(?<=_)_)", r"\1\1\\\2", text)
