"""Joining this run's grades with those that the results folder has from earlier runs."""

from collections.abc import Sequence
from dataclasses import replace

from tracer.classroom.grading.grade import Grade, number
from tracer.classroom.grading.record import StudentRecord
from tracer.classroom.names import comparable
from tracer.classroom.submissions.matching import Pairing


def earlier_places(
    pairings: Sequence[Pairing], earlier: Sequence[StudentRecord], *, has_same_ids: bool
) -> list[int | None]:
    """For each pairing, the place of the same student among the earlier ones.

    The id tells. Where one of the two has none, or they are from different rosters, the submission does.
    """
    by_id = {each.grade.id: place for place, each in enumerate(earlier) if each.grade.id and has_same_ids}
    by_source: dict[str, list[int]] = {}
    for place, each in enumerate(earlier):
        by_source.setdefault(_source(each.grade.pairing), []).append(place)
    places = [by_id.get(pairing.student.id) if pairing.student else None for pairing in pairings]
    taken = set(places)
    for index, pairing in enumerate(pairings):
        signs = [_source(pairing), *map(comparable, pairing.student.ids if pairing.student else ())]
        for place in (place for sign in signs for place in by_source.get(sign, ())):
            is_anothers = has_same_ids and pairing.student and earlier[place].grade.id
            if places[index] is None and place not in taken and not is_anothers:
                places[index] = place
                taken.add(place)
    return places


def _source(pairing: Pairing) -> str:
    """A download's id, or else the name of the folder or zip."""
    if pairing.uploads:
        return f"{pairing.uploads[0].system} {pairing.uploads[0].id}"
    name = pairing.submission.name if pairing.submission else pairing.name
    return comparable(name) or name


def keeps_its_grade(earlier: StudentRecord, pairing: Pairing) -> bool:
    """A student whom this download lacks keeps the grade of an earlier one."""
    return pairing.submission is None and not earlier.grade.is_missing


def joined(earlier: StudentRecord | None, grade: Grade) -> StudentRecord:
    if earlier is None:
        return StudentRecord(grade)
    before = earlier.grade
    if keeps_its_grade(earlier, grade.pairing):
        return replace(
            earlier, grade=replace(before, pairing=replace(before.pairing, student=grade.pairing.student))
        )
    is_other_work = before.files != grade.files
    return replace(
        earlier, grade=grade, best_earlier=max(earlier.best_earlier, before.total if is_other_work else 0)
    )


def with_its_history(student: StudentRecord) -> Grade:
    """The grade, held if other files of the student's earned more: a second upload may be only a part."""
    grade = student.grade
    if student.best_earlier <= grade.total:
        return grade
    doubt = f"An earlier run gave {number(student.best_earlier)} for other files of theirs."
    return replace(grade, holds=[*grade.holds, doubt])
