"""A drawing as SVG. It needs no Graphviz, and has no ids, so a page may hold several."""

from collections.abc import Sequence
from html import escape

from tracer.views.diagrams import text
from tracer.views.diagrams.shapes import LINE, Box, Drawing, Point, Shape, Stroke, Text

FONTS = (
    "Arial, Helvetica, 'Liberation Sans', 'Noto Sans CJK SC', 'PingFang SC', 'Microsoft YaHei', sans-serif"
)


def drawing_svg(layout: Drawing, *, themed: bool = False) -> str:
    """With `themed`, each colour is the CSS variable `--ROLE`, for the roles of `theme.COLOURS`."""
    size = f'width="{layout.width}" height="{layout.height}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {layout.width} {layout.height}" '
        f'role="img" aria-label="{escape(layout.title)}" font-family="{FONTS}" font-size="{text.FONT_SIZE}">',
        f'<rect {size} fill="{_paint("ground", themed)}"/>',
    ]
    for group in layout.groups:
        step = "" if group.step is None else f' data-step="{group.step}"'
        shapes = "".join(_shape(shape, themed) for shape in group.shapes)
        parts.append(f'<g class="{group.kind}"{step}>{shapes}</g>')
    return "\n".join([*parts, "</svg>\n"])


def _paint(role: str, themed: bool) -> str:
    return f"var(--{text.colour_role(role)})" if themed else text.colour(role)


def _number(value: float) -> str:
    return f"{value:.1f}".removesuffix(".0")


def _path(points: Sequence[Point]) -> str:
    return "M" + "L".join(f"{_number(x)} {_number(y)}" for x, y in points)


def _shape(shape: Shape, themed: bool) -> str:
    if isinstance(shape, Box):
        return _box(shape, themed)
    return _stroke(shape, themed) if isinstance(shape, Stroke) else _text(shape, themed)


def _box(box: Box, themed: bool) -> str:
    x, y, width, height = map(_number, (box.x, box.y, box.width, box.height))
    rect = f'<rect x="{x}" y="{y}" width="{width}" height="{height}"' + (' rx="6"' if box.rounded else "")
    rect += ' stroke-dasharray="5 3"' * box.dashed + ' stroke-opacity="0.45"' * box.faint
    paint = _paint(box.role, themed)
    if box.tint is None:
        return f'{rect} fill="none" stroke="{paint}"/>'
    backing = f'{rect} fill="{_paint("ground", themed)}"/>'
    return f'{backing}{rect} fill="{paint}" fill-opacity="{box.tint}" stroke="{paint}"/>'


def _stroke(stroke: Stroke, themed: bool) -> str:
    paint = _paint(stroke.role, themed)
    style = ' stroke-dasharray="5 3"' * stroke.dashed + ' stroke-opacity="0.45"' * stroke.faint
    line = f'<path d="{_path(stroke.points)}" fill="none" stroke="{paint}"{style}/>'
    if stroke.head is None:
        return line
    head = _path([stroke.before_tip(8, -3), stroke.points[-1], stroke.before_tip(8, 3)])
    if stroke.head == "open":
        return f'{line}<path d="{head}" fill="none" stroke="{paint}"/>'
    return f'{line}<path d="{head}z" fill="{paint}"/>'


def _text(shape: Text, themed: bool) -> str:
    spans = "".join(
        f'<tspan fill="{_paint(role, themed)}"'
        + ' font-weight="bold"' * (role in text.BOLD_ROLES)
        + ' font-style="italic"' * (role in text.ITALIC_ROLES)
        + f">{escape(words)}</tspan>"
        for words, role in shape.line
    )
    size = "" if shape.size == text.FONT_SIZE else f' font-size="{shape.size}"'
    # textLength holds the line to its measured room where the viewer has only a wider font.
    return (
        f'<text x="{_number(shape.x)}" y="{_number(shape.y + LINE - 4.5)}"{size} xml:space="preserve" '
        f'textLength="{_number(shape.width)}" lengthAdjust="spacingAndGlyphs">{spans}</text>'
    )
