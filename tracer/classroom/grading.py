"""Grading a class: each submission in a worker of its own, several at once."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass

from tracer.classroom.answers import Answers, find_answers
from tracer.classroom.catalogue import Exercise
from tracer.classroom.examiner import Examiner, Result
from tracer.classroom.submissions import MAX_MEGABYTES, Refused, Submission


@dataclass(frozen=True)
class Grade:
    student: str
    results: Sequence[Result]
    notes: Sequence[str] = ()
    refusal: str = ""  # why none of it could be graded

    @property
    def total(self) -> float:
        return round(sum(result.score for result in self.results), 2)

    @property
    def maximum(self) -> float:
        return round(sum(result.exercise.points for result in self.results), 2)


@dataclass(frozen=True)
class Grader:
    examiner: Examiner
    known_names: Sequence[str]
    archive_megabytes: int = MAX_MEGABYTES

    def grade_all(
        self, submissions: Sequence[Submission], jobs: int, on_done: Callable[[], object]
    ) -> list[Grade]:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(self.grade, submission) for submission in submissions]
                for _ in as_completed(futures):
                    on_done()
            except BaseException:
                self.examiner.cancel()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def grade(self, submission: Submission) -> Grade:
        exercises = self.examiner.exercises
        try:
            answers = find_answers(submission.files(self.archive_megabytes), exercises, self.known_names)
            return Grade(submission.name, self._results(answers), answers.notes)
        except Refused as refusal:
            reason = str(refusal)
        except Exception as error:  # whatever one submission does, the others are graded
            reason = f"The grader failed on it: {type(error).__name__}: {error}"
        return Grade(submission.name, [self.examiner.not_run(e, reason) for e in exercises], refusal=reason)

    def _results(self, answers: Answers) -> list[Result]:
        exercises = self.examiner.exercises
        attempted = [exercise for exercise in exercises if exercise.name not in answers.problems]
        results = {result.exercise.name: result for result in self.examiner.examine(answers.files, attempted)}
        return [results.get(e.name) or self.examiner.not_run(e, answers.problems[e.name]) for e in exercises]


def edition_of(
    submissions: Sequence[Submission],
    editions: Mapping[int, Sequence[Exercise]],
    exercise_of: Callable[[str], str | None],
    megabytes: int,
) -> int:
    """The latest whose own exercises most of the class has files for. One submission never decides."""
    handed_in: list[set[str | None]] = []
    for submission in submissions if len(editions) > 1 else ():
        with suppress(Refused):
            handed_in.append({exercise_of(entry.parts[-1]) for entry in submission.files(megabytes)})
    chosen = min(editions)
    for edition in sorted(editions)[1:]:
        new = {each.name for each in editions[edition]} - {each.name for each in editions[chosen]}
        if sum(not new.isdisjoint(names) for names in handed_in) > max(len(handed_in) / 2, 1):
            chosen = edition
    return chosen
