"""A lesson's Markdown for the terminal: code that can be copied, and commands in place of links."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, Paragraph
from rich.segment import Segment
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from tracer.views.rows import Layout

THEME = Theme({"markdown.code": "cyan"})  # without a background, which would suit only a dark terminal
_FENCED = re.compile(r"(^```\w+\n.*?^```$)", re.MULTILINE | re.DOTALL)
# What a line may not be broken inside: a word or one Chinese character, with the punctuation around it.
_UNIT = re.compile(r"[“（]*(?:[一-鿿]|[^\s“（一-鿿，。、：；？！）”]+)?[，。、：；？！）”]*\s*")


def rendered_lesson(
    text: str, folder: PurePath, commands: Mapping[str, str], layout: Layout, console: Console
) -> Iterator[Segment]:
    """`folder` holds the lesson's file. `commands` says how to read the lessons, by "../LANGUAGE/FILE"."""
    # Chinese prose keeps its characters even where trees are drawn in ASCII.
    prose_layout = layout._replace(encoding=console.encoding)
    body, _, footer = text.rpartition("\n---\n")
    parts = _FENCED.split(re.sub(r"(?m)^<!--.*-->\n", "", body))
    parts[::2] = [_without_links(prose, folder) for prose in parts[::2]]
    if console.color_system is None:  # then only its backticks can set code apart from the words around it
        parts[::2] = [re.sub(r"(?<!`)`[^`\n]+`(?!`)", r"`` \g<0> ``", prose) for prose in parts[::2]]
    markdown = "\n".join(prose_layout.clean(line) for line in "".join(parts).splitlines())

    document = _Document(markdown, hyperlinks=False)
    options = console.options.copy()
    options.encoding = "ascii" if layout.ascii else options.encoding  # rich chooses a table's lines by it
    for segment in console.render(document, options):
        yield segment._replace(text=segment.text.replace("•", "*")) if layout.ascii else segment
    for label, link in re.findall(r"\[([^]]+)\]\(([^)]+)\)", footer):
        if command := commands.get(f"../{folder.name}/{link}"):
            yield from Text.assemble("\n", (label, "bold"), "  ", command).render(console, end="\n")


def _without_links(prose: str, folder: PurePath) -> str:
    """A figure becomes its description and its file, on a line that is never broken."""

    def figure(match: re.Match[str]) -> str:
        return f"*{match[1]}:*\n\n```text\n{os.path.normpath(folder / match[2])}\n```"

    prose = re.sub(r"!\[([^]]+)\]\(([^)]+)\)", figure, prose)
    prose = re.sub(r"\[([^]]+)\]\(\.\./\.\./([^)]+)\)", r"\1 (`\2`)", prose)
    return re.sub(r"\[([^]]+)\]\([^)]+\.md\)", r"\1", prose)


def _wrapped(text: Text, width: int) -> Iterator[Text]:
    """rich breaks lines only at spaces, and Chinese has none."""
    breaks, used = [], 0
    for unit in _UNIT.finditer(text.plain):
        if used and used + cell_len(unit[0].rstrip()) > width and unit[0].strip():
            breaks.append(unit.start())
            used = 0
        used += cell_len(unit[0])
    for line in text.divide(breaks):
        line.rstrip()
        yield line


class _Paragraph(Paragraph):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "default"  # "left" pads each line with spaces
        yield from _wrapped(self.text, options.max_width)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Text(self.text.plain, "bold")
        yield Text(("=" if self.tag == "h1" else "-") * min(self.text.cell_len, options.max_width), "dim")


class _Code(CodeBlock):
    """Neither indented, wrapped nor cut, so that a script can be copied from the screen."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = self.text.plain.rstrip("\n")
        if self.lexer_name == "python":
            text = Syntax(code, "python", theme="ansi_dark").highlight(code)
            text.rstrip()
        else:
            text = Text(code)
            text.highlight_regex(r"(?m)^(\$|\(Pdb\)) .*", "bold")
        yield from text.render(console, end="\n")


class _Document(Markdown):
    elements = Markdown.elements | {"paragraph_open": _Paragraph, "heading_open": _Heading, "fence": _Code}
