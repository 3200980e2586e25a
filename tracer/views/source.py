"""Source text as coloured pieces. An excerpt is rarely a whole program, so this forgives any syntax."""

import keyword
import os
import re
from collections.abc import Sequence

from tracer.analysis.labels.formatting import printable
from tracer.views.rows import Line

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<string>[rbfuRBFU]{0,2}(?:\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)
        |"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?))
    |(?P<number>\d[\w.]*)
    |(?P<name>\w+)
    |[^\w\#"']+""",
    re.VERBOSE | re.DOTALL,
)


def dedented(lines: Sequence[str]) -> list[str]:
    texts = [printable(line.expandtabs(4)) for line in lines]
    margin = os.path.commonprefix([" " * (len(t) - len(t.lstrip(" "))) for t in texts if t.strip()])
    return [text[len(margin) :] for text in texts]


def highlighted(lines: Sequence[str]) -> list[Line]:
    """The roles are comment, doc, string, number, keyword, call and ""."""
    text = "\n".join(dedented(lines))
    result: list[Line] = [[]]
    for token in _TOKEN.finditer(text):
        role = token.lastgroup or ""
        if role == "name":
            is_called = text.startswith("(", token.end())
            role = "keyword" if keyword.iskeyword(token[0]) else "call" if is_called else ""
        elif role == "string" and token[0].lstrip("rR").startswith(('"""', "'''")):
            role = "string" if any(part.strip() for part, _ in result[-1]) else "doc"
        for index, part in enumerate(token[0].split("\n")):
            if index:
                result.append([])
            if result[-1] and result[-1][-1][1] == role:
                result[-1][-1] = (result[-1][-1][0] + part, role)
            elif part:
                result[-1].append((part, role))
    return result
