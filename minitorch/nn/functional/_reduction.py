"""The `reduction` option of the losses, and its two older spellings."""

import warnings

from minitorch._tensor import Tensor


def _legacy_reduction(
    size_average: bool | None, reduce: bool | None, reduction: str, stacklevel: int = 3
) -> str:
    """`size_average` and `reduce`, if either is given, overrule `reduction`."""
    if size_average is None and reduce is None:
        return reduction
    if reduce is None or reduce:
        reduction = "mean" if size_average is None or size_average else "sum"
    else:
        reduction = "none"
    warnings.warn(
        f"size_average and reduce are old spellings: write reduction={reduction!r}", stacklevel=stacklevel
    )
    return reduction


def _checked_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    reduction = _legacy_reduction(size_average, reduce, reduction, stacklevel=4)
    if reduction == "elementwise_mean":
        warnings.warn("reduction='elementwise_mean' is an old spelling of 'mean'", stacklevel=3)
        return "mean"
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction is 'mean', 'sum' or 'none', not {reduction!r}")
    return reduction


def _reduced(losses: Tensor, reduction: str) -> Tensor:
    if reduction == "none":
        return losses
    return losses.mean() if reduction == "mean" else losses.sum()
