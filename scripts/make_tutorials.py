"""`make tutorials`: renew every generated block and figure of the lessons, or check that none is stale."""

import argparse
import difflib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scripts.course import links, recordings, rules
from scripts.course.blocks import Block, LessonError, blocks_of, with_bodies
from scripts.course.desk import ROOT, Desk
from scripts.course.generation import generate, in_language, output_name
from tracer.output import write_whole

TRANSLATIONS = ("zh",)


@dataclass(frozen=True)
class Course:
    root: Path
    check: bool = False
    torch_python: Path | None = None

    def renew(self, numbers: Sequence[int] = ()) -> list[str]:
        """The problems found. In a check nothing is written, and what would change is a problem."""
        lessons = sorted(self.root.glob("tutorials/en/*.md"))
        chosen = [lesson for lesson in lessons if not numbers or int(lesson.name[:2]) in numbers]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            problems = [problem for found in pool.map(self._problems_of, chosen) for problem in found]
        if not problems:
            problems += self._leftovers(lessons)
        for file in links.markdown_files(self.root):
            problems += [self._at(file, problem) for problem in links.broken_links(file, self.root)]
        return problems

    def _problems_of(self, english: Path) -> list[str]:
        try:
            return list(self._renew_lesson(english))
        except LessonError as error:
            return [self._at(english, str(error))]

    def _renew_lesson(self, english: Path) -> Iterator[str]:
        files = [english, *(english.parents[1] / language / english.name for language in TRANSLATIONS)]
        if missing := [self._at(file, "is missing") for file in files if not file.exists()]:
            yield from missing
            return
        original = _read(english)
        for file in files:
            if faults := [*rules.faults(_read(file)), *rules.differences(original, _read(file))]:
                yield from (self._at(file, fault) for fault in faults)
                return
        with tempfile.TemporaryDirectory() as folder:
            made = generate(original, Desk(Path(folder), self.torch_python))
        for file in files:
            bodies = in_language(original, made.bodies, file.parent.name)
            yield from self._settle(file, with_bodies(_read(file), bodies))
        for name, text in made.figures.items():
            yield from self._settle(self.root / "tutorials" / "figures" / name, text)

    def _settle(self, file: Path, text: str) -> Iterator[str]:
        old = _read(file) if file.exists() else ""
        if old and file.suffix == ".json" and recordings.story_of(old) == recordings.story_of(text):
            return
        if leaks := list(rules.leaks(text)):
            yield from (self._at(file, leak) for leak in leaks)
        elif self.check:
            compared = slice(-1, None) if file.suffix == ".svg" else slice(None)  # of an SVG, only its stamp
            was, now = old.splitlines()[compared], text.splitlines()[compared]
            if was != now:
                changes = [line[:200] for line in difflib.unified_diff(was, now, lineterm="", n=0)][2:14]
                yield self._at(file, "\n".join(["is stale; run `make tutorials`", *changes]))
        elif old != text:
            write_whole(file, text)
            print(self._at(file, "renewed"))

    def _leftovers(self, lessons: list[Path]) -> Iterator[str]:
        blocks = [block for lesson in lessons for block in blocks_of(_read(lesson))]
        drawn = {Path(output_name(block)).stem for block in blocks if _leaves_a_figure(block)}
        for figure in sorted(self.root.glob("tutorials/figures/*")):
            if figure.stem not in drawn:
                yield self._at(figure, "no lesson draws it; delete it")
        for language in TRANSLATIONS:
            for file in sorted(self.root.glob(f"tutorials/{language}/*.md")):
                if file.name not in {lesson.name for lesson in lessons}:
                    yield self._at(file, "has no English original")

    def _at(self, file: Path, message: str) -> str:
        return f"{file.relative_to(self.root).as_posix()}: {message}"


def _leaves_a_figure(block: Block) -> bool:
    return block.kind == "draw" or (block.kind == "page" and block.options.get("on") == "torch")


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m scripts.make_tutorials", description=__doc__)
    parser.add_argument("lessons", nargs="*", type=int, metavar="N", help="only these lessons")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if anything would change")
    parser.add_argument(
        "--torch-python",
        type=Path,
        default=ROOT / ".venv-torch" / "bin" / "python",
        help="an interpreter that has PyTorch",
    )
    options = parser.parse_args()
    if importlib.util.find_spec("torch"):
        parser.error("run this where PyTorch is not installed, so that scripts default to minitorch")
    problems = Course(ROOT, options.check, options.torch_python.absolute()).renew(options.lessons)
    for problem in problems:
        print(problem, file=sys.stderr)
    if not problems:
        print("The lessons are up to date, and no link is broken.")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
