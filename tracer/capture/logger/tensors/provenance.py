"""For each tensor: its serial number, the step that last wrote it, and the summary of what it holds now.

Ops report what they make and change. A change that nobody reported shows in the tensor's version counter,
and its source is then unknown. Tensors and memory are referred to weakly.
"""

import itertools
import math
import weakref
from collections.abc import Callable, Sized
from typing import Any

from tracer.capture.backends import Backend, Signature
from tracer.capture.logger.tensors.memory import NO_MEMORY, Memory
from tracer.capture.logger.tensors.summaries import Summaries
from tracer.trace.tables import Write
from tracer.trace.values import TensorValue, make

_FORM = TensorValue._fields.index("source")  # how many fields come before the origin and the numbers


class TensorState:
    """What was last seen of one tensor."""

    __slots__ = (
        "reference", "backend", "serial", "form", "value", "signature", "version", "memory", "writes_seen",
        "is_state", "changed_from", "fingerprint",
    )  # fmt: skip

    def __init__(self, tensor: object, backend: Backend, serial: int) -> None:
        self.reference: Any = weakref.ref(tensor)
        self.backend = backend
        self.serial = serial
        self.form = backend.form(tensor, serial)
        self.value = self.form  # with the source and any summary
        self.signature: Signature | None = None
        self.version: int | None = None
        self.memory = NO_MEMORY
        self.writes_seen = 0  # of its memory's
        self.is_state = False  # it is or was a parameter or a buffer
        self.fingerprint: object = None  # of a large frozen parameter, when its summary was read
        self.changed_from: TensorValue | None = None  # a state's value before a change that no op reported

    def forget_version(self) -> None:
        """Its version counter is about to be moved for a change that we already know of."""
        self.signature = self.version = None


class Provenance:
    def __init__(self, summaries: Summaries, calls: Sized) -> None:
        self.writes: list[Write] = []
        self.on_read: Callable[[TensorState, TensorValue], None] | None = None  # a keeper's
        self._summaries = summaries
        self._calls = calls
        self.last_serial = 0
        self._serials = itertools.count(1)
        self._tensors: dict[int, TensorState] = {}
        self._parameters: list[TensorState] = []
        self._memories: dict[int, Memory] = {}

    def know(self, tensor: object, backend: Backend) -> TensorState:
        """Bring what we know of a tensor up to date."""
        known, signature = self._tensors.get(id(tensor)), backend.signature(tensor)
        if known is None or known.reference() is not tensor:
            self.last_serial = serial = next(self._serials)
            known = TensorState(tensor, backend, serial)
            self._find_memory(known, tensor)
            self._tensors[id(tensor)] = known
            if known.form.parameter:
                self._parameters.append(known)
        elif signature is None or signature != known.signature or known.writes_seen != known.memory.count:
            self._catch_up(known, tensor, signature)
        else:
            return known
        known.signature, known.version = signature, signature and signature[0]
        return known

    def read(self, known: TensorState) -> TensorValue:
        """Its value with a summary, if there can be one."""
        value = known.value
        if value.summary is None or known.changed_from is not None:
            value = self._summarised(known)
        if self.on_read is not None:
            self.on_read(known, value)
        return value

    def _summarised(self, known: TensorState) -> TensorValue:
        if known.changed_from is not None:
            before, known.changed_from = known.changed_from, None
            if step := len(self._calls):
                self.writes.append(Write(step, before, self.read(known)))
        value, memory = known.value, known.memory
        if value.summary is not None or not self._summaries.are_wanted or memory is NO_MEMORY:
            return value
        tensor, backend = known.reference(), known.backend
        if value.shape is None or tensor is None:
            return value
        if memory.is_blank and not memory.written_since(0, backend.region(tensor))[0]:
            return value
        summary = self._summaries.of_tensor(backend, tensor, math.prod(value.shape))
        value = make(TensorValue, (*value[:_FORM], value.source, summary, value.exposed))
        # Memory that is older than the recording may be numpy's too, so it is read anew each time.
        if not memory.is_exposed and (memory.made_by or known.is_state):
            known.value = value
            if value.parameter and not value.requires_grad:
                known.fingerprint = backend.fingerprint(tensor)
        return value

    def state(self, known: TensorState) -> TensorValue:
        """The form of a parameter or a buffer. Its numbers are no part of a registry."""
        if not known.is_state:
            known.is_state = True
            known.memory.add_state(known)
        elif known.changed_from is not None:
            self.read(known)
        return known.form

    def made(
        self, tensor: object, backend: Backend, step: int, since: int, is_blank: bool = False
    ) -> TensorState:
        """The op at `step` gave this tensor. It is the source of whatever came after the serial `since`."""
        known = self.know(tensor, backend)
        if known.memory.first_serial > since:
            known.memory.begin(step, is_blank)
            known.writes_seen = 0
        if known.serial > since:
            self._set(known, step, known.value.summary)
        return known

    def wrote(
        self, known: TensorState, step: int, key: object = ...
    ) -> list[tuple[TensorState, TensorValue]]:
        """The op at `step` changed this tensor, or `tensor[key]`, in place.

        Gives the parameters and buffers that changed with it, each with its value before.
        """
        tensor, memory, backend = known.reference(), known.memory, known.backend
        others = [(each, each.value) for each in memory.states if each is not known and each.memory is memory]
        if memory is not NO_MEMORY:
            memory.note_write(step, backend.region(tensor, key))
        known.writes_seen, known.changed_from = memory.count, None
        signature = backend.signature(tensor)
        if signature is None or known.signature is None or signature[1:] != known.signature[1:]:
            known.form = backend.form(tensor, known.serial)
        known.signature, known.version = signature, signature and signature[0]
        self._set(known, step, None)
        return [
            (other, before)
            for other, before in others
            if (live := other.reference()) is not None and self.know(live, backend).value.source == step
        ]

    def forget_summaries(self) -> None:
        """After a time in which anything may have been changed unseen."""
        for known in list(self._tensors.values()):
            if known.value.summary is not None:
                self._set(known, known.value.source, None)

    def forget_state(self) -> None:
        """After thinned rounds. An optimizer or a norm may leave the version counters as they are."""
        for known in list(self._tensors.values()):
            if known.is_state and (tensor := known.reference()) is not None:
                is_frozen = known.form.parameter and not known.backend.requires_grad(tensor)
                if not is_frozen and known.memory is not NO_MEMORY:
                    known.memory.note_write(None, known.backend.region(tensor))
                self.know(tensor, known.backend).changed_from = None
                if known.fingerprint is not None and known.fingerprint == known.backend.fingerprint(tensor):
                    continue
            if known.value.summary is not None:
                self._set(known, known.value.source, None)

    def parameters(self) -> list[TensorState]:
        """Those that are alive."""
        self._parameters = [known for known in self._parameters if known.reference() is not None]
        return self._parameters

    def pass_summary_on(self, operand: TensorState, view: TensorState) -> None:
        """To a view that only rearranges the operand's elements."""
        size = view.form.numel
        is_alike = (operand.form.numel, operand.form.dtype) == (size, view.form.dtype)
        if is_alike and operand.writes_seen == view.writes_seen and not self._summaries.keeps_elements(size):
            self._set(view, view.value.source, operand.value.summary)

    def expose(self, known: TensorState) -> None:
        if (memory := known.memory) is not NO_MEMORY:
            memory.expose()
            self._set(known, known.value.source, None)

    def forget(self, tensor: object) -> None:
        if known := self._tensors.pop(id(tensor), None):
            known.reference = type(None)

    def clear(self) -> None:
        for known in self._tensors.values():
            known.reference, known.memory.states = type(None), ()
        for table in (self.writes, self._tensors, self._parameters, self._memories):
            table.clear()

    def _find_memory(self, known: TensorState, tensor: object) -> None:
        """A tensor that no op announced, such as `x.data`, was written when its memory was."""
        owner = known.backend.memory(tensor)
        memory = NO_MEMORY if owner is None else self._memories.get(id(owner))
        if memory is None or not memory.belongs_to(owner):
            memory = self._memories[id(owner)] = Memory(owner, self.last_serial)
        known.memory, known.writes_seen = memory, 0
        self._set(known, memory.made_by, None)
        if memory.count:
            self._follow(known, tensor)

    def _catch_up(self, known: TensorState, tensor: object, signature: Signature | None) -> None:
        backend, memory, before = known.backend, known.memory, known.value
        known.form = form = backend.form(tensor, known.serial)
        if not memory.belongs_to(backend.memory(tensor)):
            self._find_memory(known, tensor)
            if known.is_state:
                known.memory.add_state(known)
        elif known.writes_seen != memory.count:
            self._follow(known, tensor)
            return
        elif signature and known.version not in (None, signature[0]):
            memory.note_write(None, backend.region(tensor))
            self._follow(known, tensor)
        else:
            is_same = memory is not NO_MEMORY and (form.shape, form.dtype) == (before.shape, before.dtype)
            self._set(known, before.source, before.summary if is_same else None)
            return
        if known.is_state and known.changed_from is None:
            known.changed_from = before

    def _follow(self, known: TensorState, tensor: object) -> None:
        """Take note of the writes to its memory."""
        memory = known.memory
        was_written, step = memory.written_since(known.writes_seen, known.backend.region(tensor))
        known.writes_seen = memory.count
        kept = None if was_written or memory.is_exposed else known.value.summary
        self._set(known, step if was_written else known.value.source, kept)

    @staticmethod
    def _set(known: TensorState, source: int | None, summary: int | None) -> None:
        known.value = make(TensorValue, (*known.form[:_FORM], source, summary, known.memory.is_exposed))
