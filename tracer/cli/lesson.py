"""`tracer lesson [N] [--lang en|zh]`: the list of lessons, or one of them."""

import sys
from collections.abc import Sequence

from rich.console import Console
from rich.segment import Segments

from tracer.classroom import lessons
from tracer.errors import TracerError
from tracer.ui import terminal
from tracer.ui.options import Parser
from tracer.views.text.lesson import THEME, rendered_lesson

_HOW_TO_READ = {
    "en": "Read one with: python -m tracer lesson 1\nIn Chinese:    python -m tracer lesson --lang zh",
    "zh": "阅读课文：python -m tracer lesson 1 --lang zh",
}


def main(arguments: Sequence[str]) -> int:
    parser = Parser("lesson", "List the lessons of the course, or show one.")
    parser.add_argument("lesson", metavar="N", nargs="?", help="a lesson's number, or its name")
    parser.add_argument("--lang", choices=lessons.LANGUAGES, default="en", help="English or Chinese")
    parser.add_argument("--ascii", action="store_true", help="draw trees and arrows in ASCII")
    options = parser.parse(arguments)
    _check_encoding(options.lang)

    if options.lesson is None:
        for lesson in lessons.lessons(options.lang):
            print(f"{lesson.number:>2}  {lesson.name:<14} {lesson.title}")
        print(f"\n{_HOW_TO_READ[options.lang]}")
    else:
        lesson = lessons.find(options.lesson, options.lang)
        every = (each for language in lessons.LANGUAGES for each in lessons.lessons(language))
        commands = {f"../{each.language}/{each.path.name}": each.command for each in every}
        layout = terminal.layout_for(sys.stdout, options.ascii)
        console = Console(width=layout.width, theme=THEME, force_jupyter=False)
        segments = rendered_lesson(lesson.text, lesson.path.parent, commands, layout, console)
        console.print(Segments(segments), crop=False)
    return 0


def _check_encoding(language: str) -> None:
    try:
        _HOW_TO_READ[language].encode(sys.stdout.encoding or "utf-8")
    except UnicodeEncodeError:
        raise TracerError(
            f"the output's encoding, {sys.stdout.encoding}, has no Chinese. Set the environment variable "
            f"PYTHONIOENCODING to utf-8, or open the files in {lessons.lessons(language)[0].path.parent}."
        ) from None
