"""What a worker is told to do, and the files in which it answers."""

import contextlib
import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from tracer.classroom.runner.processes import Limits

# Shared by a workspace and the grader, so that both find the same tests.
PYTEST_SETTINGS = "[pytest]\npython_files = checks.py hidden.py\naddopts = --import-mode=importlib"


@dataclass(frozen=True)
class Job:
    checks: Path  # a copy of the teacher's exercises
    folder: Path  # temporary, and this submission's alone
    exercises: tuple[str, ...]
    limits: Limits
    fork: bool
    list_only: bool = False

    @property
    def code(self) -> Path:
        return self.folder / "code"

    @property
    def starters(self) -> Path:
        """This student's personal ones, each under the name of its exercise's file."""
        return self.folder / "starters"

    def output(self, exercise: str) -> Path:
        return self.folder / f"{exercise}.output"

    def record(self, exercise: str, fact: dict[str, object]) -> None:
        """Facts are written as they happen, since the process may not live to sum them up."""
        with (self.folder / f"{exercise}.facts").open("a", encoding="ascii") as file:
            file.write(json.dumps(fact) + "\n")

    def facts(self, exercise: str) -> list[dict[str, Any]]:
        facts = []
        with contextlib.suppress(OSError, ValueError):  # none was written, or the last one only in part
            for line in (self.folder / f"{exercise}.facts").read_text(encoding="ascii").splitlines():
                facts.append(json.loads(line))
        return facts

    def to_json(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"checks": str(self.checks), "folder": str(self.folder)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        paths = Path(data["checks"]), Path(data["folder"])
        return cls(
            *paths, tuple(data["exercises"]), Limits(**data["limits"]), data["fork"], data["list_only"]
        )
