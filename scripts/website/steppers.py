"""Each lesson's stepper page, with a way back to the lesson in each language."""

import tempfile
from pathlib import Path

import tracer
from scripts.course import recordings
from scripts.course.blocks import blocks_of, unfenced
from scripts.course.commands import is_about_pytorch
from scripts.course.desk import ROOT, Desk
from scripts.course.generation import kept_trace_name
from scripts.website import places
from scripts.website.labels import label
from tracer.analysis.focus import Focus
from tracer.classroom.lessons import LANGUAGES, Lesson, find
from tracer.views.page import Home, page


def add_steppers(english: Lesson, site: Path) -> None:
    trace = _trace_of(english)
    for language in LANGUAGES:
        lesson = find(english.name, language)
        file = places.stepper_of(lesson)
        home = Home(
            places.address(f"{places.page_of(lesson)}.html", file), label("Back to the lesson", language)
        )
        (site / file).parent.mkdir(parents=True, exist_ok=True)
        (site / file).write_text(page(trace, Focus(), home), encoding="utf-8")


def _trace_of(lesson: Lesson) -> tracer.Trace:
    blocks = blocks_of(lesson.text)
    [shown] = [block for block in blocks if block.kind == "page"]
    if is_about_pytorch(lesson.text):
        return tracer.load(ROOT / "tutorials" / "figures" / kept_trace_name(shown))
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder))
        for block in blocks:
            if block.kind == "save":
                desk.save(block.subject, unfenced(block.body))
        return tracer.load(recordings.record(shown.subject, desk, "minitorch"))
