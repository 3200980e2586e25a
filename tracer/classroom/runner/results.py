"""How one student did on one exercise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from tracer.classroom.checks.items import Item, tally
from tracer.classroom.exercises.catalogue import Exercise
from tracer.classroom.language import say


@dataclass
class Outcome:
    """Of one test."""

    problem: str | None = None
    items: list[Item] = field(default_factory=list)
    fault: str = ""
    doubt: str = ""
    denial: str = ""  # the error that ended the test, if the confinement raised it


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
    # Points that the machine may have cost, and not the answer.
    was_started: bool = True
    is_out_of_time: bool = False
    # For the teacher: why the outcomes cannot be taken as they stand. It may quote the student's code.
    irregularity: str = ""
    # Even its visible tests ran after a hidden one, which could have left a file for them to show.
    may_quote_hidden: bool = False

    @classmethod
    def of(cls, exercise: Exercise, outcomes: Mapping[str, Outcome], output: str = "") -> Self:
        return cls(
            exercise,
            {test: None if outcome.fault else outcome.problem for test, outcome in outcomes.items()},
            output,
            items={test: outcome.items for test, outcome in outcomes.items() if outcome.items},
            faults={test: outcome.fault for test, outcome in outcomes.items() if outcome.fault},
            doubts={test: outcome.doubt for test, outcome in outcomes.items() if outcome.doubt},
        )

    @property
    def passed(self) -> int:
        return sum(problem is None for problem in self.problems.values())

    @property
    def is_solved(self) -> bool:
        return self.passed == len(self.problems)

    @property
    def score(self) -> float:
        return round(self.exercise.points * sum(map(self._share, self.problems)) / len(self.problems), 2)

    @property
    def wrong_answers(self) -> list[Item]:
        return [item for items in self.items.values() for item in items if item.mistake]

    @property
    def standing(self) -> str:
        right, asked = tally([item for items in self.items.values() for item in items])
        if self.exercise.by_item and self.items.keys() == self.problems.keys():
            return say(f"{right} of {asked} items right", f"{asked} 项中答对 {right} 项")
        tests = len(self.problems)
        return say(f"{self.passed} of {tests} checks pass", f"{tests} 项检查中通过 {self.passed} 项")

    def _share(self, test: str) -> float:
        if self.problems[test] is None:
            return 1
        right, asked = tally(self.items.get(test, ()))
        # With every item right, the test failed for another reason.
        return right / asked if self.exercise.by_item and right < asked else 0
