"""How one student did on one exercise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tracer.classroom.catalogue import Exercise


@dataclass(frozen=True)
class Item:
    """One part of a prediction. A value is its repr, and "" where a list has nothing in that place."""

    where: str  # such as REGISTRY['gain']
    predicted: str
    actual: str
    concept: str = ""  # what it asks about, in words that are the same in every variant
    mistake: str = ""  # what the student did, in such words too; "" if it is right or unanswered

    @property
    def is_right(self) -> bool:
        return self.predicted == self.actual


@dataclass(frozen=True)
class Result:
    exercise: Exercise
    problems: Mapping[str, str | None]  # for each expected test: what went wrong, or None
    output: str = ""  # the end of what the code printed
    was_run: bool = True
    items: Mapping[str, Sequence[Item]] = field(default_factory=dict)  # by test
    # By test, for the teacher: errors that are surely the check's own. Such a test counts as passed.
    faults: Mapping[str, str] = field(default_factory=dict)
    # Errors at a check's own line, which what the student's code returned may have caused. Such a test fails.
    doubts: Mapping[str, str] = field(default_factory=dict)

    @property
    def passed(self) -> int:
        return sum(problem is None for problem in self.problems.values())

    @property
    def is_solved(self) -> bool:
        return self.passed == len(self.problems)

    @property
    def score(self) -> float:
        return round(self.exercise.points * self.passed / len(self.problems), 2)

    @property
    def wrong_answers(self) -> list[Item]:
        return [item for items in self.items.values() for item in items if item.mistake]

    @property
    def standing(self) -> str:
        return f"{self.passed} of {len(self.problems)} checks pass"
