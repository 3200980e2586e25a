"""One walk through a trace's ops and recorded lines, in their order, which gives each tensor its axes."""

import weakref
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.axes import patterns
from tracer.analysis.axes.axis import Axis, Layout, new_axes
from tracer.analysis.axes.op_call import OpCall, fits
from tracer.analysis.axes.rules import RULES, imply
from tracer.analysis.axes.scopes import Scope, name_of
from tracer.analysis.axes.sizes import Variables
from tracer.analysis.dataflow.equations import pattern_text
from tracer.analysis.dataflow.steps import is_inside_op, is_recurrence
from tracer.analysis.events import (
    enclosing,
    first_tensor,
    given,
    is_module_call,
    literal,
    short_name,
    whole_number,
)
from tracer.analysis.ops import ShapeRule, op_name, op_named
from tracer.analysis.origins import is_a, is_model_code
from tracer.analysis.state.registries import RegistryHistory
from tracer.trace import Trace
from tracer.trace.events import DATA, Event
from tracer.trace.lines import Function, Run
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import UNKNOWN, Argument, Shape, TensorValue, Value, tensors_in


class _Binding(NamedTuple):
    """When so many steps had been entered, a call's variables got these values."""

    after: int
    call: int
    values: tuple[Argument, ...] | None  # None: its further lines were not recorded
    source: str = ""


class Follower:
    def __init__(self, trace: Trace) -> None:
        self._trace: Trace = weakref.proxy(trace)  # the trace holds this object, and must not be in a cycle
        self._scopes = {0: Scope(0, None, is_module_call=False)}
        self.displaced: dict[int, Layout] = {}
        self._layouts: dict[int, Layout] = {}  # by serial number
        self._earlier: dict[int, list[tuple[int, Layout]]] = {}  # before a step such as `t_()` changed them
        self._variables: dict[int, Variables] = {}
        self._expressions = {step: each for each in trace.expressions for step in each.steps}
        self._batch: Axis | None = None  # of the batch that a DataLoader is collating
        self._walk()
        self._variables.clear()  # they refer to this object

    def of(self, tensor: TensorValue) -> Layout:
        earlier = (
            axes for until, axes in self._earlier.get(tensor.tensor, ()) if (tensor.source or 0) < until
        )
        axes = next(earlier, self._layouts.get(tensor.tensor))
        return axes if axes and fits(axes, tensor.shape or ()) else new_axes(tensor.shape or ())

    def names(self, axes: Layout, call: int | None, after: int | None, implied: bool) -> list[str | None]:
        viewer = self._scope(call)
        after = viewer.step if after is None else after
        return [name_of(axis, viewer, after, self._scopes, implied) for axis in axes]

    def _scope(self, step: int | None) -> Scope:
        chain = []
        while step and step not in self._scopes:
            chain.append(event := self._trace.event(step))
            step = event.parent or event.started_by
        scope = self._scopes[step or 0]
        for event in reversed(chain):
            if event.kind != "method" or short_name(event) != "<lambda>":  # that is a part of a line
                scope = Scope(event.step, scope, is_module_call(event))
            self._scopes[event.step] = scope
        return scope

    def _walk(self) -> None:
        trace, inner = self._trace, set[int | None]()
        bindings = sorted(self._bindings(), key=lambda binding: binding.after)[::-1]
        for event in trace.events:
            while bindings and bindings[-1].after < event.step:
                self._bind(bindings.pop())
            if is_inside_op(trace, event, inner):
                continue
            if event.kind == "function":
                inner.add(event.step)
                self._op(event)
            elif event.kind == "forward" or event.namespace == DATA:
                self._batch = None
                if self._whole_layer(event):
                    inner.add(event.step)
        while bindings:
            self._bind(bindings.pop())

    def _axes_of(self, tensor: TensorValue) -> Layout:
        """A tensor that no op was seen to make gets axes of its own."""
        axes = self._layouts.get(tensor.tensor)
        if axes is None or not fits(axes, tensor.shape or ()):
            axes = self._layouts[tensor.tensor] = new_axes(tensor.shape or ())
        return axes

    # ---- Lines

    def _bindings(self) -> Iterator[_Binding]:
        trace = self._trace
        for call in trace.call_lines:
            function = trace.functions[call.function]
            if not is_model_code(trace, function.file) or trace.event(call.step).kind == "init":
                continue
            yield _Binding(call.step, call.step, trace.event(call.step).args)
            for run in call.runs:
                if run.statement is None:  # turns of a loop that were left out
                    yield _Binding(
                        run.after, call.step, tuple([Argument(UNKNOWN, v.name) for v in run.values])
                    )
                if run.values:
                    yield _Binding(run.until, call.step, run.values, self._source(function, run))
            if not call.complete:
                yield _Binding(call.runs[-1].until if call.runs else call.step, call.step, None)

    def _source(self, function: Function, run: Run) -> str:
        """Of a statement that may have read a shape."""
        if run.statement is None or all(isinstance(each.value, TensorValue) for each in run.values):
            return ""
        statement, lines = function.statements[run.statement], self._trace.files[function.file].lines
        numbers = range(statement.line, statement.last + 1) if statement.kind == "simple" else ()
        return "\n".join([lines.get(number, "") for number in numbers]).strip()

    def _bind(self, binding: _Binding) -> None:
        if binding.values is None:
            self._variables.pop(binding.call, None)
        else:
            self._locals(binding.call).bind(binding.values, binding.after, binding.source)

    def _locals(self, step: int) -> Variables:
        if step not in self._variables:
            self._variables[step] = Variables(self._scope(step), self._axes_of)
        return self._variables[step]

    # ---- Ops

    def _op(self, event: Event) -> None:
        results = tensors_in(event.result)
        if not results:
            return
        name, expression = op_name(event), self._expressions.get(event.step)
        kind = op_named(name).shape
        first = first_tensor(event)
        if kind == "same" and first and first.shape == results[0].shape:  # a speed trick: most ops are such
            for result in results:
                self._layouts.setdefault(result.tensor, self._axes_of(first))
            return
        op = OpCall(event, name, expression, self._locals(event.parent or 0), self._axes_of)
        for result in results:
            axes = _applied(op, kind, result)
            if result.shape and name in ("stack", "tensor") and self._is_collating(op, result.shape):
                axes = (self._loaded(result.shape[0]), *(axes or new_axes(result.shape))[1:])
            if axes is not None:
                self._give(result, axes, event)
            op.results_done += 1
        if op.displaced:
            self.displaced[event.step] = op.displaced

    def _give(self, tensor: TensorValue, axes: Layout, event: Event) -> None:
        before = self._layouts.setdefault(tensor.tensor, axes)
        if before is not axes and tensor.source == event.step and op_named(op_name(event)).moves_numbers:
            self._earlier.setdefault(tensor.tensor, []).append((event.step, before))
            self._layouts[tensor.tensor] = axes

    def _is_collating(self, op: OpCall, shape: Shape) -> bool:
        """Whether the backend is stacking samples, or making a tensor of their labels."""
        event = op.event
        if not event.indirect or event.step in self._expressions:
            return False
        if any(is_module_call(call) or call.namespace == DATA for call in enclosing(self._trace, event)):
            return False
        if op.name == "stack":
            return op.dims(0, rank=len(shape)) in (None, [0])
        return self._batch is not None and shape == (self._batch.size,)

    def _loaded(self, size: int) -> Axis:
        """The inputs and the targets of one batch share it."""
        if self._batch is None or self._batch.size != size:
            self._batch = Axis(size, "batch", is_loaded=True)
        return self._batch

    # ---- Layers that are followed as a whole

    def _whole_layer(self, forward: Event) -> bool:
        if forward.module is None or not given(forward) or forward.kind != "forward":
            return False
        if is_recurrence(self._trace, forward):
            self._recurrence(forward)
            return True
        cls = self._trace.classes[self._trace.modules[forward.module].cls]
        if not cls.module.startswith("einops.") or cls.name not in ("Rearrange", "Reduce"):
            return False
        settings = self._settings(forward)
        lengths = settings.get("axes_lengths")
        pairs = zip(getattr(lengths, "keys", None) or (), getattr(lengths, "items", ()), strict=False)
        sizes = {name: whole_number(value) for name, value in pairs}
        op = OpCall(forward, cls.name, None, self._locals(self._caller(forward)), self._axes_of)
        for result in tensors_in(forward.result):
            axes = patterns.rearranged(op, pattern_text(settings.get("pattern")), sizes, result.shape or ())
            self._layouts.setdefault(result.tensor, axes or new_axes(result.shape or ()))
        return True

    def _recurrence(self, forward: Event) -> None:
        """The output has the input's batch and length. A state has its batch."""
        input, results = first_tensor(forward), tensors_in(forward.result)
        if input is None or not results:  # a packed sequence
            return
        axes, is_cell = self._axes_of(input)[:-1], is_a(self._trace, forward.module, "RNNCellBase")
        is_batch_first = literal(self._settings(forward).get("batch_first")) == "True"
        batch = axes if is_cell else (axes[0 if is_batch_first else 1],) if len(axes) == 2 else ()
        if not is_cell:
            imply(axes if is_batch_first else axes[::-1], ("batch", "length"))
        for place, result in enumerate(results):
            own = new_axes(result.shape or ())
            kept = axes if is_cell or not place else own[:1] + batch
            self._layouts.setdefault(result.tensor, kept + own[-1:])

    def _caller(self, forward: Event) -> int:
        """The step whose code called this module."""
        event = forward
        while event.parent and event.kind != "call":
            event = self._trace.event(event.parent)
        return event.parent or 0

    def _settings(self, forward: Event) -> dict[str, Value | None]:
        history = RegistryHistory(self._trace)
        entries = history.entries(forward.module or 0, ATTRIBUTES, history.after(forward))
        return {name: change.value for name, change in entries.items()}


def _applied(op: OpCall, kind: ShapeRule, result: TensorValue) -> Layout | None:
    rule = RULES.get(kind)
    if rule is None or not result.shape or any(tensor.shape is None for tensor in op.tensors):
        return None
    if not op.tensors and kind != "factory":  # its operators were not traced
        return None
    try:
        axes = rule(op, result.shape)
    except (IndexError, ValueError):  # PyTorch showed other operands than the function was given
        return None
    return axes if axes is not None and fits(axes, result.shape) else None
