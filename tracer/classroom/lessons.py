"""The course's lessons: Markdown files in tutorials/LANGUAGE/, named NN-name.md."""

from pathlib import Path
from typing import NamedTuple

from tracer.classroom.exercises.catalogue import tutorials_folder
from tracer.classroom.language import LANGUAGES as LANGUAGES
from tracer.errors import TracerError


class Lesson(NamedTuple):
    number: int
    name: str
    language: str
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].removeprefix(f"# {self.number}. ")

    @property
    def command(self) -> str:
        return f"python -m tracer lesson {self.number}" + (
            "" if self.language == "en" else f" --lang {self.language}"
        )


def lessons(language: str = "en") -> list[Lesson]:
    folder = tutorials_folder() / language
    files = sorted(folder.glob("[0-9][0-9]-*.md"))
    if not files:
        raise TracerError(f"there are no lessons in {folder}. Install the package again.")
    return [Lesson(int(file.stem[:2]), file.stem[3:], language, file) for file in files]


def find(wanted: str, language: str = "en") -> Lesson:
    """A lesson by its number or its name."""
    course = lessons(language)
    for lesson in course:
        if wanted.lstrip("0") == str(lesson.number) or wanted in (lesson.name, lesson.path.stem):
            return lesson
    raise TracerError(
        f"there is no lesson {wanted!r}. Choose from 1 to {len(course)}; python -m tracer lesson lists them."
    )
