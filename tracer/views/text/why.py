"""`tracer why`: the history of a name, or where a step's operands came from."""

from collections.abc import Iterator
from functools import cached_property

from tracer.analysis.axes import Axes
from tracer.analysis.dataflow.flow import Flow, version
from tracer.analysis.dataflow.lineage import Lineage
from tracer.analysis.dataflow.shape_arithmetic import shape_arithmetic
from tracer.analysis.dataflow.wiring import Wirer
from tracer.analysis.events import enclosing, given, is_module_call
from tracer.analysis.labels.caveats import caveats, why_no_sources
from tracer.analysis.labels.formatting import MAX_LISTED, number, plural, round_label, shorten
from tracer.analysis.labels.names import Labels
from tracer.analysis.numbers.call_values import CallValue, CallValues
from tracer.analysis.numbers.health import Health
from tracer.analysis.origins import users_line
from tracer.analysis.state.registries import RegistryHistory
from tracer.analysis.stepping.history import HistoryEntry, Subject, SubjectHistory, find_subject
from tracer.errors import TracerError
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES, Change
from tracer.trace.values import ModuleValue, TensorValue, Value, leaves, tensors_in
from tracer.views.numbers import call_value_words, summary_words
from tracer.views.rows import Layout, Line, Row

MAX_ENTRIES = 40
MAX_WAY_BACK = 24
MAX_VALUES = 12
VERB = 13


class Why:
    def __init__(self, trace: Trace, history: RegistryHistory, layout: Layout) -> None:
        self._trace, self._history, self._layout = trace, history, layout
        self._labels, self._wirer = Labels(trace), Wirer(trace, history)
        self._flow, self._call_values = Flow(trace), CallValues(trace, self._labels)
        self._lineage, self._axes = Lineage(trace), Axes(trace)
        self._margin = max(4, len(str(len(trace.events))))

    def lines(self, question: str) -> list[Line]:
        """A number means a step. `net.0` is the way to name a module that has only a number."""
        trace, digits = self._trace, question.replace(",", "")
        if not digits.isdecimal():
            lines = [
                line
                for each in find_subject(trace, self._history, question)
                for line in ([], *self._subject_lines(each))
            ][1:]
        elif len(digits) < 19 and 1 <= int(digits) <= len(trace.events):
            lines = list(self._step(trace.event(int(digits))))
        else:
            raise TracerError(f"there is no step {shorten(question, 40)}: the last is {len(trace.events):,}.")
        notes = caveats(trace) + list(filter(None, [why_no_sources(trace)]))
        return (
            lines
            + [[]] * bool(notes)
            + [line for note in notes for line in self._layout.lines(Row([(note, "quiet")]))]
        )

    def _row(
        self, verb: str, text: Line, event: Event | None = None, has_place: bool = True
    ) -> Iterator[Line]:
        """The text wraps under itself, and the user's line stands at the right."""
        file, line = users_line(self._trace, event) if event and has_place else (None, None)
        where = f"{file.rpartition('/')[2]}:{line}" if file else ""
        inner = self._layout._replace(
            width=self._layout.width - self._margin - VERB - 1 - (len(where) + 2) * bool(where)
        )
        for place, words in enumerate(inner.lines(Row(text))):
            head = [
                (f"{event.step if event and not place else '':>{self._margin}} ", "quiet"),
                (f"{'' if place else verb:<{VERB}}", "heading"),
            ]
            yield from self._layout.lines(Row([*head, *words], where="" if place else where, wraps=False))

    # ---- A name

    def _subject_lines(self, subject: Subject) -> Iterator[Line]:
        history = SubjectHistory(self._trace, self._history, self._labels, subject)
        now = self._entry(subject)
        name = ".".join(filter(None, (self._labels.module(subject.module), subject.attribute)))
        what = self._labels.classes_of(subject.module) if subject.attribute is None else self._sort(now)
        yield from self._layout.lines(Row([(name, "module"), (f"  {what}", "")]))
        repeats: dict[tuple[str, str, object], list[HistoryEntry]] = {}
        for entry in history.entries():
            is_routine = entry.verb in ("used", "updated", "called", "changed")
            place = users_line(self._trace, entry.event) if is_routine else entry.event.step
            repeats.setdefault((entry.verb, entry.words, place), []).append(entry)
        told = list(repeats.values())
        for place, entries in enumerate(told):
            if len(told) <= MAX_ENTRIES or not MAX_ENTRIES // 2 <= place <= len(told) - MAX_ENTRIES // 2:
                yield from self._repeated_entry(entries)
            elif place == MAX_ENTRIES // 2:
                yield from self._row("", [(f"⋯ {len(told) - MAX_ENTRIES + 1:,} more", "quiet")])
        yield []
        standing = self._standing(subject, now) if now else iter(())
        for verb, words in self._standing_of_module(subject) if subject.attribute is None else standing:
            yield from self._row(verb, [(words, "")])

    def _repeated_entry(self, entries: list[HistoryEntry]) -> Iterator[Line]:
        first, last = entries[0], entries[-1]
        again = f"; {len(entries):,} times, last at step {last.event.step}" if last is not first else ""
        yield from self._row(
            first.verb, [(first.words, ""), (again, "quiet")], first.event, not first.is_noticed
        )
        if first.write and last.write and (after := self._trace.summary(last.write.after)):
            before = self._trace.summary(first.write.before) if first.verb != "initialised" else None
            yield from self._row(
                "",
                [(f"{summary_words(before)} → " if before else "", "quiet"), (summary_words(after), "quiet")],
            )

    def _entry(self, subject: Subject) -> Change | None:
        """The attribute's entry in its registry when the recording ended."""
        entries = (self._history.entries(subject.module, each) for each in (*REGISTRIES, ATTRIBUTES))
        return next(filter(None, (each.get(subject.attribute or "") for each in entries)), None)

    def _sort(self, entry: Change | None) -> str:
        if entry is None:
            return "no longer there"
        sort = {"_parameters": "a parameter", "_buffers": "a buffer"}.get(entry.registry, "a plain attribute")
        return f"{sort}: {self._labels.value(entry.value)}"

    def _standing_of_module(self, subject: Subject) -> Iterator[tuple[str, str]]:
        below = self._history.below([subject.module])
        own = [each for each in self._health.parameters if each.module in below]
        trainable, changed = sum(each.trainable for each in own), sum(bool(each.changed) for each in own)
        counts = f"{len(own):,}, of which {trainable:,} trainable" + f", {changed:,} changed" * bool(changed)
        yield "parameters", counts if own else "none"
        if own:
            yield "optimizer", ", ".join(dict.fromkeys(each.optimizer or "none" for each in own))
        yield "state_dict", self._key(subject)

    def _standing(self, subject: Subject, entry: Change) -> Iterator[tuple[str, str]]:
        value = entry.value
        if entry.registry == ATTRIBUTES:
            yield "not filed", _why_plain(value)
        if isinstance(value, TensorValue) and (value.requires_grad or value.parameter):
            yield from self._learning(value, self._health)
        elif entry.registry == "_buffers":
            yield "optimizer", "none: parameters() yields no buffer"
        if entry.registry == ATTRIBUTES or not isinstance(value, TensorValue):
            yield "state_dict", "no: state_dict has only _parameters and _buffers"
        else:
            yield "state_dict", self._key(subject) if entry.persistent else "no: persistent=False"

    def _key(self, subject: Subject) -> str:
        info = self._trace.modules[subject.module]
        root = self._trace.modules[info.root]
        if root.holder is not None:
            return f"no: {self._labels.module(root.holder)} keeps {root.held_as} without registering it"
        if info.detached:
            return "no: the module was replaced or deleted"
        prefixes = self._prefixes(subject.module)
        if subject.attribute is None:
            return (
                f"its keys start with {' and '.join(map(repr, prefixes))}"
                if info.path
                else "its keys have no prefix"
            )
        keys = " and ".join(repr(prefix + subject.attribute) for prefix in prefixes)
        return f"under the key{'s' * (len(prefixes) > 1)} {keys}"

    def _prefixes(self, module: int) -> list[str]:
        """A module that is registered twice is saved twice."""
        info = self._trace.modules[module]
        aliases = [
            ".".join(filter(None, (self._trace.modules[parent].path, name)))
            for parent in self._history.below([info.root])
            for name, child in self._history.children(parent).items()
            if child == module
        ]
        return [path and f"{path}." for path in dict.fromkeys([info.path, *aliases])][:MAX_VALUES]

    @cached_property
    def _health(self) -> Health:
        return Health(self._trace, self._history, self._labels)

    def _learning(self, tensor: TensorValue, health: Health) -> Iterator[tuple[str, str]]:
        round, size = health.gradients.get(tensor.tensor, (0, None))
        if size is not None:
            words = f"its norm was {number(size)}" + f" in round {round}" * (len(self._trace.losses) > 1)
        elif not tensor.requires_grad:
            words = "none: it is frozen, with requires_grad=False"
        elif not health.has_backward:
            words = "none yet: there was no backward pass"
        elif health.is_gradient_known(tensor.tensor):
            words = "none: no backward pass was seen to reach it"
        else:
            words = "unknown: this trace does not have it"
        yield "gradient", words
        holders = f"it is in none of the program's {plural(len(self._trace.optimizers), 'optimizer')}"
        yield (
            "optimizer",
            health.optimizers.get(tensor.tensor)
            or (holders if self._trace.optimizers else "the program made none"),
        )

    # ---- A step

    def _step(self, event: Event) -> Iterator[Line]:
        when = round_label(self._trace, event.step)
        yield from self._row("step", [*self._title(event), (when and f", in {when}", "quiet")], event)
        file, line = users_line(self._trace, event)
        if file and (source := self._trace.files[file].lines.get(line or 0, "").strip()):
            yield from self._row("", [(source, "source")])
        for verb, call_values in (
            ("takes", self._call_values.given(event)),
            ("gives", self._call_values.outcome(event)),
        ):
            for place, call_value in enumerate(call_values[:MAX_VALUES]):
                yield from self._row("" if place else verb, self._call_value(call_value, verb == "takes"))
            if call_values[MAX_VALUES:]:
                yield from self._row("", [(f"⋯ {len(call_values) - MAX_VALUES:,} more", "quiet")])
        if event.error:
            yield from self._row("raised", [(event.error, "error")])
        for place, words in enumerate(words for op in self._ops(event) for words in shape_arithmetic(op)):
            yield from self._row(
                "" if place else "shape", [(words, "quiet" if words.startswith("that is") else "")]
            )
        if words := self._axes_words(event):
            yield from self._row("axes", [(words, "shape")])
        if not given(event) and not tensors_in(event.result):
            yield from self._row("", [("It neither takes nor gives a tensor.", "quiet")])
        if way := list(self._way_back(event)):
            yield from ([], [("BACK TO THE INPUT", "heading")], *way)

    def _axes_words(self, event: Event) -> str:
        """`[B=2,T=7,48] → [B,n_head=4,T,12]`; empty if no axis has a name."""
        told: dict[str, int] = {}
        sides = [
            ", ".join(self._axes.label(tensor, event, told, implied=True) for tensor in tensors[:MAX_LISTED])
            for tensors in (self._flow.operands(event), tensors_in(event.result))
        ]
        return " → ".join(filter(None, sides)) if told else ""

    def _call_value(self, call_value: CallValue, is_operand: bool) -> Line:
        line = [(f"{call_value.name} ", "registry"), *call_value_words(call_value)]
        tensor = call_value.tensor
        if tensor is None or not is_operand:
            return line
        if name := self._labels.tensor_name(tensor.tensor):
            return [*line, (f"; it is {name}", "quiet")]
        maker = self._maker(tensor)
        return [*line, (f"; from step {maker.step}" if maker else "; its maker was not seen", "quiet")]

    def _ops(self, event: Event) -> list[Event]:
        """The op that a step is, is in, or consists of."""
        if event.kind in ("function", "kernel"):
            return [each for each in (event, *enclosing(self._trace, event)) if each.kind == "function"][:1]
        units = self._wirer.units(event)
        ops = [op for op in units if op.kind == "function" and tensors_in(op.result)]
        changing = [
            op
            for op in ops
            if [t.shape for t in given(op)[:1]] != [tensors_in(op.result)[0].shape]
            and self._flow.operands(op)
        ]
        return [] if any(map(is_module_call, units)) or len(changing) > 3 else changing or ops[-1:]

    def _maker(self, tensor: TensorValue) -> Event | None:
        """The layer or the outermost op that wrote it."""
        if tensor.source is None:
            return None
        maker = self._trace.event(tensor.source)
        for outer in enclosing(self._trace, maker):
            is_result = version(tensor) in map(version, tensors_in(outer.result))
            if outer.kind == "function" or (
                is_module_call(outer) and is_result and self._wirer.is_layer(outer)
            ):
                maker = outer
        return maker

    def _way_back(self, event: Event) -> Iterator[Line]:
        """Along the operands that lead to the model's input. Where others join, their steps are named."""
        way: list[tuple[Event | None, TensorValue, list[int]]] = []
        user: Event | None = event
        while user and (sources := self._sources(user)):
            user, tensor = max(sources, key=lambda pair: self._lineage.rank(pair[1]))
            if way:
                way[-1][2].extend(dict.fromkeys(m.step for m, _ in sources if m and m is not user))
            way.append((user, tensor, []))
        told: dict[str, int] = {}
        for place, (maker, tensor, others) in enumerate(way):
            if len(way) <= MAX_WAY_BACK or not MAX_WAY_BACK - 6 <= place < len(way) - 5:
                joins = (
                    f"; also from step {', '.join(map(str, others[:6]))}{', …' * (len(others) > 6)}"
                    if others
                    else ""
                )
                title, name = self._title(maker) if maker else [], self._input_name(tensor)
                remark = f"; it is {name}" if maker and name else name
                shape = self._axes.label(tensor, maker, told)
                words = [(f"{shape} ", "shape"), *title, (remark, ""), (joins, "quiet")]
                yield from self._row("", words, maker)
            elif maker and place == MAX_WAY_BACK - 6:
                yield from self._row(
                    "", [(f"⋯ {len(way) - MAX_WAY_BACK + 1:,} more; ask why {maker.step}", "quiet")]
                )

    def _sources(self, event: Event) -> list[tuple[Event | None, TensorValue]]:
        """Its operands with their makers. A model's input counts even if its maker was not seen."""
        return [
            (maker, tensor)
            for tensor in self._flow.inputs(event)
            if ((maker := self._maker(tensor)) and maker.step < event.step)
            or (maker is None and version(tensor) in self._lineage.model_inputs)
        ]

    def _input_name(self, tensor: TensorValue) -> str:
        """`ids, the input of net`; empty if it is no input of a model."""
        call = self._lineage.model_inputs.get(version(tensor))
        if call is None or call.module is None:
            return ""
        name = dict(self._wirer.input_names(call))[version(tensor)]
        return f"{name}, " * (name != "input") + f"the input of {self._labels.module(call.module)}"

    def _title(self, event: Event) -> Line:
        if event.module is None or event.kind in ("function", "kernel"):
            return [(shorten(event.name or self._labels.written(event), 60), "function")]
        what = (
            self._labels.class_of(event.module)
            if event.kind == "call"
            else event.name
            if event.kind == "backward"
            else self._labels.function(event)
        )
        return [(self._labels.module(event.module), "module"), (f" {what}", "")]


def _why_plain(value: Value | None) -> str:
    if isinstance(value, TensorValue):
        return (
            "it is a tensor but not a Parameter, so Module.__setattr__ left it in __dict__. parameters(), "
            ".to() and state_dict skip it. nn.Parameter(...) would make it trainable; register_buffer "
            "would only save and move it"
        )
    holds_module = any(isinstance(each, ModuleValue) for each in leaves(value))
    if holds_module or any(each.parameter for each in tensors_in(value)):
        return (
            "Module.__setattr__ does not look inside a list, tuple or dict, so parameters(), .to() and "
            "state_dict miss what it holds. nn.ModuleList, nn.ModuleDict and nn.ParameterList register theirs"
        )
    return "it is neither a Parameter nor a Module, so it stays in __dict__, as on any other object"
