"""Which tensors are views of which, and the steps that wrote to a tensor through its views."""

import bisect
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tracer.analysis.events import given
from tracer.analysis.ops import op_facts, op_name
from tracer.trace import Trace
from tracer.trace.values import TensorValue, tensors_in


class _Base(NamedTuple):
    tensor: TensorValue
    step: int  # the op that made the view of it


class Views:
    """Tensors are given by their serial numbers."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        writes = (write.after for write in trace.writes if not write.after.parameter)
        self.written = {tensor.source: tensor.tensor for tensor in writes if tensor.source}  # by step

    def other_writers(self, tensor: TensorValue, last: int) -> list[int]:
        """For a tensor that was last written through the view `last`: the latest write through each other.

        Only those count that came after `last` was made, and that surely lie inside the tensor.
        """
        whole = tensor.tensor
        for base in self._bases_of(whole):  # as for `flat = h.view(-1)`, which has all the elements of h
            whole = base.tensor.tensor if base.tensor.numel == tensor.numel else whole
        since = next((base.step for base in self._bases_of(last) if base.tensor.tensor == whole), None)
        if since is None:
            return []
        steps = self._writes_inside.get(whole, [])
        steps = steps[bisect.bisect(steps, since) : bisect.bisect_left(steps, tensor.source or 0)]
        return [step for view, step in {self.written[step]: step for step in steps}.items() if view != last]

    def _bases_of(self, view: int) -> Iterator[_Base]:
        """The tensor that it is a view of, that tensor's base, and so on."""
        while (base := self._bases.get(view)) is not None:
            yield base
            view = base.tensor.tensor

    @cached_property
    def _bases(self) -> dict[int, _Base]:
        bases: dict[int, _Base] = {}
        for event in self._trace.events:
            if event.kind != "function" or op_facts(event).numbers != "rearranged":
                continue
            # Indexing by a tensor copies, and so does `contiguous` whenever it makes a new tensor.
            if len(operands := given(event)) == 1 and op_name(event) != "contiguous":
                views = (each.tensor for each in tensors_in(event.result) if each.tensor > operands[0].tensor)
                bases.update(dict.fromkeys(views, _Base(operands[0], event.step)))
        return bases

    @cached_property
    def _writes_inside(self) -> dict[int, list[int]]:
        """For each tensor, the steps that wrote to it or to a view of it, in order."""
        inside: dict[int, list[int]] = {}
        for step, view in sorted(self.written.items()):
            for tensor in (view, *[base.tensor.tensor for base in self._bases_of(view)]):
                inside.setdefault(tensor, []).append(step)
        return inside
