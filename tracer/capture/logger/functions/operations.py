"""One step on PyTorch, put together from the operators that it runs.

`F.linear` arrives as `t` and `addmm`, and `q @ k` as up to nine operators. The step's operands are the
tensors that they take from outside, and its result is what the last of them leaves behind.
"""

import weakref
from dataclasses import dataclass
from typing import Any

from tracer.capture import names
from tracer.capture.inspection import is_subclass
from tracer.capture.logger.calls import Call, CallStack
from tracer.capture.logger.functions import aten
from tracer.capture.logger.functions.describer import ITEMS_AT_DEPTH, MAX_TENSORS
from tracer.capture.logger.tensors import effects
from tracer.capture.logger.tensors.provenance import TensorState
from tracer.trace.values import Argument, GroupValue, TensorValue, Value, make


@dataclass(slots=True)
class Part:
    """A tensor that the step has met. No tensor is held: the step may be over without our knowing."""

    reference: Any
    operand: TensorValue | None  # the one that it is, or that it was reshaped, cast or copied from
    is_made: bool
    is_transposed: bool = False
    is_used: bool = False  # a later operator has taken it as an operand


class Operation:
    receiver: TensorState | None = None
    last_operator = ""
    _main_args: tuple[Argument, ...] | None = None  # those of the operator that has the function's own name
    _result: Any = None  # of the last operator: a weak reference, or a tuple or list of them
    _number: object = None  # what was last read out of a tensor
    _came_from: Any = None  # numpy's memory, or True for Python's numbers

    def __init__(
        self, stack: CallStack, call: Call, backend: Any, name: str, receiver: object = None
    ) -> None:
        self.call, self.name = call, name
        self._stack, self._backend = stack, backend
        self._parts: dict[int, Part] = {}
        self._operands: dict[int, TensorValue] = {}  # by serial number, as they were first used
        self._combined: dict[int, TensorValue] = {}  # the same, as they first met another tensor
        self.known_operands: list[TensorState] = []
        self._since = stack.provenance.last_serial
        if receiver is not None:
            self._meet(receiver)
            self.receiver = self.known_operands[0]
            self._receivers_version = self.receiver.version

    def has_made(self, tensor: object) -> bool:
        part = self._parts.get(id(tensor))
        return part is not None and part.is_made and part.reference() is tensor

    def before(self, operator: aten.Operator, given: dict[str, Any]) -> Any:
        """Gives what `after` needs."""
        if operator.name == aten.FROM_OUTSIDE:
            return (), ()
        parts = list(map(self._meet, self.tensors_in(map(given.get, operator.operands))))
        if len(parts) > 1:
            is_swapped = operator.name in aten.PRODUCTS and parts[0].is_transposed  # a @ b as (bᵀ @ aᵀ)ᵀ
            ordered = parts[1:] + parts[:1] if is_swapped or operator.name in aten.BIAS_FIRST else parts
            for part in ordered:
                if part.operand is not None:
                    self._combined.setdefault(part.operand.tensor, part.operand)
        if self._main_args is None and aten.is_main(operator.name, self.name):
            self._main_args = self.name_arguments(given)
        if not operator.written and names.RUNNING_STATISTICS[0] not in given:
            return parts, ()
        written = self.tensors_in([*map(given.get, operator.written), *effects.running_statistics(given)])
        return parts, list(filter(None, map(self._target, written)))

    def after(self, operator: aten.Operator, prepared: Any, result: Any) -> None:
        (parts, targets), name = prepared, operator.name
        for known, before in targets:
            read = self.name not in names.SUBSCRIPTS
            for changed in effects.note_write(self._stack, self.call, known, before, read=read):
                changed.forget_version()
        if name == aten.TO_NUMBER:
            self._number = result
            return
        if name == aten.FROM_OUTSIDE:
            memory = self._backend.memory(result)
            self._came_from = memory is None or memory.resizable() or weakref.ref(memory)
        is_transposed = len(parts) == 1 and (parts[0].is_transposed or name in aten.TRANSPOSES)
        # Attention turns a boolean mask into one of 0 and -inf, and the program knows only the first.
        is_mask = name == "where" and self.name == "scaled_dot_product_attention"
        operand = parts[0].operand if len(parts) == 1 or is_mask else None
        references = []
        for tensor in self.tensors_in([result]):
            part = self._parts.get(key := id(tensor))
            if part is None or part.reference() is not tensor:
                self._parts.pop(key, None)  # so that their order does not depend on a reused id
                part = self._parts[key] = Part(weakref.ref(tensor), operand, True, is_transposed)
            part.is_used = False
            references.append(part.reference)
        if type(result) in (tuple, list):
            self._result = type(result)(references)
        else:
            self._result = references[0] if references else None
        self.last_operator = name

    def name_arguments(self, given: dict[str, Any]) -> tuple[Argument, ...]:
        return tuple([make(Argument, (self._describe(value), name)) for name, value in given.items()])

    def arguments(self) -> tuple[Argument, ...]:
        if self._main_args is not None:
            return self._main_args
        first = {self.receiver.serial: self._operands[self.receiver.serial]} if self.receiver else {}
        operands = (first | self._combined | self._operands).values()
        labels = ("self",) if first else aten.OPERAND_NAMES.get(self.name, ())
        return tuple(
            [
                make(Argument, (each, labels[i] if i < len(labels) else None))
                for i, each in enumerate(operands)
            ]
        )

    def finish_native(self) -> None:
        """The function has returned. What it made and did not give away is gone, or saved for backward."""
        call, receiver = self.call, self.receiver
        self._stack.facts["args"][call.step] = self.arguments()
        if call.error is not None:
            return
        if self._number is not None and self.name in names.WAYS_OUT:
            call.result = effects.outside(self._stack, self._number)
        elif self.last_operator:
            self.give(self._native_result())
        elif receiver is not None and (tensor := receiver.reference()) is not None:
            now = self._backend.signature(tensor)
            if now and now[0] != self._receivers_version:  # its operator was not traced
                effects.note_write(self._stack, call, receiver, self._operands[receiver.serial])
                self.give(tensor)
            elif self._stack.traces_operators and self.name in names.MAY_RETURN_SELF:
                self.give(tensor)

    def give(self, result: object, operand: TensorState | None = None) -> list[TensorState]:
        """Take this for the step's result. If it is None, the result is among what is still alive."""
        stack, call = self._stack, self.call
        tensors = self._unused() if result is None else self.tensors_in([result])
        name = self.last_operator if self.last_operator in names.BLANK_MAKERS else self.name
        results = effects.note_results(stack, call, name, tensors, self._since, operand or self.receiver)
        if self._came_from and results and (self.name in names.WAYS_IN or not self._operands):
            is_shared = self._came_from is not True and results[0].memory.belongs_to(self._came_from())
            way: Any = "from_python" if self._came_from is True else "from_numpy"
            effects.note_crossing(stack, call, way, results[0] if is_shared else None)
        if results and result is tensors[0]:  # a single tensor, which was just looked at
            call.result = stack.provenance.read(results[0])
        else:
            call.result = None if result is None else stack.describer.describe(result, "numbers")
        if (keeper := stack.keeper) is not None:
            keeper.returned(stack, call, result)
        return results

    def tensors_in(self, values: Any) -> list[Any]:
        found, tensor_class = [], self._backend.tensor_class
        for value in values:
            cls = type(value)
            if is_subclass(tensor_class, cls):
                found.append(value)
            elif cls is list or cls is tuple:
                found += self.tensors_in(value)
        return found

    def _native_result(self) -> object:
        last = self._result
        if type(last) is weakref.ref and self.name == self.last_operator:
            return last()
        returns = aten.returns_of(self._backend.native, self.name)
        if type(last) in (tuple, list) and (returns.most > 1 or returns.several):
            group = tuple([reference() for reference in last][: None if returns.several else returns.most])
            return None if any(tensor is None for tensor in group) else group
        if returns.single:
            first = last[0] if type(last) in (tuple, list) and last else last
            return first() if first else None
        return tuple(self._unused()) if returns.several else None

    def _unused(self) -> list[Any]:
        made = (part.reference() for part in self._parts.values() if part.is_made and not part.is_used)
        return [tensor for tensor in made if tensor is not None]

    def _meet(self, tensor: object) -> Part:
        part = self._parts.get(id(tensor))
        if part is None or part.reference() is not tensor:
            provenance = self._stack.provenance
            known = provenance.know(tensor, self._backend)
            is_unread = self.name in names.SUBSCRIPTS or (self.name in names.OVERWRITING and not self._parts)
            value = known.value if is_unread else provenance.read(known)
            self._operands.setdefault(known.serial, value)
            self.known_operands.append(known)
            self._since = provenance.last_serial
            part = self._parts[id(tensor)] = Part(known.reference, value, False)
        part.is_used = True
        return part

    def _target(self, tensor: object) -> tuple[TensorState, TensorValue] | None:
        """None for a tensor that the step has made for itself."""
        if self._parts[id(tensor)].is_made and self.name not in names.SUBSCRIPTS:
            return None
        known = self._stack.provenance.know(tensor, self._backend)
        return known, known.value

    def _describe(self, value: Any) -> Value:
        """An operator's argument, as the program gave it."""
        part = self._parts.get(id(value))
        if part is not None and part.operand is not None and part.reference() is value:
            return part.operand
        if type(value) is list and not (0 < len(value) <= ITEMS_AT_DEPTH[0] and type(value[0]) is int):
            return GroupValue("list", len(value), tuple(map(self._describe, value[:MAX_TENSORS])))
        return self._stack.describer.describe(value)
