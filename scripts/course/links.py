"""Finding the links of Markdown files that lead nowhere. Addresses on the web are not fetched."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

_NOT_OURS = ("build", "dist", "site", "node_modules", "venv", "__pycache__")


def markdown_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in _NOT_OURS and not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".md"))


def broken_links(file: Path, root: Path) -> Iterator[str]:
    for link in _links(file):
        address = urlsplit(link)
        if address.scheme or address.netloc:
            continue
        target = (file.parent / unquote(address.path)).resolve() if address.path else file.resolve()
        if not target.exists() or not target.is_relative_to(root.resolve()):
            yield f"the link to {unquote(link)} leads to no file of the repository"
        elif (
            address.fragment and target.suffix == ".md" and unquote(address.fragment) not in _anchors(target)
        ):
            yield f"the link to {unquote(link)} leads to no heading"


def _tokens(file: Path) -> list[Token]:
    return MarkdownIt().enable("table").parse(file.read_text(encoding="utf-8"))


def _links(file: Path) -> Iterator[str]:
    for block in _tokens(file):
        for token in (block, *(block.children or ())):
            if token.type in ("link_open", "image"):
                yield str(token.attrs.get("href", token.attrs.get("src")))
            elif token.type in ("html_block", "html_inline"):
                yield from re.findall(r'\b(?:href|src|srcset)="([^"]+)"', token.content)


def _anchors(file: Path) -> set[str]:
    """The names that git hosts give the headings: a repeated one gains -1, -2 and so on."""
    tokens = _tokens(file)
    titles = [
        "".join(part.content for part in title.children or ())
        for opening, title in zip(tokens, tokens[1:], strict=False)
        if opening.type == "heading_open"
    ]
    counts = Counter(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{n}" if n else slug for slug, count in counts.items() for n in range(count)}
