"""Which line of the user's code a finding points to."""

import re

from tracer.analysis.origins import Place, is_called_by_program, is_called_by_user, is_users, users_line
from tracer.diagnoses.evidence.events import EventIndex
from tracer.diagnoses.evidence.modules import ModuleIndex
from tracer.diagnoses.evidence.training import TrainingIndex
from tracer.trace import Trace
from tracer.trace.events import Event


class Places:
    def __init__(
        self, trace: Trace, events: EventIndex, modules: ModuleIndex, training: TrainingIndex
    ) -> None:
        self._trace, self._events, self._modules, self._training = trace, events, modules, training

    def is_users(self, file: str | None) -> bool:
        return is_users(self._trace, file)

    def of(self, event: Event) -> Place:
        return users_line(self._trace, event)

    def of_module(self, module: int | None) -> Place | None:
        """The user's line that made a layer; for a copy, the one that made the only one of its class."""
        if module in self._modules.built and module is not None:
            return self.of(self._modules.built[module])
        same_class = [
            m
            for m in self._modules.built
            if module is not None and self._trace.modules[m].cls == self._trace.modules[module].cls
        ]
        return self.of_module(same_class[0]) if len(same_class) == 1 else None

    def of_optimizer(self, optimizer: int) -> Place | None:
        made = self._training.creation(optimizer)
        return made and self.of(made)

    def of_settings(self, op: Event) -> Place:
        """Where an op got its settings: on its line, or where its layer was made."""
        layer = self.layer_of(op)
        return (layer and self.of_module(layer.module)) or self.of(op)

    def of_use(self, op: Event) -> Place:
        """The line that uses an op: its call, or for a layer of a Sequential, where it is listed."""
        layer = self.layer_of(op)
        return self.of_settings(op) if layer and not is_called_by_user(self._trace, layer) else self.of(op)

    def matching(self, pattern: str) -> list[Place]:
        """Those of the user's recorded lines that match, for what is no call: `opt.step` without brackets."""
        return [
            (file, number)
            for file, source in self._trace.files.items()
            if self.is_users(file)
            for number, text in source.lines.items()
            if re.search(pattern, text.partition("#")[0].rstrip())
        ]

    def matching_before(self, event: Event, pattern: str) -> Place | None:
        """The nearest matching line at or above an event's own, in the same function."""
        file, line = self.of(event)
        functions = self._trace.files[file].functions.items() if file else ()

        def function_start(number: int | None) -> int:
            return max([first for first, last in functions if first <= (number or 0) <= last], default=0)

        near = [p for p in self.matching(pattern) if p[0] == file and (p[1] or 0) <= (line or 0)]
        return next(
            (place for place in reversed(near) if function_start(place[1]) == function_start(line)), None
        )

    def layer_of(self, op: Event) -> Event | None:
        """The call of the backend's layer that runs an op; None if the program calls the op itself."""
        call = op if op.kind == "call" else self._events.nearest(op, "call")
        is_own = op.kind != "call" and is_called_by_program(self._trace, op)
        return None if is_own or call is None or op.namespace == "optim" else call
