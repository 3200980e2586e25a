"""What the source of a trace says: its literals, its words, and which of its literals are credentials."""

import ast
import contextlib
import itertools
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence

from tracer.trace import Trace
from tracer.trace.redaction import credentials
from tracer.trace.values import string_value

_QUOTED = re.compile(r"""(?=(?<![\w"'])(?:"([^"\\\n]*)"|'([^'\\\n]*)'))""")
_COMMENT = re.compile(r"#.*")
_OPENING = re.compile(r"""^[rbfuRBFU]{0,2}(?:\"{3}|'{3}|["'])""")
_ASSIGNED = re.compile(r"""([\w-]+)["']?\]?\s*(?::\s*\w+\s*)?[:=]\s*[rbf]?(["'])(.+?)\2""")


class Sources:
    """A trace that was loaded has only excerpts, so it knows fewer literals."""

    def __init__(self, trace: Trace) -> None:
        self.literals: set[str | None] = set()  # spelled as the `text` of a value
        self.credentials: set[str] = set()  # each as a value, and as each of its lines spells it
        self._texts: dict[bool, list[str]] = {True: [], False: []}  # the user's, and the others'
        for key, file in trace.files.items():
            whole = trace.unsaved.sources.get(key)
            text = "".join(whole) if whole else "\n".join(file.lines.values())
            self._texts[file.origin == "user"].append(text)
            self.literals.update(string_value(a or b).text for a, b in _QUOTED.findall(text))
            if file.origin in ("user", "library"):
                is_parsed_whole = whole and file.origin == "user"  # a library's file may be very long
                self._read([text] if is_parsed_whole else _blocks(file.lines.items()))

    def words(self, of_libraries_too: bool) -> set[str]:
        return words_in(self._texts[True] + self._texts[False] * of_libraries_too)

    def _read(self, blocks: Iterable[str]) -> None:
        for block in blocks:
            found = [value for comment in _COMMENT.findall(block) for value in _in_text(comment)]
            self.credentials.update(found)
            try:
                with warnings.catch_warnings(action="ignore"):
                    tree = ast.parse(block)
            except (SyntaxError, ValueError, RecursionError):  # a part of a statement
                self.credentials.update(_assigned(block))
                self._read(
                    filter(None, (line.strip().rstrip(",") for line in block.split("\n") if "\n" in block))
                )
                continue
            for node in ast.walk(tree):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    self.literals.add(string_value(node.value).text)
                    self.credentials.update(_in_text(node.value))
            with contextlib.suppress(RecursionError):
                for node in credentials.named_in_code(tree):
                    self.credentials.update(_spellings(node, block))


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", re.sub(r"\\[nt]", " ", text))}


def _blocks(lines: Iterable[tuple[int, str]]) -> Iterator[str]:
    """The runs of consecutive lines."""
    for _, run in itertools.groupby(enumerate(sorted(lines)), lambda pair: pair[1][0] - pair[0]):
        yield textwrap.dedent("\n".join(text for _, (_, text) in run))


def _assigned(text: str) -> Sequence[str]:
    return [value for name, _, value in _ASSIGNED.findall(text) if credentials.is_credential_name(name)]


def _in_text(text: str) -> list[str]:
    """A plain word, as in `# token: the index of a word`, is prose."""
    unquoted = [
        value for value in credentials.named_in_text(text) if not re.fullmatch(r"[a-z]+\W?|[^a-zA-Z]+", value)
    ]
    return [*unquoted, *_assigned(text)]


def _spellings(literal: ast.Constant, source: str) -> Iterator[str]:
    value = literal.value.decode("latin-1") if isinstance(literal.value, bytes) else str(literal.value)
    yield from (value, repr(value)[1:-1], *map(str.strip, value.splitlines()))
    for line in (ast.get_source_segment(source, literal) or "").splitlines():
        # Python joins `"ab" "cd"` into one literal.
        for piece in re.split(r"""["']\s+["']""", _OPENING.sub("", line.strip())):
            yield re.sub(r"""["']+\s*(?:#.*|\\)?$""", "", piece)
