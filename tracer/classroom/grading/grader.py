"""Grading a class: each submission in a worker of its own, several at once."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field

from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import VARIANT, Exercise
from tracer.classroom.exercises.variants import holds_another_program
from tracer.classroom.language import say
from tracer.classroom.runner.check_runner import CheckRunner
from tracer.classroom.runner.results import Result
from tracer.classroom.submissions.answers import Answers, find_answers
from tracer.classroom.submissions.entries import MAX_MEGABYTES, Refused
from tracer.classroom.submissions.matching import Seat, comparable, words_of
from tracer.classroom.workspace.origin import Origin, read_origin
from tracer.errors import TracerError


@dataclass(frozen=True)
class Grade:
    student: str
    results: Sequence[Result]
    notes: Sequence[str] = ()  # for the student, and for the teacher
    refusal: str = ""  # why none of it could be graded
    seat: Seat = Seat(None, None)
    differences: Sequence[str] = ()  # between how it was handed out and how it was graded
    is_on_another_variant: bool = False
    files: Mapping[str, str] = field(default_factory=dict)  # the text that was checked

    @property
    def id(self) -> str:
        return self.seat.student.id if self.seat.student else ""

    @property
    def is_missing(self) -> bool:
        return self.seat.student is not None and self.seat.submission is None

    @property
    def total(self) -> float:
        return round(sum(result.score for result in self.results), 2)

    @property
    def maximum(self) -> float:
        return round(sum(result.exercise.points for result in self.results), 2)


@dataclass(frozen=True)
class Grader:
    runner: CheckRunner
    assignment: Assignment
    known_names: Sequence[str]
    archive_megabytes: int = MAX_MEGABYTES

    def grade_all(self, seats: Sequence[Seat], jobs: int, on_done: Callable[[], object]) -> list[Grade]:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(self.grade, seat) for seat in seats]
                for future in as_completed(futures):
                    future.result()
                    on_done()
            except BaseException:
                self.runner.cancel()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def grade(self, seat: Seat) -> Grade:
        try:
            return self._grade(seat)
        except Refused as refusal:
            reason = str(refusal)
        except TracerError:  # the teacher's own mistake, as in a variant.py, must not become a mark
            raise
        except Exception as error:  # whatever one submission does, the others are graded
            reason = f"The grader failed on it: {type(error).__name__}: {error}"
        results = [self.runner.not_run(exercise, reason) for exercise in self.runner.exercises]
        return Grade(seat.name, results, refusal=reason, seat=seat)

    def _grade(self, seat: Seat) -> Grade:
        if seat.submission is None:
            raise Refused(say("Nothing was handed in.", "没有收到提交。"))
        entries = seat.submission.files(self.archive_megabytes)
        origin = read_origin(entries)
        student = self._whose_variant(seat, origin)
        exercises = self.assignment.for_student(self.runner.exercises, student)
        answers = find_answers(entries, exercises, self.known_names)
        results = self._results(answers, exercises)
        notes = _for_another_id(origin, student) or _on_other_programs(results, answers.files)
        return Grade(
            seat.name,
            results,
            [*notes, *answers.notes],
            seat=seat,
            differences=origin.differences(self.assignment, self.runner.exercises) if origin else (),
            is_on_another_variant=bool(notes),
            files=answers.files,
        )

    def _whose_variant(self, seat: Seat, origin: Origin | None) -> str | None:
        """With a secret, a submission cannot choose: it could be a neighbour's, whole."""
        claimed = origin.student if origin else None
        if not self.assignment.secret and claimed is None:
            return None
        if seat.student:
            return seat.student.id
        ids = [upload.id for upload in seat.uploads]
        names = {comparable(name) for name in (seat.name, *ids)} | words_of(seat.name)
        if claimed is not None and (comparable(claimed) in names or not self.assignment.secret):
            return claimed
        return ids[0] if ids else seat.name

    def _results(self, answers: Answers, exercises: Sequence[Exercise]) -> list[Result]:
        attempted = [exercise for exercise in exercises if exercise.name not in answers.problems]
        results = {result.exercise.name: result for result in self.runner.run(answers.files, attempted)}
        return [results.get(e.name) or self.runner.not_run(e, answers.problems[e.name]) for e in exercises]


def _for_another_id(origin: Origin | None, student: str | None) -> list[str]:
    if origin is None or origin.student is None or student is None or origin.is_for(student):
        return []
    return [
        say(
            f"This workspace was made for the id {origin.student}, "
            f"but its personal exercises were marked as those of {student}.",
            f"这个练习目录是为编号 {origin.student} 生成的，但个人题目是按编号 {student} 的题目评分的。",
        )
    ]


def _on_other_programs(results: Sequence[Result], files: Mapping[str, str]) -> list[str]:
    """A single file may be a neighbour's or everybody's version, whatever its workspace says."""
    missed = [result.exercise for result in results if result.was_run and not result.is_solved]
    others = ", ".join(
        exercise.file
        for exercise in missed
        if VARIANT in exercise.parts and holds_another_program(files[exercise.file], exercise.starter())
    )
    if not others:
        return []
    return [
        say(
            f"The program in {others} is not the one that was made for this student. "
            "The answers were marked on that one.",
            f"{others} 里的程序不是为这位学生生成的那一份，而答案是按那一份评分的。",
        )
    ]
