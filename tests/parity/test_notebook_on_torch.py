"""The notebook of the lesson about the real PyTorch."""

import nbformat

from scripts.course.notebooks import notebook_of
from tests.notebooks.kernel import executed, text_of
from tracer.classroom.lessons import find


def test_the_lesson_runs_on_pytorch_in_a_kernel(tmp_path):
    notebook = executed(nbformat.reads(notebook_of(find("pytorch")), 4), tmp_path)
    story = text_of(*notebook.cells)
    assert "on PyTorch" in story and "native torch._C._nn.linear" in story and "In[2]:" in story
