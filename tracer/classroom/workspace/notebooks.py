"""An exercise as a notebook. It carries its checks, so it also works alone, as it must in Colab."""

import base64
import dataclasses
import io
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

from tracer.classroom.exercises.catalogue import Exercise, write_exercise
from tracer.classroom.language import current, say
from tracer.classroom.workspace.origin import NOTEBOOK_KEY, Origin

# The names minitorch and tracer on public indexes are other projects', so nothing is installed by name.
_SETUP = """\
# @title {title}
import glob
import importlib
import subprocess
import sys

try:
    from tracer.classroom.progress import check_in_notebook
except ImportError:
    source = {pip}
    if not source and not glob.glob("minitorch_tracer*.whl") and "google.colab" in sys.modules:
        print({ask})
        from google.colab import files

        files.upload()
    source = source or max(glob.glob("minitorch_tracer*.whl"), default="")
    if not source:
        raise ImportError({missing}) from None
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", source], check=True)
    importlib.invalidate_caches()
    from tracer.classroom.progress import check_in_notebook

CHECKS = "{checks}"


def check(hints=0):
    check_in_notebook(CHECKS, "{language}", hints)"""


def notebook(exercise: Exercise, source: str, origin: Origin) -> str:
    wheel = "minitorch_tracer-*.whl"
    setup = _SETUP.format(
        title=say("Run this cell first", "先运行这个单元格"),
        pip=_literal(origin.pip),
        ask=_literal(say(f"Upload {wheel}, which your teacher has.", f"请上传老师提供的 {wheel}。")),
        missing=_literal(
            say(
                f"Install minitorch-tracer for this kernel, or put {wheel} beside this notebook.",
                f"请为这个内核安装 minitorch-tracer，或把 {wheel} 放在这个笔记本旁边。",
            )
        ),
        checks=_packed(exercise),
        language=current(),
    )
    instructions = say(
        f"Run the first cell once. Answer in the second, and run it: that saves `{exercise.file}`, "
        "in place of what that file held. Then run the check. Save this notebook, and hand it in.",
        f"先运行一次第一个单元格。在第二个单元格里作答并运行，它会保存并覆盖 `{exercise.file}`。"
        "然后运行检查。最后保存这个笔记本并上交。",
    )
    folded: dict[str, object] = {"tags": ["tracer"], "cellView": "form", "jupyter": {"source_hidden": True}}
    cells = [
        _cell("title", "markdown", f"# {exercise.shown_title}\n\n{instructions}", {}),
        _cell("setup", "code", setup, folded),
        _cell("answer", "code", f"%%writefile {exercise.file}\n{source}", {}),
        _cell("check", "code", "check(hints=0)", {"tags": ["tracer"]}),
    ]
    metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
        NOTEBOOK_KEY: dataclasses.asdict(origin),
    }
    document = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def unpack(checks: str, folder: Path) -> None:
    """Lay a notebook's checks out as a folder of exercises."""
    with zipfile.ZipFile(io.BytesIO(base64.b64decode(checks))) as archive:
        archive.extractall(folder)


def _packed(exercise: Exercise) -> str:
    with tempfile.TemporaryDirectory(prefix="tracer-") as name:
        folder = Path(name)
        write_exercise(exercise, folder / "checks" / exercise.name, hidden=False)
        archive = shutil.make_archive(str(folder / "packed"), "zip", folder / "checks")
        return base64.b64encode(Path(archive).read_bytes()).decode()


def _cell(name: str, kind: str, source: str, metadata: dict[str, object]) -> dict[str, object]:
    cell: dict[str, object] = {
        "id": name,
        "cell_type": kind,
        "metadata": metadata,
        "source": source.splitlines(keepends=True),
    }
    return cell | {"execution_count": None, "outputs": []} if kind == "code" else cell


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
