"""How far to go along a direction, by the strong Wolfe conditions (Nocedal and Wright, 2006, section 3.5).

A good step lowers the loss enough, and ends where the slope is much flatter than at the start.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from minitorch._tensor import Tensor

ENOUGH_DECREASE = 1e-4  # of what the first slope promises
FLAT_ENOUGH = 0.9  # of the first slope
SMALLEST_MOVE = 1e-9


class Point(NamedTuple):
    """A place on the line."""

    step: Any  # a number, or a tensor that holds one
    loss: float
    grad: Tensor
    slope: Tensor  # of the loss, along the line


def strong_wolfe(probe: Callable[[Any], Point], start: Point, step: Any, reach: Tensor, tries: int) -> Point:
    """Probe `step`, then at most `tries` others. A step of 1 moves no parameter by more than `reach`."""

    def too_high(point: Point) -> bool:
        return bool(point.loss > start.loss + ENOUGH_DECREASE * point.step * start.slope)

    def flat(point: Point) -> bool:
        return bool(point.slope.abs() <= -FLAT_ENOUGH * start.slope)

    # Stride outwards, until a good step lies between the last two points.
    previous, point, used = start, probe(step), 0
    while used < tries:
        if too_high(point) or (used > 1 and point.loss >= previous.loss):
            break
        if flat(point):
            return point
        if point.slope >= 0:
            break
        nearest = point.step + 0.01 * (point.step - previous.step)
        previous, point = point, probe(_lowest_of_cubic(previous, point, nearest, point.step * 10))
        used += 1
    else:
        previous = start

    # Close in on it. `best` is the end with the lower loss.
    best, other = (previous, point) if previous.loss <= point.loss else (point, previous)
    crept = False
    for _ in range(used, tries):
        left, right = sorted((best.step, other.step))
        if (right - left) * reach < SMALLEST_MOVE:
            break
        step = _lowest_of_cubic(best, other, left, right)
        # A step close to an end teaches little. Allow that once, then keep a distance.
        margin = 0.1 * (right - left)
        at_an_end = bool(min(right - step, step - left) < margin)
        if at_an_end and (crept or step <= left or step >= right):
            step, at_an_end = right - margin if right - step < step - left else left + margin, False
        crept = at_an_end

        point = probe(step)
        if too_high(point) or point.loss >= best.loss:
            best, other = (best, point) if best.loss <= point.loss else (point, best)
        elif flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.step - best.step) >= 0 else other
    return best


def _lowest_of_cubic(a: Point, b: Point, left: Any, right: Any) -> Any:
    """Where, from `left` to `right`, the cubic with both points' losses and slopes has its minimum."""
    if a.step > b.step:
        a, b = b, a
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
    discriminant = bend**2 - a.slope * b.slope
    if not discriminant >= 0:
        return (left + right) / 2
    root = discriminant.sqrt()
    lowest = b.step - (b.step - a.step) * ((b.slope + root - bend) / (b.slope - a.slope + 2 * root))
    return min(max(lowest, left), right)
