"""What the teacher reads after grading: warnings, what the class missed and why, and what needs a look."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence

from tracer.classroom.grading import Grade
from tracer.classroom.reports import check_label, names_of, number, printable
from tracer.classroom.results import Item, Result
from tracer.classroom.similarity import Match

_NAMED = 5
_WRONG_ANSWERS = 15
_ON_MATCHES = """\
These answers are alike once names, comments, layout and the starter's own text are set aside. It is
something to look at, and no verdict: right answers to one task resemble each other. Answers of a few
lines are not compared."""


def summary(
    grades: Sequence[Grade],
    edition: str,
    warnings: Sequence[str],
    matches: Sequence[str],
    caveats: Sequence[str],
) -> str:
    sections = {
        "Warnings": _bullets(warnings),
        "Exercises, the most missed first": _exercises(grades),
        "The most common wrong answers": _wrong_answers(grades),
        "To look at": _bullets(attention(grades)),
        "Similar answers": [_ON_MATCHES, *caveats, "", *_bullets(matches or ["None was found."])],
    }
    lines = ["# Class summary", "", overview(grades), edition]
    for title, section in sections.items():
        if section:
            lines += ["", f"## {title}", "", *section]
    return printable("\n".join(lines) + "\n")


def overview(grades: Sequence[Grade]) -> str:
    totals = [grade.total for grade in grades if not grade.refusal]
    handed_in = sum(not grade.is_missing for grade in grades)
    count = f"Graded {len(totals)} of {handed_in} submission{'s' * (handed_in != 1)}."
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
    remarks = [f"{name}: {remark}" for name, grade in named for remark in grade.seat.remarks]
    remarks += [f"{name}: not graded. {g.refusal}" for name, g in named if g.refusal and not g.is_missing]
    if missing := [name for name, grade in named if grade.is_missing]:
        remarks.append(f"Handed in nothing: {'; '.join(missing)}.")
    if late := [name for name, grade in named if grade.seat.late]:
        remarks.append(f"Late, with no points taken off: {'; '.join(late)}.")
    remarks += [f"{name}: {note}" for name, grade in named for note in grade.notes]
    return list(map(printable, remarks))


def warnings_about(grades: Sequence[Grade]) -> list[str]:
    """Why these may not be the marks that the teacher means."""
    affected: dict[str, list[str]] = {}
    for name, grade in zip(names_of(grades), grades, strict=True):
        for difference in grade.differences:
            affected.setdefault(difference, []).append(name)
        if grade.is_on_another_variant:
            advice = (
                "" if grade.id else " Say who is who with --roster, or for one submission with --student."
            )
            affected.setdefault(f"It was made for another id than it was marked for.{advice}", []).append(
                name
            )
    warnings = [f"The workspace of {some(names)}: {text}" for text, names in affected.items()]
    if not any(grade.differences for grade in grades):
        warnings += _never_handed_in([grade for grade in grades if not grade.refusal])
    for results in most_missed(grades):
        warnings += _faults(results)
    return list(map(printable, warnings))


def describe(matches: Sequence[Match]) -> list[str]:
    return [
        f"{'; '.join(match.students)}: like {match.source or 'each other'} in {', '.join(match.exercises)}."
        for match in matches
    ]


def some(names: Sequence[str]) -> str:
    return "; ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


def _never_handed_in(grades: Sequence[Grade]) -> list[str]:
    """Loose files do not say which options they were handed out with, but a whole class's do show it."""
    if len(grades) < 2:
        return []
    files = {name for grade in grades for name in grade.files}
    names = [result.exercise.name for result in grades[0].results if result.exercise.file not in files]
    advice = "If the class was not given them, grade with the --assignment or --only that it was given."
    return [f"Nobody handed in {some(names)}, which the grade counts. {advice}"] if names else []


def _faults(results: Sequence[Result]) -> list[str]:
    """Of the teacher's own checks, in one exercise."""
    exercise, warnings = results[0].exercise, []
    for test in results[0].problems:
        faults = [result.faults[test] for result in results if test in result.faults]
        doubts = [result.doubts[test] for result in results if test in result.doubts]
        check = f'The check "{check_label(test, exercise)}" of {exercise.name}'
        if faults:
            text = (
                f"has an error of its own, and counted as passed for {len(faults)}. Mend it and grade again."
            )
            warnings.append(f"{check} {text}\n{textwrap.indent(faults[0], '    ')}")
        elif doubts and all(result.problems.get(test, "") is not None for result in results):
            text = f"was passed by nobody, and broke at a line of its own for {len(doubts)}. Is it right?"
            warnings.append(f"{check} {text}\n{textwrap.indent(doubts[0], '    ')}")
    return warnings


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
        example = f"`{item.where}`: {_value(item.predicted)} where the run has {_value(item.actual)}"
        rows.append([concept or "-", mistake, count, exercise, example])
    return _table(["concept", "wrong answer", "students", "exercise", "for example"], rows)


def _value(text: str) -> str:
    return f"`{text[:80]}`" if text else "nothing"


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"

    lines = list(map(line, rows))
    return [line(heading), "|---" * len(heading) + "|", *lines] if lines else []


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {text}" for text in texts]
