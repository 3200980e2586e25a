"""Finds the op that made a NaN or an infinity. Every op's result is looked at, in thinned rounds too.

Memory that holds such a value remembers its cause, and passes that on through the ops that read it and the
nodes of a backward pass. So a mask's -inf, or a NaN that is thrown away, is never blamed for a loss.
"""

import math
import sys
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np

from tracer.capture import names
from tracer.capture.backends import Backend
from tracer.capture.backends.statistics import summarise_array
from tracer.capture.inspection import WeakTable
from tracer.capture.logger.calls import CallStack
from tracer.capture.logger.functions.arguments import positional_arguments
from tracer.capture.logger.functions.callee import Callee
from tracer.capture.logger.loops.returns import AtReturn
from tracer.capture.logger.loops.rounds import PendingPart
from tracer.capture.logger.tensors.backward import NodeHooks
from tracer.capture.logger.tensors.graphs import node_name, nodes_behind
from tracer.trace.tables import BATCH, NonFinite
from tracer.trace.values import Summary

Site = tuple[CodeType, int]  # the user's code, and the offset of the instruction
_REMEMBERED_NODES = 20_000
_MAX_OPERANDS = 3


class Cause(NamedTuple):
    record: NonFinite  # without its place and its round
    site: Site | None
    pending: PendingPart | None  # None outside the loops, as in preparing the data
    is_meant: bool  # the program wrote an infinity itself, as for a mask


class NonFiniteWatch:
    def __init__(self, stack: CallStack, stop: Callable[[], None]) -> None:
        self.stop = stop  # after that, it is told of nothing more
        self.is_looking = True
        self.has_seen_any = False
        self._is_paused = False  # inside a call in which no op is looked at
        self._loading: str | None = None  # while a batch is fetched: whose code runs, "user" or "library"
        self._sample_cause: Cause | None = None  # the first in this batch that left the user's code
        self._stack, self._recorder, self._describer = stack, stack.recorder, stack.describer
        self._returns, self._rounds = stack.recorder.returns, stack.recorder.rounds
        settings = stack.recorder.settings
        self._ops_left = math.inf if settings.finds_non_finite else settings.watched_ops
        self.is_unlimited = self._ops_left >= sys.maxsize  # so it need not be told of every op
        self._causes: WeakTable[tuple[Cause, int]] = WeakTable()  # by memory, with how many elements
        self._node_sites: deque[tuple[int, Site | None]] = deque(maxlen=_REMEMBERED_NODES)
        self._node_causes: dict[int, Cause] = {}  # for the gradients that are on their way to a node

    def cause_of(self, tensor: object) -> Cause | None:
        backend = self._describer.backend_of_tensor(tensor)
        return self._noted(backend, tensor) if backend and not backend.is_finite(tensor) else None

    def enter(self, frame: FrameType, callee: Callee) -> None:
        backend = callee.backend
        if callee.role == "fetch" and self._loading is None:
            self._during(frame, self._is_paused, "library", partial(self._end_fetch, frame.f_back))
        elif callee.role == "sample" and backend is not None and self._loading and self.has_seen_any:
            self._returns.follow(frame, self._end_sample)  # it may slice data that was not finite before
        elif backend is None and not callee.is_unrecorded:
            self.resume(frame, callee)
        elif callee.kind == "backward" and callee.namespace is None:
            self._enter_minitorchs_node(frame, callee)
        elif callee.kind == "backward" or callee.is_unrecorded:
            is_native_pass = callee.kind == "backward" and backend and backend.is_native
            is_first = is_native_pass and not self._is_paused and not self._stack.is_aside
            if not self._is_paused:
                self._node_causes.clear()
            self._pause(frame, self._hook_nodes(frame, callee) if is_first else None)
        elif callee.kind == "function" and backend and not backend.is_native and self.is_looking:
            variables = frame.f_locals
            given = [*positional_arguments(callee, variables), variables.get(callee.star_kwargs or "")]
            self._pause(frame, partial(self._end_minitorchs_op, backend, callee.name, given, frame.f_back))

    def resume(self, frame: FrameType, callee: Callee) -> None:
        """The user's or a library's function begins, or its generator goes on."""
        if self._loading not in (None, callee.origin) and callee.origin in ("user", "library"):
            at_return = self._end_sample if callee.origin == "user" else None
            self._during(frame, self._is_paused, callee.origin, at_return)

    def see_op(
        self, backend: Backend, name: str, given: Sequence[Any], made: list[Any], frame: FrameType | None
    ) -> None:
        """`made` are the op's results, and the tensors that it wrote."""
        self._ops_left -= 1
        if self._ops_left == 0:
            self.stop()
        for tensor in () if name in names.BLANK_MAKERS else made:
            if not backend.is_finite(tensor):
                self._note(backend, tensor, self._cause_in_op(backend, name, given, tensor, frame))
            elif self.has_seen_any:
                noted = self._causes.get(memory := backend.memory(tensor))
                if noted and backend.form(tensor, 0).numel >= noted[1]:  # it was mended in place
                    self._causes.remove(memory)

    def see_nodes(self, next_number: int, frame: FrameType | None) -> None:
        """The nodes that are new, up to this number, were made from `frame`."""
        if not self._node_sites or self._node_sites[-1][0] < next_number:
            self._node_sites.append((next_number, self._site(frame)))

    def _pause(self, frame: FrameType, at_return: AtReturn | None) -> None:
        self._during(frame, True, self._loading, at_return)

    def _during(
        self, frame: FrameType, is_paused: bool, loading: str | None, at_return: AtReturn | None
    ) -> None:
        def restore(result: object) -> None:
            self._set(*before)
            if at_return is not None:
                at_return(result)

        before = self._is_paused, self._loading
        self._set(is_paused, loading)
        self._returns.follow(frame, restore)

    def _set(self, is_paused: bool, loading: str | None) -> None:
        self._is_paused, self._loading = is_paused, loading
        self.is_looking = not is_paused and loading != "library"
        self._stack.reconsider_operators()

    # ---- Loading. A library's transforms are many small ops, so only the batch that they give is looked at.

    def _end_sample(self, sample: object) -> None:
        if self.has_seen_any and self._sample_cause is None:
            causes = map(self.cause_of, self._describer.find_tensors(sample))
            self._sample_cause = next(filter(None, causes), None)

    def _end_fetch(self, caller: FrameType | None, batch: object) -> None:
        for tensor in self._describer.find_tensors(batch):
            backend = self._describer.backend_of_tensor(tensor)
            if backend and not backend.is_finite(tensor) and not self._noted(backend, tensor):
                cause = self._sample_cause or self._cause_in_op(backend, BATCH, (), tensor, caller)
                self._note(backend, tensor, cause)
        self._sample_cause = None

    # ---- Forward

    def _end_minitorchs_op(
        self, backend: Backend, name: str, given: list[Any], caller: FrameType | None, result: object
    ) -> None:
        made = self._describer.find_tensors(given[0] if name == "__setitem__" else result)
        for node in filter(None, map(backend.grad_fn, made)):
            if node_name(node) != names.LEAF_NODE:
                self.see_nodes(backend.node_number(node) + 1, caller)
        self.see_op(backend, name, given, made, caller)

    def _cause_in_op(
        self, backend: Backend, name: str, given: Sequence[Any], made: Any, frame: FrameType | None
    ) -> Cause:
        tensors = self._describer.find_tensors(list(given))
        others = [tensor for tensor in tensors if tensor is not made]
        non_finite = [tensor for tensor in others if not backend.is_finite(tensor)]
        sources = non_finite or [made] * (len(others) < len(tensors))
        causes = [cause for tensor in sources if (cause := self._noted(backend, tensor))]
        value = _first_value(backend.summary(made))
        # An infinity that was meant is no mistake, but a NaN that is made of it is one.
        if causes := [cause for cause in causes if not cause.is_meant] or causes * (not math.isnan(value)):
            return causes[0]
        is_meant = not math.isnan(value) and any(type(each) is float and math.isinf(each) for each in given)
        is_met = name in (*names.WAYS_IN, BATCH) or not all(self._noted(backend, each) for each in non_finite)
        if is_met and non_finite and self._sample_cause:
            return self._sample_cause
        operands = [backend.summary(tensor) for tensor in ([made] if is_met else others[:_MAX_OPERANDS])]
        record = NonFinite(name, "met" if is_met else "forward", value, tuple(filter(None, operands)))
        record = record._replace(module=self._module(frame), after=len(self._recorder.calls))
        pending = None if self._rounds.part.after is None else self._rounds.now
        return Cause(record, self._site(frame), pending, is_meant)

    def _site(self, frame: FrameType | None) -> Site | None:
        callee_of = self._recorder.callee_of
        while frame is not None and callee_of(frame).origin != "user":
            frame = frame.f_back
        return None if frame is None else (frame.f_code, frame.f_lasti)

    def _module(self, frame: FrameType | None) -> int | None:
        while frame is not None and self._recorder.callee_of(frame).kind != "call":
            frame = frame.f_back
        snapshot = frame and self._recorder.registries.find(frame.f_locals.get("self"))
        return snapshot.number if snapshot else None

    def _noted(self, backend: Backend, tensor: object) -> Cause | None:
        noted = self._causes.get(backend.memory(tensor))
        return noted and noted[0]

    def _note(self, backend: Backend, tensor: object, cause: Cause) -> None:
        self.has_seen_any = True
        if (memory := backend.memory(tensor)) is not None:
            _, earlier = self._causes.get(memory) or (None, 0)
            self._causes.put(memory, (cause, max(backend.form(tensor, 0).numel, earlier)))

    # ---- Backward

    def _hook_nodes(self, frame: FrameType, callee: Callee) -> Callable[[Any], None]:
        backend = callee.backend
        assert backend is not None
        outputs = self._describer.find_tensors(frame.f_locals[callee.positional[0]])
        nodes = nodes_behind([root for tensor in outputs if (root := backend.grad_fn(tensor)) is not None])

        def see(number: int, passed_on: Sequence[Any], *_: object) -> None:
            self._see_node(backend, nodes[number], passed_on)

        hooks = NodeHooks(self._stack, backend, nodes, None, see)
        return lambda result: hooks.remove()

    def _enter_minitorchs_node(self, frame: FrameType, callee: Callee) -> None:
        node = frame.f_locals[callee.positional[0]]
        self._returns.follow(frame, lambda passed_on: self._see_node(callee.backend, node, passed_on or ()))

    def _see_node(self, backend: Any, node: Any, passed_on: Sequence[Any]) -> None:
        """The gradients are tensors on PyTorch, and arrays on minitorch."""
        is_finite = backend.is_finite if backend.is_native else lambda array: np.isfinite(array).all()
        summary = backend.summary if backend.is_native else summarise_array
        cause = self._node_causes.get(id(node))
        if cause and node_name(node) == names.LEAF_NODE and (grad := backend.grad(node.variable)) is not None:
            self._note(backend, grad, cause)
        for place, gradient in enumerate(passed_on):
            if gradient is not None and not is_finite(gradient) and (target := node.next_functions[place][0]):
                cause = cause or self._cause_in_node(backend, node, _first_value(summary(gradient)))
                self._node_causes.setdefault(id(target), cause)

    def _cause_in_node(self, backend: Backend, node: Any, value: float) -> Cause:
        number = backend.node_number(node)
        site = next((site for next_number, site in self._node_sites if next_number > number), None)
        record = NonFinite(node_name(node), "backward", value, after=len(self._recorder.calls))
        return Cause(record, site, self._rounds.now, is_meant=False)


def _first_value(summary: Summary | None) -> float:
    """NaN if there is one, and else the infinity."""
    extremes = (summary.min, summary.max) if summary else ()
    return next((value for value in extremes if value is not None and math.isinf(value)), math.nan)
