"""A project's files, from the page onto the worker's own disk, which lives in its memory."""

import base64
from pathlib import Path
from typing import NotRequired, TypedDict

from tracer.errors import TracerError


class File(TypedDict):
    name: str
    text: NotRequired[str]
    base64: NotRequired[str]  # for a checkpoint or other data


def write_files(files: list[File], folder: Path) -> None:
    for file in files:
        path = folder / file["name"]
        if not path.resolve().is_relative_to(folder):
            raise TracerError(f"{file['name']} would lie outside the program's folder. Rename it.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if "text" in file:
            path.write_text(file["text"], encoding="utf-8", errors="replace")
        else:
            path.write_bytes(base64.b64decode(file["base64"]))
