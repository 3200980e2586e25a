"""einsum, built from permute, sum and matmul, which bring their own gradients."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from minitorch._operands import array_of
from minitorch._shape import broadcast_shapes
from minitorch._unsupported import unsupported
from minitorch._views import into

if TYPE_CHECKING:
    from minitorch._tensor import Tensor

__all__ = ["einsum", "tensordot"]

# A dimension's label: a letter or, under an ellipsis, its distance from the ellipsis' end as a string.
_Labels: TypeAlias = list[str]
_TERM = r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)"


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply along dimensions with the same letter, and sum over letters that the result lacks."""
    if not isinstance(equation, str):
        raise unsupported("einsum with lists of numbers in place of an equation")
    tensors = operands[0] if len(operands) == 1 and isinstance(operands[0], tuple | list) else operands
    left, arrow, right = equation.replace(" ", "").partition("->")
    if len(left.split(",")) != len(tensors):
        raise RuntimeError(f"{equation!r} describes {len(left.split(','))} tensors, but got {len(tensors)}")
    terms = [_labels(term, array_of(t).ndim) for term, t in zip(left.split(","), tensors, strict=True)]
    wanted = _result_labels(right if arrow else None, [label for term in terms for label in term])

    result, labels = _diagonals(tensors[0], terms[0])
    for position in range(1, len(tensors)):
        needed = {*wanted, *(label for term in terms[position + 1 :] for label in term)}
        result, labels = _contract(result, labels, *_diagonals(tensors[position], terms[position]), needed)
    result, labels = _sum_out(result, labels, set(wanted))
    return result.permute([labels.index(label) for label in wanted])


def _labels(term: str, ndim: int) -> _Labels:
    parts = re.fullmatch(_TERM, term)
    if parts is None:
        raise RuntimeError(f"{term!r} is not an einsum term: use letters, and at most one ellipsis")
    before, ellipsis, after = parts.groups()
    spare = ndim - len(before) - len(after)
    if spare < 0 or (spare and not ellipsis):
        raise RuntimeError(f"the einsum term {term!r} does not describe a tensor with {ndim} dimensions")
    return [*before, *map(str, range(spare, 0, -1)), *after]


def _result_labels(term: str | None, used: _Labels) -> _Labels:
    if term is None:
        term = "..." + "".join(sorted(label for label in used if label.isalpha() and used.count(label) == 1))
    under_ellipsis = len({label for label in used if label.isdigit()}) if "..." in term else 0
    labels = _labels(term, len(term.replace("...", "")) + under_ellipsis)
    if len(set(labels)) < len(labels) or not set(labels) <= set(used):
        raise RuntimeError(f"each letter of the result {term!r} must occur there once, and in some input")
    return labels


def _diagonals(tensor: Tensor, labels: _Labels) -> tuple[Tensor, _Labels]:
    """A letter that one tensor has twice means its diagonal."""
    for label in list(dict.fromkeys(labels)):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if tensor.shape[first] != tensor.shape[second]:
                raise RuntimeError(
                    f"{label!r} stands for sizes {tensor.shape[first]} and {tensor.shape[second]}"
                )
            tensor = tensor.diagonal(0, first, second)
            labels = [each for dim, each in enumerate(labels) if dim not in (first, second)] + [label]
    return tensor, labels


def _sum_out(tensor: Tensor, labels: _Labels, needed: set[str]) -> tuple[Tensor, _Labels]:
    dims = [dim for dim, label in enumerate(labels) if label not in needed]
    return tensor.sum(dims) if dims else tensor, [label for label in labels if label in needed]


def _contract(
    a: Tensor, a_labels: _Labels, b: Tensor, b_labels: _Labels, needed: set[str]
) -> tuple[Tensor, _Labels]:
    """Arrange two tensors as batches of matrices, and multiply those."""
    a, a_labels = _sum_out(a, a_labels, needed | set(b_labels))
    b, b_labels = _sum_out(b, b_labels, needed | set(a_labels))
    sizes = dict(zip(a_labels, a.shape, strict=True))
    for label, size in zip(b_labels, b.shape, strict=True):
        if 1 not in (size, sizes.get(label, 1)) and size != sizes[label]:
            raise RuntimeError(
                f"{label!r} has size {sizes[label]} in {list(a.shape)}, but size {size} in {list(b.shape)}"
            )
        (sizes[label],) = broadcast_shapes([size], [sizes.get(label, 1)])

    batch = [label for label in a_labels if label in b_labels and label in needed]
    summed = [label for label in a_labels if label in b_labels and label not in needed]
    rows = [label for label in a_labels if label not in b_labels]
    columns = [label for label in b_labels if label not in a_labels]
    a = _grouped(a, a_labels, [batch, rows, summed], sizes)
    b = _grouped(b, b_labels, [batch, summed, columns], sizes)
    labels = batch + rows + columns
    is_elementwise = a.shape[-1] == 1
    return (a * b if is_elementwise else a.bmm(b)).reshape([sizes[label] for label in labels]), labels


def _grouped(tensor: Tensor, labels: _Labels, groups: list[_Labels], sizes: dict[str, int]) -> Tensor:
    order = [label for group in groups for label in group]
    tensor = tensor.permute([labels.index(label) for label in order]).expand(
        [sizes[label] for label in order]
    )
    return tensor.reshape([math.prod(sizes[label] for label in group) for group in groups])


def tensordot(
    a: Tensor, b: Tensor, dims: int | Sequence[Sequence[int]] = 2, *, out: Tensor | None = None
) -> Tensor:
    """Sum products over the last `dims` dimensions of a and the first of b, or over two lists of them."""
    a_dims, b_dims = (range(-dims, 0), range(dims)) if isinstance(dims, int) else dims
    if len(a_dims) != len(b_dims) or len(a_dims) > min(a.ndim, b.ndim):
        raise RuntimeError(f"cannot contract {list(a.shape)} and {list(b.shape)} over dims={dims}")
    a_labels, b_labels = [f"a{dim}" for dim in range(a.ndim)], [f"b{dim}" for dim in range(b.ndim)]
    for a_dim, b_dim in zip(a_dims, b_dims, strict=True):
        b_labels[b_dim] = a_labels[a_dim]
    return into(out, _contract(a, a_labels, b, b_labels, set(a_labels) ^ set(b_labels))[0])
