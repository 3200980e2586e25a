"""Highlighting a transcript. A row's name is marked, so that it can stay in view on a narrow screen."""

import re
from collections.abc import Iterator

from pygments.lexers.shell import BashSessionLexer
from pygments.token import Generic, _TokenType

MOST_CHARACTERS = 20
# A row starts with a step's number or a tree's branch, or it has columns. What continues one has no name.
_ROW_NAME = re.compile(r"(?![ │]*│ {3})(?= *\d+ |[ │]*[├└]|.*\S {2,}\S)[\d│├└! ]*[^\s(]* ?")


class TranscriptLexer(BashSessionLexer):
    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, _TokenType, str]]:
        for start, kind, line in super().get_tokens_unprocessed(text):  # type: ignore[no-untyped-call]
            found = _ROW_NAME.match(line) if kind is Generic.Output else None
            name = found[0][:MOST_CHARACTERS] if found else ""
            if name:
                yield start, Generic.Output.Name, name
            yield start + len(name), kind, line[len(name) :]
