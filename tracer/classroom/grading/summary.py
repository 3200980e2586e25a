"""What the teacher reads after grading: warnings, what the class missed and why, and what needs a look."""

from collections import Counter
from collections.abc import Iterable, Sequence

from tracer.analysis.words import plural
from tracer.classroom.checks.items import Item
from tracer.classroom.grading.grader import Grade
from tracer.classroom.grading.reports import check_label, names_of, number, printable
from tracer.classroom.grading.similarity import Match
from tracer.classroom.runner.results import Result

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
    remarks = [f"{name}: {remark}" for name, grade in named for remark in grade.seat.remarks]
    remarks += [f"{name}: not graded. {g.refusal}" for name, g in named if g.refusal and not g.is_missing]
    if missing := [name for name, grade in named if grade.is_missing]:
        remarks.append(f"Handed in nothing: {'; '.join(missing)}.")
    if late := [name for name, grade in named if grade.seat.late]:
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
        rows.append([concept or "-", mistake, count, exercise, _example(item)])
    return _table(["concept", "wrong answer", "students", "exercise", "for example"], rows)


def _example(item: Item) -> str:
    if item.key:
        return f"`{item.where}`: `{item.predicted[:80]}` where the run has `{item.actual[:80]}`"
    return f"`{(item.predicted or item.actual)[:80]}` in `{item.name}`"


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    def line(cells: Sequence[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|").replace("\n", " ") for cell in cells) + " |"

    lines = list(map(line, rows))
    return [line(heading), "|---" * len(heading) + "|", *lines] if lines else []


def _bullets(texts: Iterable[str]) -> list[str]:
    return [f"- {text}" for text in texts]
