"""One row of the call trace: a call, together with the chain of calls that it alone leads to."""

from __future__ import annotations

import heapq
from collections import Counter
from dataclasses import dataclass, field

from tracer.analysis.events import is_in_forward, is_recomputation, short_name
from tracer.analysis.focus import Focused
from tracer.analysis.labels.formatting import RECOMPUTED
from tracer.analysis.origins import is_backend_code
from tracer.analysis.state.registries import changes_to
from tracer.analysis.state.settings import settings
from tracer.trace.events import Event
from tracer.trace.tables import COMPILED, Graph, GraphNode
from tracer.trace.values import NONE, TensorValue
from tracer.views.rows import Line
from tracer.views.text.data_notes import DataNotes
from tracer.views.text.event_labels import ARROW, EventLabels

MAX_LISTED = 4
MAX_GRAPH_NAMES = 12

# A call of these kinds shares its row with the only call that it makes.
_LEADS_ON = {"call", "forward", "method", "function", "setattr"}


@dataclass(eq=False, repr=False)
class Item:
    """A row, and the events to be listed below it."""

    text: Line
    step: int | None = None
    result: str = ""
    where: str = ""
    inside: list[Event] = field(default_factory=list)
    extra: list[Item] = field(default_factory=list)  # rows below it that are no events
    context: int | None = None  # the module whose call this is
    covers: list[Event] = field(default_factory=list)  # the computing steps that the row stands for
    forward: Event | None = None  # the function whose body the events below are
    note: Line = field(default_factory=list)
    is_source: bool = False
    is_heading: bool = False


class CallRows:
    def __init__(self, shown: Focused, event_labels: EventLabels, data: DataNotes) -> None:
        self._data = data
        self._compiled = {span.inside for span in shown.unheard if span.reason == COMPILED}
        self._has_frozen = any(
            isinstance(c.value, TensorValue) and c.value.parameter and not c.value.requires_grad
            for c in changes_to(shown.whole, "_parameters")
        )
        self._shown = shown
        self._event_labels = event_labels
        self._labels = event_labels.labels
        self._detail = shown.focus.detail
        self._told_base_init = False

    def item(self, event: Event, context: int | None) -> Item:
        chain, inside = self.chain(event)
        last, event_labels = chain[-1], self._event_labels
        has_heading = event.parent is None and event.kind in ("call", "forward")
        subject = [] if has_heading else event_labels.subject(event, context)
        text = self._words(chain, bool(subject))
        told = chain
        if self._is_list_of_functions(last, inside):
            text, told, inside = [*text, ARROW, *self.listed(inside)], chain + inside, []
        if last.step in self._compiled:
            text += [ARROW, ("compiled code" if last.kind != "call" else "_compiled_call_impl", "warning")]
        if subject:
            is_shortcut = [each.kind for each in chain] == ["call", "function"]
            text = [*subject, ARROW if is_shortcut else (": ", ""), *text]
        if event.thread and self._shown.whole.event(event.step).parent is None:
            text.insert(0, (f"thread {event.thread}: ", "quiet"))
        text += self._remarks(chain, inside)

        extra = self._native_graph(event)
        if registries := event_labels.new_registries(last):
            self._told_base_init = True
            if len(chain) > 1:
                extra.append(Item(registries))
            else:
                text += [("  ", ""), *registries]
        context = context if event.module is None else event.module
        item = Item(text, event.step, event_labels.result(event), inside=inside, extra=extra, context=context)
        is_body = last.kind == "forward" or (last.kind == "method" and not is_backend_code(self._shown, last))
        item.forward = last if is_body else None
        if event.kind == "call":
            item.note = joined(
                [(", ".join(settings(event, self._shown, self._shown.history)), "quiet")],
                [("frozen" * self._is_newly_frozen(event), "registry")],
            )
        item.note = joined(item.note, *map(self._data.running_mean, told), self._data.updated(event))
        return item

    def chain(self, event: Event) -> tuple[list[Event], list[Event]]:
        """The calls that share `event`'s row, and those that are left to list below it."""
        chain, inside = [event], self._shown.children(event.step)
        while inside and self._goes_on(chain, inside):
            chain.append(inside[0])
            inside = self._shown.children(inside[0].step) + inside[1:]
        return chain, inside

    def listed(self, events: list[Event]) -> Line:
        """An op that is spelled out inside a later one is not named again: `x.view(4).t()`."""
        parts = [
            self._event_labels.in_brief(event, False)
            for place, event in enumerate(events)
            if not any(self.contains(later, event) for later in events[place + 1 :])
        ]
        return [span for part in parts for span in ((", ", ""), *part)][1:]

    def contains(self, outer: Event, inner: Event) -> bool:
        whole, part = self._labels.expression(outer), self._labels.expression(inner)
        return bool(whole and part and outer.namespace != "F" and part.text in whole.text)

    def _is_newly_frozen(self, call: Event) -> bool:
        """Whether all its parameters are frozen, unlike those of the module that called it."""
        if not self._has_frozen or self._shown.history.frozen(call) != "frozen":
            return False
        while call.parent is not None:
            call = self._shown.whole.event(call.parent)
            if call.kind == "call":
                return self._shown.history.frozen(call) != "frozen"
        return True

    def _goes_on(self, chain: list[Event], inside: list[Event]) -> bool:
        last, first = chain[-1], inside[0]
        is_library = is_backend_code(self._shown, last)
        if first.step in self._shown.folds or first.module != last.module or first.thread != last.thread:
            return False
        if last.kind == "init":
            is_routine = (
                is_library or self._told_base_init or last.module in self._event_labels.non_model_modules
            )
            return first.kind == "init" and is_routine
        if len(inside) > 1 or last.kind not in _LEADS_ON or first.kind == "hook":
            return False
        if last.kind == "forward" and len(chain) > 2 and self._reaches_kernel(first):
            return False  # `__call__` to `forward` fills one row, and `forward` to the kernel another
        if first.kind == "function" and chain[0].result not in (None, NONE):
            # The row shows the first call's result, so it may end in an op only if that is the op's too.
            return first.result == chain[0].result or (is_library and first.result is None)
        is_passed_on = first.kind == last.kind == "method" and first.result == last.result != NONE
        return (
            is_library
            or first.kind == "function"
            or (is_passed_on and is_in_forward(self._shown.whole, last))
        )

    def _reaches_kernel(self, event: Event) -> bool:
        while len(inside := self._shown.children(event.step)) == 1:
            event = inside[0]
        return event.kind == "kernel"

    def _words(self, chain: list[Event], has_subject: bool) -> Line:
        first = chain[0]
        parts = [self._event_labels.in_brief(event, event is not chain[-1]) for event in chain]
        if first.kind == "call" and first.module is not None:
            if any(short_name(event) == "_call_impl" for event in chain):
                is_of_model = first.module not in self._event_labels.non_model_modules
                if is_of_model and self._event_labels.first_time("__call__", first):
                    parts[0] = [(f"__call__ is {short_name(first)}", "")]
            elif has_subject:
                parts = parts[1:] or [[(self._labels.class_of(first.module), "")]]
        return [span for part in parts for span in (ARROW, *part)][1:]

    def _is_list_of_functions(self, last: Event, inside: list[Event]) -> bool:
        """Such as `reset_parameters → nn.init.kaiming_uniform_, nn.init.uniform_`."""
        return (
            self._detail == "story"
            and 0 < len(inside) <= MAX_LISTED
            and last.kind in ("method", "forward", "call")
            and is_backend_code(self._shown, last)
            and all(event.kind == "function" and not event.error for event in inside)
            and not any(self._shown.children(e.step) or e.step in self._shown.folds for e in inside)
            and (last.result in (None, NONE) or inside[-1].result in (None, last.result))
        )

    def _remarks(self, chain: list[Event], inside: list[Event]) -> Line:
        event, last, whole = chain[0], chain[-1], self._shown.whole
        caller = whole.event(whole.event(event.step).parent or event.step)
        remarks: Line = []
        if last.step in self._shown.closed:
            like = self._shown.closed[last.step]
            is_layer = last.kind == "init" and is_backend_code(self._shown, last)
            remarks.append((" …" + (f" as at step {like}" if like and not is_layer else ""), "quiet"))
        if any(is_recomputation(whole, whole.event(each.step)) for each in chain):
            remarks.append((f"  {RECOMPUTED}", "registry"))
        elif event.kind == "forward" and (caller.step == event.step or caller.module != event.module):
            remarks.append(("  called directly: no __call__, no hooks", "warning"))
        if event.grad_enabled is False and event.parent is not None and self._had_gradients_on(event):
            remarks.append(("  without gradients", "registry"))
        failed = next((each for each in reversed(chain) if each.error), event)
        inner_error = _error_below(failed, inside)
        if failed.error and not inner_error and failed.kind in ("function", "forward", "call"):
            given = ([a.value for a in each.args if isinstance(a.value, TensorValue)] for each in chain[::-1])
            shapes = [self._labels.value(tensor) for tensor in next(filter(None, given), [])[:3]]
            remarks.append((f" on {', '.join(shapes)}" if shapes else "", "shape"))
        remarks += self._event_labels.outcome(failed, inner_error)
        if failed.error and self._was_caught(event, caller):
            remarks.append((", caught" if not inner_error else " caught", "quiet"))
        return remarks

    def _had_gradients_on(self, event: Event) -> bool:
        while event.parent is not None:
            event = self._shown.event(event.parent)
            if event.kind == "call":
                return bool(event.grad_enabled)
        return True

    def _was_caught(self, event: Event, caller: Event) -> bool:
        if caller.step != event.step:
            return event.error is None or (caller.error is None and caller.end is not None)
        return not event.thread and self._shown.failure is None and self._shown.complete

    def _native_graph(self, event: Event) -> list[Item]:
        """Where PyTorch's backward nodes are no steps, their names are taken from the graph."""
        if event.kind != "backward" or event.graph is None or event.node is not None:
            return []
        if "minitorch" in self._shown.backend or self._shown.has_sources or event.step in self._shown.closed:
            return []
        names = [
            node.name for node in _in_running_order(self._shown.graphs[event.graph]) if node.tensor is None
        ]
        listed = ", ".join(names[:MAX_GRAPH_NAMES]) + (", …" if len(names) > MAX_GRAPH_NAMES else "")
        return [Item([("native code walks it: ", "quiet"), (listed, "function")])]


def joined(*notes: Line) -> Line:
    told = [note for note in notes if any(text for text, _ in note)]
    return [span for note in told for span in (("  ", ""), *note)][1:]


def _in_running_order(graph: Graph) -> list[GraphNode]:
    """A node waits for all its gradients. Of those that are ready, the one made last runs first."""
    waiting = Counter(source for node in graph.nodes for source in node.inputs)
    ready = [(-node.sequence, number) for number, node in enumerate(graph.nodes) if not waiting[number]]
    heapq.heapify(ready)
    order = []
    while ready:
        order.append(graph.nodes[heapq.heappop(ready)[1]])
        for source in order[-1].inputs:
            waiting[source] -= 1
            if not waiting[source]:
                heapq.heappush(ready, (-graph.nodes[source].sequence, source))
    return order


def _error_below(event: Event, inside: list[Event]) -> str | None:
    """The error that a deeper row shows, if the same exception ended both calls."""
    return next((each.error for each in reversed(inside) if each.error and each.end == event.end), None)
