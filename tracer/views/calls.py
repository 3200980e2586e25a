"""The call trace: focused events arranged in rows, under a heading for each phase."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tracer.analysis.focus import Focused
from tracer.analysis.phases import is_backend_code, short_name
from tracer.trace import Event
from tracer.values import NONE, ModuleValue
from tracer.views.labels import PHASE_TITLES, plural, shorten
from tracer.views.phrases import ARROW, Phrases
from tracer.views.rows import Line, Row

MAX_GUIDE_LEVELS = 12
MAX_MERGED_OPS = 4
MAX_GRAPH_NAMES = 12
MAX_INLINE_SOURCE = 52

# A call of these kinds shares its row with the only call that it makes.
_LEADS_ON = {"call", "forward", "method", "function", "setattr"}


@dataclass
class _Item:
    """A row, and the events to be listed below it."""

    text: Line
    step: int | None = None
    result: str = ""
    where: str = ""
    inside: list[Event] = field(default_factory=list)
    extra: list["_Item"] = field(default_factory=list)  # rows below it that are no events
    context: int | None = None  # the module whose call this is
    is_source: bool = False
    is_heading: bool = False


def call_rows(shown: Focused) -> Iterator[Row]:
    return _CallTrace(shown).rows()


class _CallTrace:
    def __init__(self, shown: Focused) -> None:
        self._shown = shown
        self._phrases = Phrases(shown)
        self._labels = self._phrases.labels
        self._detail = shown.focus.detail
        self._quoted: tuple[str | None, int | None] | None = None  # the source line shown last
        self._told_base_init = False

    def rows(self) -> Iterator[Row]:
        """With a stack in place of recursion. Items are made lazily, so "first time" is in reading order."""
        stack = [(self._top_items(), "", True)]
        while stack:
            items, guides, is_top = stack[-1]
            entry = next(items, None)
            if entry is None:
                stack.pop()
                continue
            item, is_last = entry
            if item.is_heading:
                yield Row([])
                yield Row(item.text, where=item.where, wraps=False, in_margin=True)
                continue
            branch = "" if is_top else "│ " if item.is_source else "└ " if is_last else "├ "
            yield Row(
                item.text, item.step, _bounded(guides) + branch, item.result, item.where, not item.is_source
            )
            if item.inside or item.extra:
                below = guides + ("" if is_top else "  " if is_last else "│ ")
                stack.append((self._inner_items(item), below, False))

    def _top_items(self) -> Iterator[tuple[_Item, bool]]:
        phase = None
        for group in self._statements(self._shown.children(None)):
            main = next((event for event in group if event.kind in ("call", "forward")), group[0])
            if self._shown.phases[main.step] != phase or main.kind in ("call", "forward"):
                phase, self._quoted = self._shown.phases[main.step], _site(main)
                yield self._heading(main), False
            yield from self._statement_items(group, None)

    def _inner_items(self, parent: _Item) -> Iterator[tuple[_Item, bool]]:
        for index, item in enumerate(parent.extra):
            yield item, not parent.inside and index == len(parent.extra) - 1
        groups = self._statements(parent.inside)
        for group in groups:
            for item, is_last in self._statement_items(group, parent.context):
                yield item, is_last and group is groups[-1]

    def _statements(self, events: list[Event]) -> list[list[Event]]:
        """Neighbouring calls from one line belong together."""
        groups: list[list[Event]] = []
        for event in events:
            previous = groups[-1][-1] if groups else None
            if previous and _site(previous) == _site(event) and not self._needs_heading(previous, event):
                groups[-1].append(event)
            else:
                groups.append([event])
        return groups

    def _needs_heading(self, previous: Event, event: Event) -> bool:
        """One line may build a model, call it and go backward. `Net().to(device)` stays one statement."""
        phases = {self._shown.phases[each.step] for each in (previous, event)}
        is_second_call = event.kind == "call" and previous.kind == "call"
        return event.parent is None and (is_second_call or (len(phases) > 1 and phases != {"build", "state"}))

    def _heading(self, event: Event) -> _Item:
        title = PHASE_TITLES[self._shown.phases[event.step]]
        text = self._labels.caller_text(event) if self._is_users_line(event) else ""
        if event.kind in ("call", "forward") and event.module is not None:
            arguments = ", ".join(
                (f"{a.name}=" if a.name and event.kind == "call" else "")
                + self._labels.value(a.value, event.module)
                for a in event.args
            )
            method = ".forward" if event.kind == "forward" else ""
            text = f"{self._labels.module(event.module)}{method}({arguments})"
        return _Item([(f"{title:<6} ", "heading"), (text, "")], where=self._where(event), is_heading=True)

    def _statement_items(self, group: list[Event], context: int | None) -> Iterator[tuple[_Item, bool]]:
        """The rows for one line of the program, each with whether it is the last."""
        first = group[0]
        is_new_line = _site(first) != self._quoted and self._detail != "all" and self._is_users_line(first)
        is_quoted = is_new_line and any(_builds(event, context) for event in group)
        is_routine = is_quoted and self._is_routine_assignment(group)
        if is_routine and not self._phrases.first_time("not yet registered"):
            yield self._assignment_in_one_row(group), True
            return
        if is_quoted:
            self._quoted = _site(first)
            source = [(self._labels.caller_text(first), "source")]
            yield _Item(source, where=self._where(first), is_source=True), False
        runs = self._runs(group)
        for run in runs:
            item = self._merged(run, context) if len(run) > 1 else self._item(run[0], context)
            if is_routine and run is runs[0]:
                item.text += self._not_yet_registered(first, group[1])
            if self._detail == "all" or (is_new_line and not is_quoted):
                item.where = self._where(first)
            fold = self._shown.folds.get(run[-1].step)
            yield item, fold is None and run is runs[-1]
            if fold is not None:
                yield _Item(self._phrases.fold(fold, run[-1], context)), run is runs[-1]

    def _is_routine_assignment(self, group: list[Event]) -> bool:
        """`self.fc = nn.Linear(...)`, where the story has nothing new to say of the layer's inside."""
        if self._detail != "story" or [event.kind for event in group] != ["init", "setattr"]:
            return False
        built, filed = group
        _, inside = self._chain(built)
        is_same = bool(filed.args) and filed.args[-1].value == ModuleValue(built.module or 0)
        is_plain = not inside and not self._shown.children(filed.step) and not built.error
        has_fold = any(event.step in self._shown.folds for event in group)
        return is_same and is_plain and filed.registry == "_modules" and not has_fold

    def _not_yet_registered(self, built: Event, filed: Event) -> Line:
        assert filed.module is not None
        registry = self._phrases.registry(filed.module, "_modules", self._shown.history.after(built), [])
        return [("  built, not yet registered: ", ""), *registry]

    def _assignment_in_one_row(self, group: list[Event]) -> _Item:
        built, filed = group
        assert filed.module is not None
        source = self._labels.caller_text(built)
        source = source if len(source) <= MAX_INLINE_SOURCE else source[: MAX_INLINE_SOURCE - 1] + "…"
        earlier = self._shown.history.entries(
            filed.module, "_modules", self._shown.history.before(filed.step)
        )
        registry = [
            ("_modules", "registry"),
            (" {…, " if earlier else " {", ""),
            (f"+{filed.name}", "added"),
            ("}", ""),
        ]
        return _Item([(source, "source"), ARROW, *registry], built.step, where=self._where(built))

    def _runs(self, group: list[Event]) -> list[list[Event]]:
        """Plain ops from one line share a row, and so do a container's `add_module` calls."""
        runs: list[list[Event]] = []
        for event in group:
            previous = runs[-1][-1] if runs else None
            if (
                previous is not None
                and self._detail == "story"
                and (previous.kind, previous.module) == (event.kind, event.module)
                and (
                    event.kind == "add_module"
                    or (event.kind == "function" and len(runs[-1]) < MAX_MERGED_OPS)
                )
                and not any(each.error or self._shown.children(each.step) for each in (previous, event))
                and previous.step not in self._shown.folds
            ):
                runs[-1].append(event)
            else:
                runs.append([event])
            runs[-1] += self._folded_additions(event)
        return runs

    def _folded_additions(self, event: Event) -> list[Event]:
        """`add_module ×4` says more than one call and "3 more times", in half the lines."""
        fold = self._shown.folds.get(event.step)
        if fold is None or fold.like != event.step or fold.times is None or self._detail != "story":
            return []
        if event.kind != "add_module" or self._shown.children(event.step):
            return []
        return [
            each for each in self._shown.whole.events[fold.first - 1 : fold.last] if each.kind == "add_module"
        ]

    def _merged(self, run: list[Event], context: int | None) -> _Item:
        first, last = run[0], run[-1]
        if first.kind == "function":
            return _Item(self._listed(run), first.step, self._phrases.result(last))
        names = [event.name or "" for event in run]
        subject = self._phrases.subject(first, context)
        text = [*subject, (": " if subject else "", ""), (f"add_module ×{len(run)}", "")]
        return _Item(text + self._phrases.landing(last, names), first.step)

    def _listed(self, events: list[Event]) -> Line:
        return [span for event in events for span in ((", ", ""), *self._phrases.in_brief(event, False))][1:]

    def _chain(self, event: Event) -> tuple[list[Event], list[Event]]:
        """The calls that share `event`'s row, and those that are left to list below it."""
        chain, inside = [event], self._shown.children(event.step)
        while inside and self._detail != "all" and inside[0].step not in self._shown.folds:
            last, first = chain[-1], inside[0]
            if last.kind == "init":
                is_brief = self._told_base_init or is_backend_code(self._shown, last)
                goes_on = _is_base_init(first, last.module) and is_brief
            else:
                is_same = first.module == last.module and first.kind != "hook" and first.thread == last.thread
                goes_on = len(inside) == 1 and last.kind in _LEADS_ON and is_same
                goes_on = goes_on and (is_backend_code(self._shown, last) or first.kind == "function")
                if last.kind == "forward" and len(chain) > 2 and self._reaches_kernel(first):
                    goes_on = (
                        False  # `__call__` to `forward` fills one row, and `forward` to the kernel another
                    )
            if not goes_on:
                break
            chain.append(first)
            inside = self._shown.children(first.step) + inside[1:]
        return chain, inside

    def _reaches_kernel(self, event: Event) -> bool:
        while len(inside := self._shown.children(event.step)) == 1:
            event = inside[0]
        return event.kind == "kernel"

    def _item(self, event: Event, context: int | None) -> _Item:
        chain, inside = self._chain(event)
        last, phrases = chain[-1], self._phrases
        has_heading = event.parent is None and event.kind in ("call", "forward")
        subject = [] if has_heading else phrases.subject(event, context)
        text = self._words(chain, bool(subject))
        if self._is_list_of_functions(last, inside):
            text, inside = [*text, ARROW, *self._listed(inside)], []
        if subject:
            is_shortcut = [each.kind for each in chain] == ["call", "function"]
            text = [*subject, ARROW if is_shortcut else (": ", ""), *text]
        if event.thread and self._shown.whole.event(event.step).parent is None:
            text.insert(0, (f"thread {event.thread}: ", "quiet"))
        text += self._remarks(event, last, inside)
        result = (
            self._labels.value(event.result, event.module) if self._detail == "all" else phrases.result(event)
        )
        result = "" if event.result == NONE else result
        extra = self._native_graph(event)
        if self._detail != "all" and (registries := phrases.new_registries(last)):
            self._told_base_init = True
            if len(chain) > 1:
                extra.append(_Item(registries))
            else:
                text += [("  ", ""), *registries]
        context = context if event.module is None else event.module
        return _Item(text, event.step, result, inside=inside, extra=extra, context=context)

    def _words(self, chain: list[Event], has_subject: bool) -> Line:
        if self._detail == "all":
            return self._phrases.in_full(chain[0])
        parts = [self._phrases.in_brief(event, event is not chain[-1]) for event in chain]
        if chain[0].kind == "call":
            if not any(short_name(event) == "_call_impl" for event in chain):
                parts = parts[1:] if has_subject and len(chain) > 1 else parts
                if has_subject and len(chain) == 1 and chain[0].module is not None:
                    parts = [[(self._labels.class_of(chain[0].module), "")]]
            elif self._phrases.first_time("__call__"):
                parts[0] = [(f"__call__ is {short_name(chain[0])}", "")]
        return [span for part in parts for span in (ARROW, *part)][1:]

    def _is_list_of_functions(self, last: Event, inside: list[Event]) -> bool:
        """Such as `reset_parameters → nn.init.kaiming_uniform_, nn.init.uniform_`."""
        return (
            self._detail == "story"
            and 0 < len(inside) <= MAX_MERGED_OPS
            and last.kind in ("method", "forward", "call")
            and is_backend_code(self._shown, last)
            and all(event.kind == "function" and not event.error for event in inside)
            and not any(self._shown.children(e.step) or e.step in self._shown.folds for e in inside)
        )

    def _remarks(self, event: Event, last: Event, inside: list[Event]) -> Line:
        remarks: Line = []
        whole = self._shown.whole
        if last.step in self._shown.closed:
            like = self._shown.closed[last.step]
            is_layer = last.kind == "init" and is_backend_code(self._shown, last)
            remarks.append((" …" + (f" as at step {like}" if like and not is_layer else ""), "quiet"))
        if event.kind == "forward" and self._detail != "all":
            outer = whole.event(whole.event(event.step).parent or event.step)
            if outer.step == event.step or outer.module != event.module:
                remarks.append(("  called directly: no __call__, no hooks", "warning"))
        inner_error = next((e.error for e in reversed(inside) if e.error and e.end == last.end), None)
        if (
            last.error
            and not inner_error
            and self._detail != "all"
            and last.kind in ("function", "forward", "call")
        ):
            shapes = [self._labels.value(a.value) for a in last.args if hasattr(a.value, "shape")]
            remarks.append((f" on {', '.join(shapes[:3])}" if shapes else "", "shape"))
        return remarks + self._phrases.outcome(last if last.error else event, inner_error)

    def _native_graph(self, event: Event) -> list[_Item]:
        """PyTorch runs its backward nodes unseen, so name them from the graph."""
        if event.kind != "backward" or event.graph is None or event.node is not None or self._detail == "all":
            return []
        if "minitorch" in self._shown.backend or event.step in self._shown.closed:
            return []
        nodes = self._shown.graphs[event.graph].nodes
        names = [node.name for node in nodes if node.tensor is None]
        leaves = len(nodes) - len(names)
        listed = ", ".join(names[:MAX_GRAPH_NAMES]) + (", …" if len(names) > MAX_GRAPH_NAMES else "")
        text = [
            ("native nodes: ", "quiet"),
            (listed, "function"),
            (f"; they fill {plural(leaves, '.grad')}", ""),
        ]
        return [_Item(text)]

    def _is_users_line(self, event: Event) -> bool:
        source = self._shown.files.get(event.caller_file or "")
        return (
            source is not None
            and source.origin in ("user", "library")
            and bool(self._labels.caller_text(event))
        )

    def _where(self, event: Event) -> str:
        if not event.caller_file or event.caller_file.startswith("<"):
            return ""
        if self._detail != "all" and not self._is_users_line(event):
            return ""
        return f"{shorten(event.caller_file.rpartition('/')[2], 24)}:{event.caller_line}"


def _site(event: Event) -> tuple[str | None, int | None]:
    return event.caller_file, event.caller_line


def _is_base_init(event: Event, module: int | None) -> bool:
    return event.kind == "init" and event.module == module


def _builds(event: Event, context: int | None) -> bool:
    """Such a line is worth quoting: the rows alone would not say what the program wrote."""
    return event.kind in ("init", "setattr", "add_module") and not _is_base_init(event, context)


def _bounded(guides: str) -> str:
    """Beyond some depth, a number says it better than more lines."""
    levels = len(guides) // 2
    return guides if levels <= MAX_GUIDE_LEVELS else f"({levels} deep) ".rjust(2 * MAX_GUIDE_LEVELS)
