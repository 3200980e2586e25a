"""One op as the rules for axes read it, whichever backend ran it.

PyTorch does not show all the arguments of its native functions. Those are read from the source.
"""

import ast
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter

from tracer.analysis.axes.axis import Axis, Layout, inserted
from tracer.analysis.axes.sizes import GAP, UNKNOWN, Size, Sizes, Variables, filled, parsed
from tracer.analysis.events import given, whole_number
from tracer.trace.events import Event
from tracer.trace.tables import Expression
from tracer.trace.values import NONE, Shape, TensorValue, Value, leaves

_PACKAGES = ("torch", "minitorch", "F")
_size = attrgetter("size")


class OpCall:
    def __init__(
        self,
        event: Event,
        name: str,
        expression: Expression | None,
        variables: Variables,
        axes_of: Callable[[TensorValue], Layout],
    ) -> None:
        self.event, self.name, self.variables = event, name, variables
        self.tensors = given(event)
        self.operands = list(map(axes_of, self.tensors))
        self.first = self.operands[0] if self.operands else ()
        self.results_done = 0  # how many of its results have their axes
        self.displaced: Layout = ()  # see `Axes.displaced`
        self.axes_of, self._expression = axes_of, expression

    @cached_property
    def source(self) -> ast.expr | None:
        statement = next(iter(parsed(self._expression.text)), None) if self._expression else None
        return statement.value if isinstance(statement, ast.Expr) else None

    def written(self, place: int | None, *names: str) -> list[ast.expr]:
        """The source of a keyword argument; else of the positional ones from `place` on, after the tensor."""
        call = self.source
        if not isinstance(call, ast.Call):
            return []
        if keywords := [each.value for each in call.keywords if each.arg in names]:
            return keywords
        home = call.func.value if isinstance(call.func, ast.Attribute) else None
        is_method = self.event.namespace == "Tensor" and home and getattr(home, "id", "") not in _PACKAGES
        return [] if place is None else call.args[place + (bool(self.tensors) and not is_method) :]

    def numbers(self, place: int, *names: str) -> list[int] | None:
        """The whole numbers in an argument, which has one of these names, or that place after the tensor."""
        values: list[Value] = [a.value for a in self.event.args if a.name in names and a.value != NONE]
        if not values and self.event.file is not None:  # what went into *args
            values = [argument.value for argument in self.event.args if argument.name is None]
        numbers = [whole_number(leaf) for value in values for leaf in leaves(value)]
        if not numbers or None in numbers:
            found = [self.variables.evaluate(node) for node in self.written(place, *names)[:1]]
            numbers = [s.number for each in found for s in (each if isinstance(each, list) else [each])]
        return (
            [number for number in numbers if number is not None] if numbers and None not in numbers else None
        )

    def dims(self, place: int, *names: str, rank: int | None = None) -> list[int] | None:
        """The same, as places from the left."""
        numbers, rank = self.numbers(place, *names or ("dim", "axis")), rank or len(self.first)
        return [number % rank for number in numbers] if numbers and rank else None

    def sizes(self, count: int, place: int | None = 0, is_spread: bool = True) -> Sizes:
        """What the source says of so many sizes: `view(B, T)`, `view((B, T))` or `view(size=shape)`."""
        nodes = self.written(place, "size", "shape", "sizes", "output_size")[: None if is_spread else 1]
        if self.name.endswith("_as"):
            return filled(self.variables.shape(nodes[0]) if nodes else [GAP], count)
        if len(nodes) != 1 or isinstance(nodes[0], ast.Starred):
            return filled(self.variables.spread(nodes), count)
        found = self.variables.evaluate(nodes[0])
        if isinstance(found, list):
            return filled(found, count)
        return filled([UNKNOWN if found.number is None else found], count)  # it may be a whole shape

    def axis(self, size: Size, number: int, otherwise: Axis | None = None) -> Axis:
        """The axis that a size stands for, else the other, else a new one; under the size's name."""
        if size.number not in (None, number):
            size = UNKNOWN
        axis = size.axis or otherwise
        if axis is None or (axis.is_inserted and size.name):
            axis = inserted() if size == Size(number=1) else Axis(number)
        return self.spelled(axis, size.name) if size.name else axis

    def spelled(self, axis: Axis, name: str) -> Axis:
        scope = self.variables.scope
        scope.name(axis, name, self.event.step)
        return axis.spelled(name, scope.step)


def fits(axes: Sequence[Axis], shape: Shape) -> bool:
    return tuple(map(_size, axes)) == shape
