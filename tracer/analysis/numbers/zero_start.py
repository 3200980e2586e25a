"""Weights that start at zero on purpose, as LoRA's B, a ControlNet's convolutions or a block's last norm.

Such a weight makes its output zero, and gives what comes before it a gradient of zero. It has a gradient
itself, so both end with the first step, and neither is a symptom.
"""

from collections.abc import Callable
from functools import cached_property

from tracer.analysis.dataflow.lineage import Lineage
from tracer.analysis.events import argument, given, is_module_call
from tracer.analysis.ops import op_facts, op_name
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import TensorValue, tensors_in


class ZeroStart:
    def __init__(self, trace: Trace, can_learn: Callable[[int], bool]) -> None:
        """`can_learn` says of a tensor whether it has a gradient other than zero, or may yet get one."""
        self._trace, self._lineage, self._can_learn = trace, Lineage(trace), can_learn

    def explains_output(self, tensor: TensorValue) -> bool:
        """Whether a constant tensor has been constant ever since such a weight."""
        for op, result in self._lineage.path(tensor):
            if (summary := self._trace.summary(result)) and summary.std:
                break
            if op.step in self._weight_at:
                return True
        return False

    def explains_gradient(self, parameter: int, round: int) -> bool:
        """Whether every way from a parameter to the losses of a round leads through such a weight."""
        return parameter in self._blocked.get(round, ())

    @cached_property
    def _blocked(self) -> dict[int, set[int]]:
        """By round."""
        trace, lineage, losses = self._trace, self._lineage, dict[int, list[TensorValue]]()
        outputs: list[TensorValue] = []  # of the latest model; they represent a loss whose maker was not seen
        end = 0
        for event in trace.events if self._weight_at else ():
            if event.step > end and is_module_call(event):
                outputs, end = tensors_in(event.result), event.end or len(trace.events)
            elif event.kind == "backward" and event.namespace:
                known = [loss for loss in given(event)[:1] if loss.source is not None]
                losses.setdefault(trace.round_of(event.step) or 0, []).extend(known or outputs)
        blocked = {}
        for round, own in losses.items():
            reached = lineage.behind(own, only_graph=True, until=self._weight_at)
            free = lineage.parameters(op for op in reached if op.step not in self._weight_at)
            every = lineage.parameters(lineage.behind(own, only_graph=True))
            blocked[round] = {each.tensor for each in every} - {each.tensor for each in free}
        return blocked

    @cached_property
    def _weight_at(self) -> dict[int, int]:
        """By step: the zero weight that an op multiplies by."""
        found = {}
        for op in self._trace.events:
            for factor in _factors(op) if op.kind == "function" else ():
                summary = self._trace.summary(factor)
                if summary and summary.min == summary.max == 0 and factor.requires_grad:
                    *_, weight = self._lineage.flow.before_rearranging(factor)
                    if weight.parameter and self._can_learn(weight.tensor):
                        found[op.step] = weight.tensor
        return found


def _factors(op: Event) -> list[TensorValue]:
    """The operands that scale its result, unlike a bias."""
    facts = op_facts(op)
    if facts.shape in ("linear", "convolution", "product") or op_name(op) in ("mul", "einsum"):
        return given(op)[:2]
    return tensors_in(argument(op, "weight"))
