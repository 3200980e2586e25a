"""Numbers in words and in small pictures, for the terminal and the page alike."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tracer.analysis.labels.formatting import number, tensor_label
from tracer.trace import Trace
from tracer.trace.values import Summary
from tracer.views.rows import Line

if TYPE_CHECKING:
    from tracer.analysis.numbers.call_values import CallValue

_BARS = {False: " ▁▂▃▄▅▆▇█", True: " _.,-=+*#"}  # by whether it must be ASCII
MAX_ELEMENTS = 8

Losses = list[tuple[int, float]]  # each with its round


def summary_words(summary: Summary | None) -> str:
    """`-1.2 … 0.9, mean 0.01, std 0.5, 48% zeros`, or the few numbers themselves."""
    if summary is None or summary.min is None or summary.max is None:
        return "not read"
    if summary.std is None:
        return number(summary.min)
    if summary.elements and len(summary.elements) <= MAX_ELEMENTS:
        return f"[{', '.join(map(number, summary.elements))}]"
    span = f"{number(summary.min)} … {number(summary.max)}"
    if summary.nonfinite:
        return f"{summary.nonfinite:,} not finite" + f", {span}" * (summary.min <= summary.max)
    if summary.min == summary.max:
        return f"all {number(summary.min)}"
    zeros = f", {share(summary.zeros)} zeros" if summary.zeros else ""
    return f"{span}, mean {number(summary.mean)}, std {number(summary.std)}{zeros}"


def call_value_words(call_value: CallValue) -> Line:
    form = [(f"{tensor_label(call_value.tensor)} ", "shape")] if call_value.tensor else []
    before = [(summary_words(call_value.before), "quiet"), (" → ", "heading")] if call_value.before else []
    return [*form, *before, (summary_words(call_value.summary), "")]


def share(fraction: float) -> str:
    """A percentage. Only exactly 0 gives 0%, and only exactly 1 gives 100%."""
    percent = 100 * fraction
    if 0 < percent < 1:
        return f"{percent:.1g}%" if percent >= 0.01 else "<0.01%"
    if 99 < percent < 100:
        return f"{percent:.1f}%" if percent < 99.95 else ">99.9%"
    return f"{percent:.0f}%"


def known_losses(trace: Trace) -> tuple[Losses, Losses]:
    """The losses for the curve, and those of evaluations, which may be on quite another scale."""
    evaluations = set(trace.evaluations)
    known = [(round, loss) for round, loss in enumerate(trace.losses, start=1) if loss is not None]
    training = [(round, loss) for round, loss in known if round not in evaluations]
    return (training, [each for each in known if each[0] in evaluations]) if training else (known, [])


def which_loss(trace: Trace) -> str:
    """A remark, if a round has several, as a GAN's has."""
    passes = [e for e in trace.events if e.kind == "backward" and e.function == "Tensor.backward"]
    last_of_round = {trace.round_of(each.step): each for each in passes}
    if len(last_of_round) == len(passes):
        return ""
    sites = {(each.caller_file, each.caller_line) for each in last_of_round.values()}
    return "; of each round's last backward pass" + f", at line {passes[-1].caller_line}" * (len(sites) == 1)


def binned(losses: Losses, width: int) -> Losses:
    """At most `width` means, each with its first round."""
    count = min(width, len(losses))
    parts = [losses[len(losses) * n // count : len(losses) * (n + 1) // count] for n in range(count)]
    return [(part[0][0], sum(loss / len(part) for _, loss in part)) for part in parts]


def heights(values: Sequence[float]) -> list[float | None]:
    """From 0 to 1; None for what is not finite."""
    finite = [value for value in values if math.isfinite(value)] or [0]
    lift = math.log if is_logarithmic(values) else lambda value: value / 2  # so no difference overflows
    low, high = lift(min(finite)), lift(max(finite))

    def height(value: float) -> float:
        return (lift(value) - low) / (high - low) if high > low else 0.5

    return [height(value) if math.isfinite(value) else None for value in values]


def is_logarithmic(values: Sequence[float]) -> bool:
    finite = [value for value in values if math.isfinite(value)]
    return bool(finite) and 0 < 1000 * min(finite) < max(finite)


def bars(values: Sequence[float], lines: int, ascii: bool) -> list[str]:
    """From the top line down. `!` stands for a value that is not finite."""
    eighths = [None if height is None else 1 + round(height * (8 * lines - 1)) for height in heights(values)]
    return [
        "".join("!" if each is None else _BARS[ascii][min(max(each - 8 * line, 0), 8)] for each in eighths)
        for line in reversed(range(lines))
    ]


def loss_words(losses: Losses) -> str:
    (first, start), (last, end) = losses[0], losses[-1]
    return f"{number(start)} in round {first}" + f" → {number(end)} in round {last:,}" * (last > first)
