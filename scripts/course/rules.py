"""What must hold of the lessons' text, whatever their commands print."""

import itertools
import re
from collections.abc import Iterator

from scripts.course.blocks import Block, blocks_of, prose_of
from scripts.course.generation import mentioned_commands, output_name
from scripts.course.predictions import are_unanswered

_OF_ONE_MACHINE = re.compile(
    r"(?<![\w./…<-])/(?:home|Users|root|tmp|work|usr|opt|var|private|mnt)/\S*"
    r"|\b[A-Z]:\\\S*|site-packages|\b0x[0-9a-fA-F]{6,}"
)


def leaks(text: str) -> Iterator[str]:
    for leak in sorted(set(_OF_ONE_MACHINE.findall(text))):
        yield f"holds {leak}, a path or an address of one machine"


def faults(text: str) -> Iterator[str]:
    prose, blocks = prose_of(text), blocks_of(text)
    if re.search(r"^\s*```", prose, re.MULTILINE):
        yield "has fenced code outside a block, which nothing would run or renew"
    for block in blocks:
        if block.kind == "save" and not block.body.startswith(f"```python\n# {block.subject}\n"):
            yield f"must tell the reader the script's name, in its first line: # {block.subject}"
    drawn = [f"../figures/{output_name(block)}" for block in blocks if block.kind == "draw"]
    if drawn != re.findall(r"!\[[^]]+\]\(([^)]+)\)", prose):
        yield f"must show the figures that it draws, in order and each with a description: {drawn}"
    if are_unanswered(prose):
        yield "needs a section of answers, with one for each numbered question of its predictions"
    if sum(block.kind == "page" for block in blocks) != 1:
        yield "needs exactly one page block, which gives the site its stepper page"


def differences(original: str, translation: str) -> Iterator[str]:
    pairs = itertools.zip_longest(blocks_of(original), blocks_of(translation))
    for number, (ours, theirs) in enumerate(pairs, 1):
        if _written(ours) != _written(theirs):
            yield f"block {number} differs from the English one: <!-- {(ours or theirs).header} -->"
            break
    commands = (set(mentioned_commands(text.replace(" --lang zh", ""))) for text in (original, translation))
    for command in sorted(set.symmetric_difference(*commands)):
        yield f"only one language mentions `{command}`"


def _written(block: Block | None) -> tuple[str, str] | None:
    """The part of a block that its author writes."""
    return None if block is None else (block.header, block.body if block.kind == "save" else "")
