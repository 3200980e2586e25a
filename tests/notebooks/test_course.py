"""The lessons as notebooks. Both languages have the same code, so each lesson is run once."""

import re

import nbformat
import pytest

from scripts.course.blocks import blocks_of
from scripts.course.notebooks import notebook_of
from scripts.make_notebooks import write_notebooks
from tests.notebooks.kernel import executed, quoted_output, shown, text_of
from tracer.classroom.lessons import lessons


def code_of(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def test_the_notebooks_are_valid_alike_and_linked(tmp_path):
    write_notebooks(tmp_path)
    assert len(list(tmp_path.glob("*/*.ipynb"))) == 2 * len(lessons())
    for file in tmp_path.glob("*/*.ipynb"):
        notebook = nbformat.read(file, 4)
        nbformat.validate(notebook)
        assert code_of(notebook) == code_of(nbformat.read(tmp_path / "en" / file.name, 4))
        prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        assert "<!--" not in prose
        for link in re.findall(r"\]\(([^)#]+)", re.sub(r"(?s)```.*?```", "", prose)):
            assert (file.parent / link).is_file()


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_a_lesson_runs_and_gives_what_its_text_says(lesson, tmp_path):
    notebook = executed(nbformat.reads(notebook_of(lesson), 4), tmp_path)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    text = text_of(*cells)
    assert "tracer: " not in text
    for printed in quoted_output(lesson, "run"):
        assert printed in text
    findings = re.compile(r"(?m)^(?:ERROR|WARNING) \S+")
    assert findings.findall(text) == findings.findall("".join(quoted_output(lesson, "check")))
    figures = [cell for cell in cells if shown(cell, "image/svg+xml") or shown(cell, "text/vnd.mermaid")]
    assert len(figures) == sum(block.kind == "draw" for block in blocks_of(lesson.text))
    assert shown(cells[-1], "text/html")[0].startswith("<iframe ")
