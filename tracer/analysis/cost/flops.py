"""The FLOPs of one op: two for each multiply-add of a convolution, a product or attention.

Biases, norms, activations and products with a vector count nothing, as in `torch.utils.flop_counter`.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from tracer.analysis.dataflow.attention import attention_operands
from tracer.analysis.dataflow.equations import equation
from tracer.analysis.events import argument, given, literal
from tracer.analysis.ops import Work, op_name
from tracer.trace.events import Event
from tracer.trace.values import Shape, TensorValue, tensors_in


class Term(NamedTuple):
    flops: int
    weight: TensorValue | None = None  # in a fused op: it counts for the module that has this parameter


def terms(op: Event, work: Work) -> list[Term] | None:
    """None if what was recorded does not tell."""
    operands, results = given(op), tensors_in(op.result)
    if (
        work not in _FORMULAS
        or not operands
        or not results
        or any(t.shape is None for t in operands + results)
    ):
        return None
    try:
        found = _FORMULAS[work](op, [tensor.shape or () for tensor in operands], results[0].shape or ())
    except IndexError:  # an operand is missing, as it may be where operators were not traced
        return None
    return [Term(2 * found)] if isinstance(found, int) else found


def recurrence(input: TensorValue, weights: Iterable[TensorValue]) -> list[Term]:
    """Each matrix of an RNN meets each position of each sequence once."""
    rows = math.prod((input.shape or ())[:-1])
    return [Term(2 * rows * sum(weight.numel for weight in weights))]


def _convolution(op: Event, operands: list[Shape], result: Shape) -> int:
    """The weight's second size is already divided by the groups."""
    is_transposed = "transpose" in op_name(op) or literal(argument(op, "transposed")) == "True"
    return math.prod(operands[0] if is_transposed else result) * math.prod(operands[1][1:])


def _product(op: Event, operands: list[Shape], result: Shape) -> int:
    is_by_vector = len(operands[:2][-1]) == 1
    return 0 if is_by_vector else math.prod(result) * operands[0][-1]


def _added_product(op: Event, operands: list[Shape], result: Shape) -> int:
    left = operands[-2]
    return math.prod(result) * left[-1] * (left[0] if op_name(op) == "addbmm" else 1)


def _bilinear(op: Event, operands: list[Shape], result: Shape) -> int:
    """The first input with the weight, and that with the second."""
    pairs = zip(given(op), operands, strict=True)
    weight = (
        next((shape for tensor, shape in pairs if tensor.parameter and len(shape) == 3), None) or operands[2]
    )
    return math.prod(result) * (weight[1] + 1) * weight[2]


def _tensordot(op: Event, operands: list[Shape], result: Shape) -> int:
    """Both operands have the summed sizes, and the result has all the others."""
    size = math.prod(result)
    return size and size * math.isqrt(math.prod(operands[0]) * math.prod(operands[1]) // size)


def _einsum(op: Event, operands: list[Shape], result: Shape) -> int | None:
    """From left to right. A pair that sums over no shared axis is multiplied element by element."""
    if (found := equation(op)) is None:
        return None
    left, *others = [
        {name: size for name, size in zip(names, shape, strict=True) if size != 1}
        for names, shape in zip(found.inputs, operands, strict=True)
    ]
    total = 0
    for place, right in enumerate(others, 1):
        needed = set(found.output).union(*others[place:])
        summed = [size for name, size in left.items() if name in right and name not in needed]
        left = {name: size for name, size in (left | right).items() if name in needed}
        total += math.prod([*left.values(), *summed]) if summed else 0
    return total


def _attention(op: Event, operands: list[Shape], result: Shape) -> int:
    """The scores, and the weighted sum. A causal mask saves nothing."""
    query, key = (tensor.shape or () for tensor in attention_operands(op)[:2])
    return math.prod(result[:-1]) * key[-2] * (query[-1] + result[-1])


def _multi_head(op: Event, operands: list[Shape], result: Shape) -> list[Term]:
    query, key, value = operands[:3]
    keys = key[1] if op_name(op).startswith("native") and len(key) == 3 else key[0]
    keys += bool(tensors_in(argument(op, "bias_k"))) + (literal(argument(op, "add_zero_attn")) == "True")
    projections = query[-1] * sum(map(math.prod, (query, key, value)))
    output = _weight(op, "out_proj_weight") or _weight(op, "proj_weight")
    return [
        Term(2 * projections + 4 * math.prod(query) * keys),
        Term(2 * math.prod(query) * query[-1], output),
    ]


def _encoder_layer(op: Event, operands: list[Shape], result: Shape) -> list[Term]:
    """PyTorch's fast path for a TransformerEncoderLayer, which calls none of its children."""
    rows, names = math.prod(result[:-1]), ("qkv_weight", "proj_weight", "ffn_weight_1", "ffn_weight_2")
    found = [Term(2 * rows * weight.numel, weight) for name in names if (weight := _weight(op, name))]
    return [*found, Term(4 * math.prod(result) * result[-2], found[0].weight)]


def _weight(op: Event, name: str) -> TensorValue | None:
    return next(iter(tensors_in(argument(op, name))), None)


# A number is that of the multiply-adds.
_FORMULAS: dict[Work, Callable[[Event, list[Shape], Shape], int | list[Term] | None]] = {
    "convolution": _convolution,
    "product": _product,
    "added product": _added_product,
    "bilinear": _bilinear,
    "tensordot": _tensordot,
    "einsum": _einsum,
    "attention": _attention,
    "multi-head": _multi_head,
    "encoder layer": _encoder_layer,
}
