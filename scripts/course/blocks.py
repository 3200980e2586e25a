"""Finding a lesson's blocks: each runs from `<!-- KIND ARGUMENTS -->` to `<!-- end -->`."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

_SELECTION = ("from", "nth", "to")
OPTIONS = {
    "run": (*_SELECTION, "status", "on", "typed"),
    "source": (*_SELECTION, "name"),
    "save": (),
    "draw": (),
    "page": ("on",),
    "exercises": (),
}
_BLOCK = re.compile(r"^<!-- (?!end )(.+) -->\n((?:(?!<!--).*\n)*)<!-- end -->$", re.MULTILINE)


class LessonError(Exception):
    """Something in a lesson that its author has to mend."""


class Block(NamedTuple):
    header: str
    kind: str
    subject: str  # a command, a file or a lesson's number
    options: Mapping[str, str]
    body: str


def blocks_of(text: str) -> list[Block]:
    if stray := re.search(r"^<!--.*", prose_of(text), re.MULTILINE):
        raise LessonError(f"{stray[0]} is no part of a block that runs from a header to <!-- end -->")
    return [_block(match[1], match[2]) for match in _BLOCK.finditer(text)]


def pieces_of(text: str) -> Iterator[str | Block]:
    """Prose and blocks, in turn."""
    start = 0
    for match in _BLOCK.finditer(text):
        yield text[start : match.start()]
        yield _block(match[1], match[2])
        start = match.end()
    yield text[start:]


def prose_of(text: str) -> str:
    return _BLOCK.sub("", text)


def with_bodies(text: str, bodies: Iterable[str]) -> str:
    remaining = iter(bodies)
    return _BLOCK.sub(lambda match: f"<!-- {match[1]} -->\n{next(remaining)}<!-- end -->", text)


def fenced(language: str, lines: Iterable[str]) -> str:
    return "".join(f"{line.rstrip()}\n" for line in (f"```{language}", *lines, "```"))


def unfenced(body: str) -> str:
    match = re.fullmatch(r"```\w*\n(.*\n)```\n", body, re.DOTALL)
    if match is None:
        raise LessonError("the block must hold one piece of fenced code")
    return match[1]


def _block(header: str, body: str) -> Block:
    try:
        kind, subject, *settings = shlex.split(header)
        options = dict(setting.split("=", 1) for setting in settings)
    except ValueError:
        raise LessonError(f"<!-- {header} --> is not of the form KIND SUBJECT NAME=VALUE ...") from None
    if kind not in OPTIONS:
        raise LessonError(f"<!-- {header} -->: the kinds of block are {', '.join(OPTIONS)}")
    if unknown := options.keys() - OPTIONS[kind]:
        raise LessonError(f"<!-- {header} -->: a {kind} block has no option {min(unknown)}")
    return Block(header, kind, subject, options, body)
