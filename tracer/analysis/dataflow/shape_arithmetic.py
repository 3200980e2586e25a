"""Why a result has its shape. A formula is given only if it yields the shape that was recorded."""

import math
import re
from collections.abc import Callable

from tracer.analysis.events import argument, given, short_name, whole_number
from tracer.analysis.labels.formatting import shape_label
from tracer.analysis.ops import ShapeRule, op_facts
from tracer.trace.events import Event
from tracer.trace.values import GroupValue, PlainValue, Shape, Value, leaves, tensors_in

Explainer = Callable[[Event, list[Shape], Shape], list[str]]


def shape_arithmetic(op: Event) -> list[str]:
    """For a function or a tensor op: `14 → 10: (14 + 2·0 − 5) / 1 + 1`."""
    operands, results = [t.shape for t in given(op) if t.shape is not None], tensors_in(op.result)
    if not operands or not results or results[0].shape is None:
        return []
    explain = _EXPLAINERS.get(op_facts(op).shape, _any_op)
    return list(dict.fromkeys(explain(op, operands, results[0].shape)))


def _window(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    name = short_name(op)
    count, is_conv = int(re.findall(r"\d", name)[0]), "conv" in name
    if min(len(operands[0]), len(result), *[len(weight) for weight in operands[1:2]]) <= count:
        return []
    kernels = operands[1][-count:] if is_conv and operands[1:] else _sizes(op, "kernel_size", count, 0)
    strides = _sizes(op, "stride", count, 1 if is_conv else 0)
    settings = (
        _sizes(op, key, count, usual)
        for key, usual in (("padding", 0), ("dilation", 1), ("output_padding", 0))
    )
    rounds_up = argument(op, "ceil_mode") == PlainValue("bool", "True")
    lines, legend = [], "(size + 2·padding − kernel) / stride + 1"
    for size, new, kernel, stride, padding, dilation, extra in zip(
        operands[0][-count:], result[-count:], kernels, strides, *settings, strict=True
    ):
        stride, reach = stride or kernel, dilation * (kernel - 1) + 1
        spelled = str(kernel) if dilation == 1 else f"({dilation}·({kernel} − 1) + 1)"
        if not stride:
            return []
        if "transpose" in name:
            outcome = (size - 1) * stride - 2 * padding + reach + extra
            words = f"({size} − 1)·{stride} − 2·{padding} + {spelled}" + f" + {extra}" * bool(extra)
            legend = "(size − 1)·stride − 2·padding + kernel" + " + output_padding" * bool(extra)
        else:
            steps, rest = divmod(size + 2 * padding - reach, stride)
            outcome = steps + 1 + (rounds_up and rest > 0)
            words = f"({size} + 2·{padding} − {spelled}) / {stride} + 1"
            words += f", rounded {'up' if rounds_up else 'down'}" * bool(rest)
        if outcome != new:
            is_same = argument(op, "padding") == PlainValue("str", "'same'") or (is_conv and size == new)
            return [f"{size} → {new}: it is padded to keep its size"] * is_same
        lines.append(f"{size} → {new}: {words}")
    lines.append(f"that is {legend}")
    if is_conv and operands[1:]:
        channels = f"{operands[0][-count - 1]} → {result[-count - 1]} channels"
        lines.append(f"{channels}, by the weight {shape_label(operands[1])}")
    return lines


def _sizes(op: Event, name: str, count: int, usual: int) -> Shape:
    value: Value | None = argument(op, name)
    numbers = [number for leaf in leaves(value) if (number := whole_number(leaf)) is not None]
    return tuple(numbers if len(numbers) == count else numbers[:1] * count or [usual] * count)


def _linear(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    if len(operands) < 2 or not operands[0] or operands[1] != (*result[-1:], operands[0][-1]):
        return []
    return [
        f"{operands[0][-1]} → {result[-1]}: the last size changes, by the weight {shape_label(operands[1])}"
    ]


def _embedding(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    tables = [
        shape for shape in operands if len(shape) == 2 and shape[1:] == result[-1:] and shape != result[:-1]
    ]
    return [f"each index becomes a row of {table[1]}, out of {table[0]} rows" for table in tables[:1]]


def _product(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    if len(operands) != 2 or not all(operands) or operands[0][-1] != operands[1][-2:][0]:
        return []
    left, right = map(shape_label, operands)
    return [f"{left} @ {right} → {shape_label(result)}: the inner size {operands[0][-1]} is summed away"]


def _joined(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    if short_name(op) == "stack":
        return [
            f"{len(operands)} of {shape_label(operands[0])} → {shape_label(result)}: they get a new dimension"
        ]
    for dim, size in enumerate(result):
        sizes = [shape[dim] for shape in operands if len(shape) == len(result)]
        if len(sizes) > 1 and sum(sizes) == size:
            terms = (
                f"{len(sizes)}·{sizes[0]}"
                if len(sizes) > 4 and len(set(sizes)) == 1
                else " + ".join(map(str, sizes))
            )
            return [f"dimension {dim}: {terms} = {size}"]
    return []


def _reshaped(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    before, after = list(operands[0]), list(result)
    while len(before) > 1 and len(after) > 1 and before[0] == after[0]:
        del before[0], after[0]
    if before == after or math.prod(before) != math.prod(after):
        return []
    return [
        f"{'·'.join(map(str, before)) or 1} = {'·'.join(map(str, after)) or 1}: the same elements, regrouped"
    ]


def _adaptive(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    return [
        f"{a} → {b}: as asked, whatever comes in" for a, b in zip(operands[0], result, strict=False) if a != b
    ]


def _elementwise(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    if len(set(operands)) < 2:
        return _any_op(op, operands, result)
    shapes = " and ".join(map(shape_label, operands))
    return [f"{shapes} → {shape_label(result)}: matched from the right, a 1 or a missing size is repeated"]


def _any_op(op: Event, operands: list[Shape], result: Shape) -> list[str]:
    if isinstance(op.result, GroupValue) or op_facts(op).shape in ("transpose", "permute", "movedim"):
        return []
    return [f"{shape_label(result)} stays as it is"] * (operands[0] == result)


_EXPLAINERS: dict[ShapeRule, Explainer] = {
    "convolution": _window,
    "pooling": _window,
    "adaptive": _adaptive,
    "linear": _linear,
    "embedding": _embedding,
    "product": _product,
    "join": _joined,
    "reshape": _reshaped,
    "flatten": _reshaped,
    "elementwise": _elementwise,
}
