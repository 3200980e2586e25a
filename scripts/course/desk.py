"""A reader's desk: an empty folder in which a lesson's scripts are saved and its commands are run."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scripts.course.blocks import LessonError

ROOT = Path(__file__).parents[2]
_STARTUP = Path(__file__).with_name("startup")
_PDB_PROMPT = "(Pdb) "
_UNSET = ("COLUMNS", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE", "PYTHONWARNINGS")


@dataclass
class Desk:
    folder: Path
    torch_python: Path | None = None
    _done: dict[tuple[str, bool, str], subprocess.CompletedProcess[str]] = field(default_factory=dict)

    def save(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")
        self._done.clear()

    def run(self, command: str, *, torch: bool = False, typed: Sequence[str] = (), status: int = 0) -> str:
        """What the command prints on standard output. A lesson that shows it in pieces runs it once."""
        key = (command, torch or "--backend torch" in command, "".join(f"{line}\n" for line in typed))
        if key not in self._done:
            self._done[key] = self._start(*key)
        done = self._done[key]
        if done.returncode != status:
            raise LessonError(
                f"`{command}` ended with status {done.returncode}, not {status}:\n{done.stdout}{done.stderr}"
            )
        output = re.sub(r"(PyTorch \d+\.\d+\.\d+)\+\w+", r"\1", done.stdout)  # +cpu, +cu130
        return pdb_transcript(output, typed) if " -m pdb " in command else output

    def _start(self, command: str, torch: bool, stdin: str) -> subprocess.CompletedProcess[str]:
        program, *arguments = shlex.split(command)
        if program != "python":
            raise LessonError(f"`{command}` does not start with python")
        python = self.torch_python if torch else Path(sys.executable)
        if python is None or not python.exists():
            raise LessonError(f"`{command}` needs PyTorch: give --torch-python, as `make tutorials` does")
        environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | {
            "PYTHONPATH": os.pathsep.join([str(_STARTUP), str(ROOT)]),
            "PYTHONUTF8": "1",
            "PYTHONIOENCODING": "utf-8",
            "NO_COLOR": "1",
            "OMP_NUM_THREADS": "1",
            "CUDA_VISIBLE_DEVICES": "",  # the lessons show what a laptop shows
        }
        return subprocess.run(
            [python, *arguments],
            cwd=self.folder,
            env=environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )


def pdb_transcript(output: str, typed: Sequence[str]) -> str:
    """The session as a terminal shows it, less folders, line numbers and PyTorch's source lines."""
    opening, *answers = output.split(_PDB_PROMPT)
    if len(answers) < len(typed):
        raise LessonError(f"pdb ended before it had read every command:\n{output}")
    text = opening + "".join(
        f"{_PDB_PROMPT}{command}\n{answer}" for command, answer in zip(typed, answers, strict=False)
    )
    text = re.sub(r"(?m)^-> .*\n", "", text)
    text = re.sub(r"(?m)^> .*[/\\](\w+\.py)\(\d+\)", r"> …/\1(…)", text)
    return re.sub(r"(?m) at .*[/\\](\w+\.py):\d+$", r" at …/\1", text)
