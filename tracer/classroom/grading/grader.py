"""Grading a class: each submission in a worker of its own, several at once."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace

from tracer.classroom.exercises.assignment import Assignment
from tracer.classroom.exercises.catalogue import VARIANT, Exercise
from tracer.classroom.exercises.variants import holds_another_program
from tracer.classroom.grading import holds
from tracer.classroom.grading.grade import Grade
from tracer.classroom.grading.missing_packages import missing_packages, without_imports
from tracer.classroom.language import say
from tracer.classroom.names import comparable, on_disk, some
from tracer.classroom.runner.check_runner import CheckRunner
from tracer.classroom.runner.results import Result
from tracer.classroom.submissions.answers import Answers, find_answers
from tracer.classroom.submissions.entries import MAX_MEGABYTES, Entry, Refused
from tracer.classroom.submissions.matching import Pairing, words_of
from tracer.classroom.workspace.origin import Origin, read_origin
from tracer.errors import TracerError

_MOST_VERSIONS = 4  # of one file that are run; and of imported modules, whose versions each cost a whole run
_MOST_PACKAGES = 10  # whose imports are left out


@dataclass(frozen=True)
class _Attempt:
    """The results for one choice of a submission's files."""

    results: Sequence[Result]
    notes: Sequence[str]
    holds: Sequence[str]


@dataclass(frozen=True)
class Grader:
    runner: CheckRunner
    assignment: Assignment
    known_names: Sequence[str]
    archive_megabytes: int = MAX_MEGABYTES

    def grade_all(self, pairings: Sequence[Pairing], jobs: int, on_done: Callable[[], object]) -> list[Grade]:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(self.grade, pairing) for pairing in pairings]
                for future in as_completed(futures):
                    future.result()
                    on_done()
            except BaseException:
                self.runner.cancel()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]

    def grade(self, pairing: Pairing) -> Grade:
        try:
            return self._grade(pairing)
        except Refused as refusal:
            reason = str(refusal)
        except TracerError:  # the teacher's own mistake, as in a variant.py, must not become a mark
            raise
        except Exception as error:  # whatever one submission does, the others are graded
            reason = f"The grader failed on it: {type(error).__name__}: {error}"
        results = [self.runner.not_run(exercise, reason) for exercise in self.runner.exercises]
        doubts = (*pairing.doubts, f"Not graded. {reason}") if pairing.submission else pairing.doubts
        return Grade(pairing.name, results, refusal=reason, pairing=pairing, holds=doubts)

    def _grade(self, pairing: Pairing) -> Grade:
        if pairing.submission is None:
            raise Refused(say("Nothing was handed in.", "没有收到提交。"))
        entries = pairing.submission.files(self.archive_megabytes)
        origin = read_origin(entries)
        student = self._whose_variant(pairing, origin)
        exercises = self.assignment.for_student(self.runner.exercises, student)
        answers, attempt = self._best_version(entries, exercises)
        results = attempt.results
        mix_ups = _for_another_id(origin, student) or _on_other_programs(results, answers.files)
        return Grade(
            pairing.name,
            results,
            [*mix_ups, *answers.notes, *attempt.notes],
            pairing=pairing,
            differences=origin.differences(self.assignment, self.runner.exercises) if origin else (),
            is_on_another_variant=bool(mix_ups),
            files=answers.files,
            holds=[
                *holds.on_the_run(results),
                *pairing.doubts,
                *(holds.on_another_variant(results) if mix_ups else ()),
                *holds.on_the_handout(origin, self.assignment, results),
                *holds.on_changed_tasks(entries, answers, results),
                *holds.on_the_files(answers, results),
                *attempt.holds,
            ],
        )

    def _whose_variant(self, pairing: Pairing, origin: Origin | None) -> str | None:
        """With a secret, a submission can choose only among its student's ids: it could be a neighbour's."""
        claimed = origin.student if origin else None
        if not self.assignment.secret and claimed is None:
            return None
        if pairing.student:
            ids = [id_ for member in (pairing.student, *pairing.group) for id_ in member.ids]
        elif self.assignment.secret:
            ids = [*(upload.id for upload in pairing.uploads), pairing.name, *words_of(pairing.name)]
        else:
            return claimed
        return claimed if claimed is not None and comparable(claimed) in map(comparable, ids) else ids[0]

    def _best_version(
        self, entries: Sequence[Entry], exercises: Sequence[Exercise]
    ) -> tuple[Answers, _Attempt]:
        """Where the dates do not tell which version of a file counts, grade each and take the best."""
        first = find_answers(entries, exercises, self.known_names)
        attempt = self._attempt(first, exercises)
        best, doubts, helpers = [], [], 0
        for file, others in first.undecided.items():
            affected = [exercise for exercise in exercises if exercise.file == file] or exercises
            points = {first.paths[file]: _points([r for r in attempt.results if r.exercise in affected])}
            helpers += affected is exercises
            for path in others[: _MOST_VERSIONS - 1] if helpers < _MOST_VERSIONS else ():
                other = find_answers(entries, exercises, self.known_names, [path])
                points[path] = _points(self._attempt(other, affected).results)
            if len(set(points.values())) > 1 or len(points) <= len(others):
                best.append(max(points, key=points.__getitem__))
                doubts.append(holds.on_versions(points, len(others) + 1))
        answers = first
        if not set(best) <= set(first.paths.values()):
            answers = find_answers(entries, exercises, self.known_names, best)
            attempt = self._attempt(answers, exercises)
        return answers, replace(attempt, holds=[*doubts, *attempt.holds])

    def _attempt(self, answers: Answers, exercises: Sequence[Exercise]) -> _Attempt:
        """An exercise that stops at the import of a missing package is run again without that import."""
        problems = answers.problems
        results = {e.name: self.runner.not_run(e, problems[e.name]) for e in exercises if e.name in problems}
        pending, files = [e for e in exercises if e.name not in results], answers.files
        left_out: dict[str, set[str]] = {}  # for each package, the names that its imports bind
        while pending:
            fresh = self.runner.run({on_disk(name): text for name, text in files.items()}, pending)
            results |= {result.exercise.name: result for result in fresh}
            packages = missing_packages(fresh) - left_out.keys() if len(left_out) < _MOST_PACKAGES else set()
            pending = [result.exercise for result in fresh if missing_packages([result]) & packages]
            for package in packages:
                files, left_out[package] = without_imports(files, package)
        ordered = [results[exercise.name] for exercise in exercises]
        notes = []
        if dropped := some(sorted(package for package, names in left_out.items() if names)):
            notes.append(
                say(
                    f"The grader does not have {dropped}, and left out that import.",
                    f"评分程序没有 {dropped}，因此跳过了对它的导入。",
                )
            )
        return _Attempt(ordered, notes, holds.on_missing_packages(ordered, left_out))


def _points(results: Sequence[Result]) -> float:
    return round(sum(result.score for result in results), 2)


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
