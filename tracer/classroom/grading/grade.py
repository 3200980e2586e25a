"""One student's result in an assignment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tracer.classroom.runner.results import Result
from tracer.classroom.submissions.matching import Pairing


@dataclass(frozen=True)
class Grade:
    student: str
    results: Sequence[Result]
    notes: Sequence[str] = ()  # for the student, and for the teacher
    refusal: str = ""  # why none of it could be graded
    pairing: Pairing = Pairing(None, None)
    differences: Sequence[str] = ()  # between how it was handed out and how it was graded
    is_on_another_variant: bool = False
    files: Mapping[str, str] = field(default_factory=dict)  # the text that was checked
    holds: Sequence[str] = ()  # for the teacher: why the total may be wrong
    teachers_mark: str = ""  # points, or EX, that the teacher wrote into the results
    entered: str = ""  # a mark in Canvas or Moodle that is not the grader's, on that system's scale

    @property
    def id(self) -> str:
        return self.pairing.student.id if self.pairing.student else ""

    @property
    def is_missing(self) -> bool:
        return self.pairing.student is not None and self.pairing.submission is None

    @property
    def is_held(self) -> bool:
        """Whether the teacher has yet to decide."""
        return bool(self.holds) and not (self.teachers_mark or self.entered)

    @property
    def total(self) -> float:
        """What the checks gave."""
        return round(sum(result.score for result in self.results), 2)

    @property
    def mark(self) -> str:
        """What counts. It is blank while the total is in doubt."""
        return self.teachers_mark or ("" if self.holds else number(self.total))

    @property
    def maximum(self) -> float:
        return round(sum(result.exercise.points for result in self.results), 2)


def number(points: float) -> str:
    return f"{points:.2f}".rstrip("0").rstrip(".")
