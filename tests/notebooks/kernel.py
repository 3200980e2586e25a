"""Running a notebook in a real Jupyter kernel of this Python."""

import os
import re

import nbclient
import nbformat

from scripts.course.blocks import blocks_of, unfenced
from scripts.course.commands import command_of, programs_of
from tests.tracer.support import ROOT


def executed(notebook, folder, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "IPYTHONDIR": str(folder / "ipython")}
    client = nbclient.NotebookClient(notebook, kernel_name="python3", timeout=300, **options)
    return client.execute(cwd=str(folder), env=environment)


def run_cells(sources, folder):
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    return executed(nbformat.v4.new_notebook(cells=cells), folder, allow_errors=True).cells


def text_of(*cells):
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    text = "".join(each.get("text") or each.get("data", {}).get("text/plain", "") + "\n" for each in outputs)
    return re.sub(r"\x1b\[[\d;]*m", "", text)


def shown(cell, media_type):
    return [output.data[media_type] for output in cell.outputs if media_type in output.get("data", {})]


def quoted_output(lesson, verb):
    """What the lesson quotes of such commands on minitorch."""
    programs = programs_of(lesson.text)
    for block in blocks_of(lesson.text):
        command = command_of(block, programs)
        if command and command.verb == verb and not command.needs_torch:
            yield unfenced(block.body).partition("\n")[2]
