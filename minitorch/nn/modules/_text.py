"""The layout of a module's printed form."""

from collections.abc import Iterable


def dotted(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def layout(title: str, settings: str, children: Iterable[tuple[str, str]]) -> str:
    """`Title(settings)` on one line if that is all; otherwise an indented line for each entry."""
    entries = [f"({name}): {_indent_after_first_line(text)}" for name, text in children]
    if not entries and "\n" not in settings:
        return f"{title}({settings})"
    lines = settings.split("\n") + entries if settings else entries
    return f"{title}(\n" + "".join(f"  {line}\n" for line in lines) + ")"


def _indent_after_first_line(text: str) -> str:
    first, *rest = text.split("\n")
    return "\n".join([first, *(f"  {line}" if line.strip() else "" for line in rest)])
