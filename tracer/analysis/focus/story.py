"""What the levels `calls` and `story` leave out. The story tells a thing once in full, then in brief."""

from collections.abc import Hashable

from tracer.analysis.adapters import TAUGHT_METHODS, adapter_for
from tracer.analysis.dataflow.flow import Flow, results, version
from tracer.analysis.events import given, is_in_forward, is_traversal, short_name
from tracer.analysis.focus.outline import Fold, Node, all_nodes, fold_over, keep, walk
from tracer.analysis.origins import (
    is_backend_code,
    is_called_by_backend,
    is_called_by_user,
    origin_of,
)
from tracer.analysis.state.registries import RegistryHistory
from tracer.trace import Trace, once_per_trace
from tracer.trace.events import DATA, Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES
from tracer.trace.values import PlainValue, TensorValue, leaves

_IDLE_UNLESS_THEY_CALL = {
    "__getitem__", "__len__", "__iter__", "__contains__", "keys", "values", "items",
    "__setattr__", "__dir__", "__getstate__", "_get_name",
}  # fmt: skip
_STORY_NAMESPACES = {"F", "nn.init", "nn.utils"}
_CONCERNING_MODULES = {"call", "hook", "setattr", "register"}
_SUMMARISED = {"replicate", "scatter", "gather", "save", "load", "__repr__", "__setstate__"}

MAX_OPS_IN_LAYER = 3  # a library layer that makes more, such as an LSTM, is shown as one step
MAX_WALK = 18  # a longer walk over the tree, or backward pass, shows only its start
WALK_START = {"method": 5, "backward": 10}
MAX_RECURSION = 2


class FirstTimes:
    """Remembers at which step each topic first came up."""

    def __init__(self) -> None:
        self._steps: dict[Hashable, int] = {}

    def earlier(self, topic: Hashable, step: int) -> int | None:
        """The step at which it was told, unless that is now."""
        first = self._steps.setdefault(topic, step)
        return None if first == step else first


@once_per_trace
def non_model_modules(trace: Trace) -> set[int]:
    """The modules outside any model, such as transforms and losses. The story shows them in brief.

    A model is a tree with a parameter or a class of the user's. Without one, the set is empty.
    """
    modules = trace.modules
    parts = {number for number, info in enumerate(modules) if trace.classes[info.cls].origin == "user"}
    parts |= {c.module for c in trace.changes if type(c.value) is TensorValue and c.value.parameter}
    models = {modules[number].root for number in parts}

    def is_in_model(number: int) -> bool:
        root, holder = modules[number].root, modules[modules[number].root].holder
        return root in models or (holder is not None and modules[holder].root in models)

    return {number for number in range(len(modules)) if models and not is_in_model(number)}


def drop_helpers(tops: list[Node], trace: Trace, history: RegistryHistory) -> list[Node]:
    """The level `calls`: no attribute reads, no plain settings, no private helpers of the library."""

    def wanted(node: Node, parent: Node | None) -> bool:
        event = node.event
        if event.function.endswith("__getattr__"):
            return _escaped(event, trace)
        if event.error:
            return True
        if (kind := event.kind) == "setattr":
            return (
                event.registry != ATTRIBUTES or event.name in ("training", *REGISTRIES) or _holds_state(event)
            )
        if kind == "backward" and parent and parent.event.kind == "backward":
            return event.namespace is None  # Tensor.backward and autograd.backward are one step
        if kind != "method":
            return True
        name = short_name(event)
        if not node.children and not history.made_by(event.step):
            is_plain_helper = not is_backend_code(trace, event) and not _made_tensor(event)
            if name in _IDLE_UNLESS_THEY_CALL or (is_plain_helper and is_in_forward(trace, event)):
                return False
        if not is_backend_code(trace, event) or name in TAUGHT_METHODS:
            return True
        if is_called_by_backend(trace, event):
            return any(change.registry != ATTRIBUTES for change in history.made_by(event.step))
        return True

    return keep(tops, wanted)


def drop_inner_workings(tops: list[Node], trace: Trace) -> list[Node]:
    """The story stays with modules: it neither enters functions nor follows the library's tensor ops."""
    flow, aside = Flow(trace), non_model_modules(trace)
    computing: set[Node] = set()  # inside a forward, or a Dataset's work
    sampling: set[Node] = set()  # inside the latter
    for node, parent in walk(tops):
        event, kind = node.event, node.event.kind
        if (is_data := event.namespace == DATA) or parent in sampling:
            sampling.add(node)
        if is_data or kind in ("call", "forward") or (parent in computing and kind not in ("init", "hook")):
            computing.add(node)
        if not node.children or kind == "call":
            continue
        if kind == "function":
            inside = all_nodes(node.children)
            if _CONCERNING_MODULES.isdisjoint([inner.event.kind for inner in inside]):
                kernels = [inner for inner in inside if inner.event.kind == "kernel"]
                is_direct = len(kernels) == 1 and event.namespace == "F" and not event.error
                node.children = kernels if is_direct else []
        elif _is_summarised(event, trace) and not _runs_a_pass(node):
            node.children = []
        elif node in computing and not event.error and _is_side_work(node, trace):
            node.close()

    def wanted(node: Node, parent: Node | None) -> bool:
        event = node.event
        if node in sampling and event.module in aside and _is_librarys_work(event, trace):
            return False  # a transform takes one row
        if (kind := event.kind) == "kernel":
            return parent is not None and parent.event.namespace == "F"
        if kind == "function":
            return (
                bool(event.error)
                or event.namespace in _STORY_NAMESPACES
                or (node in computing and _made_tensor(event))
            )
        if kind == "forward" and (is_backend_code(trace, event) or event.module in aside):
            _thin_library_forward(node, flow)
        elif kind == "backward" and event.namespace is None:
            return not event.name or "BackwardHookFunction" not in event.name
        elif kind == "method":
            return _is_story_method(node, parent, node in computing, trace)
        return True

    tops = _one_row_for_a_copy(keep(tops, wanted))
    for node in all_nodes(tops):
        if len(node.children) > 1:
            node.children = _one_row_for_a_copy(node.children)
    return tops


def _is_side_work(node: Node, trace: Trace) -> bool:
    """A library's helper that computes nothing from the activations, as one that makes a mask; or einops."""
    event = node.event
    if event.kind == "forward":
        return (event.file or "").startswith("einops/")
    if event.kind != "method" or origin_of(trace, event.file) != "library" or _runs_a_pass(node):
        return False
    inside = [inner.event for inner in all_nodes(node.children)]
    operands = [tensor for op in inside if op.kind == "function" for tensor in given(op)]
    handed = {tensor.tensor for tensor in given(event)}
    return not any(
        ("float" in each.dtype or "complex" in each.dtype)
        and (each.source < event.step if each.source else each.parameter or each.tensor in handed)
        for each in operands
    )


def _is_librarys_work(event: Event, trace: Trace) -> bool:
    is_users = is_called_by_user(trace, event) or origin_of(trace, event.file) == "user"
    is_work = event.kind in ("method", "function", "kernel") and short_name(event) != "_call_impl"
    return is_work and not is_users and not event.error


def _one_row_for_a_copy(siblings: list[Node]) -> list[Node]:
    """deepcopy and unpickling fill a tree from its leaves up, so the last `__setstate__` is the root's."""
    sites = [
        node.event.caller_line if node.event.function.endswith("__setstate__") else None for node in siblings
    ]
    return [
        node
        for node, site, after in zip(siblings, sites, [*sites[1:], None], strict=False)
        if not site or site != after
    ]


def _is_story_method(node: Node, parent: Node | None, is_computing: bool, trace: Trace) -> bool:
    event = node.event
    is_direct = is_called_by_user(trace, event) and not event.indirect
    if node.children:
        return "<locals>" not in event.function or is_backend_code(trace, event)  # else a decorator's wrapper
    if event.error and (parent is None or parent.event.error):
        return True
    if is_backend_code(trace, event):
        is_lookup = is_traversal(event) or short_name(event).startswith("get_")
        return not is_lookup or is_direct or (parent is not None and _is_lookup(parent))
    if adapter_for(trace, event.module).is_taught(event):
        return True
    if origin_of(trace, event.file) == "library" and is_computing:
        return node.closed and _made_tensor(event)  # else it only hands a tensor on
    return is_direct if parent is None else is_computing and _made_tensor(event)


def _is_lookup(node: Node) -> bool:
    return short_name(node.event).startswith("get_")


def tell_each_thing_once(tops: list[Node], trace: Trace) -> None:
    told, aside = FirstTimes(), non_model_modules(trace)
    open_calls: dict[Node | None, tuple[tuple[str, int | None], ...]] = {None: ()}

    for node, parent in walk(tops):
        event = node.event
        signature = (event.function, event.module)
        if open_calls[parent].count(signature) >= MAX_RECURSION:
            node.close()
        open_calls[node] = (*open_calls[parent][-24:], signature)

        if event.kind == "init" and not (
            parent and parent.event.kind == "init" and _same_module(node, parent)
        ):
            _shorten_init(node, told.earlier(("init", node.structure), event.step), trace)
        elif event.kind == "call":
            is_first = event.module not in aside and not told.earlier("any call", event.step)
            _shorten_call(node, parent, told.earlier(("call", node.structure), event.step), is_first, trace)
        elif event.kind == "setattr" and not node.failed:
            if node.children and told.earlier(("setattr", event.registry), event.step):
                node.children = [inner for child in node.children for inner in _without_register(child)]
        elif event.kind == "function":
            # The way down to a kernel is shown once, and for each function that the program calls on its own.
            alone = not any(outer[1] not in (None, event.module) for outer in open_calls[parent])
            in_layer = parent is None or is_backend_code(trace, parent.event)
            topic = ("kernel", event.function if alone else None)
            if not (in_layer and node.children) or told.earlier(topic, event.step):
                node.children = [child for child in node.children if child.event.kind != "kernel"]
        elif event.kind in ("method", "backward") and not node.failed and short_name(event) != "_call_impl":
            if (
                (like := told.earlier(("method", node.structure), event.step))
                and _size(node) > 3
                and not _has_hook(node)
            ):
                node.close(like)
            elif is_backend_code(trace, event) and not is_called_by_backend(trace, event):
                _cut_long_walk(node)


def _shorten_init(node: Node, like: int | None, trace: Trace) -> None:
    if node.failed:
        return
    inside = [inner.event for inner, _ in walk(node.children)]
    if like is not None and not any(event.kind == "add_module" for event in inside[:3]):
        node.close(like)
    elif like is not None:  # a container: only its children are new
        node.children = [child for child in node.children if child.event.kind != "init"]


def _shorten_call(node: Node, parent: Node | None, like: int | None, is_first: bool, trace: Trace) -> None:
    if like is not None and not node.failed:
        forwards = [inner.event for inner in all_nodes(node.children) if inner.event.kind == "forward"]
        is_layer = len(forwards) == 1 and is_backend_code(trace, forwards[0]) and not node.event.hooks
        if not is_layer:
            node.close(like)
        elif parent is not None:
            node.children = [inner for inner, _ in walk(node.children) if inner.event.kind == "function"]
    elif not is_first and parent is not None and not node.event.hooks:
        node.children = [
            inner
            for child in node.children
            for inner in (child.children if short_name(child.event) == "_call_impl" else [child])
        ]


def _thin_library_forward(node: Node, flow: Flow) -> None:
    """In a library's layer, bare tensor ops matter if they are all that it does, or join two paths."""
    if len(node.children) < 2:
        return
    ops = [child for child in node.children if child.event.kind == "function" and not child.event.error]
    others = [child for child in node.children if child.event.kind != "function" or child.event.error]
    functionals = [op for op in ops if op.event.namespace == "F"]
    chosen = functionals if functionals or others else ops
    chosen = chosen if len(chosen) <= MAX_OPS_IN_LAYER else []
    if calls := [other.event for other in others if other.event.kind == "call"]:
        passed_on = results([node.event]) | {version(tensor) for call in calls for tensor in given(call)}
        joins = [op for op in ops if op not in functionals and len(flow.operands(op.event)) > 1]
        chosen += [op for op in joins if results([op.event]) & passed_on]
    node.children = sorted(others + chosen, key=lambda child: child.event.step)


def _cut_long_walk(top: Node) -> None:
    """Show how a walk begins, and any hooks that it meets later."""
    if _size(top) <= MAX_WALK:
        return
    order = [node for node, _ in walk(top.children)]
    if any(node.event.kind == "call" for node in order):
        return
    shown = set(order[: WALK_START[top.event.kind]])
    hooks = set([node for node in order if node.event.kind == "hook"][:MAX_WALK])
    for node in reversed(order):
        if node in hooks or any(child in shown for child in node.children):
            shown.add(node)
    for node in [top, *order]:
        kept: list[Node] = []
        hidden: list[Node] = []
        for child in [*node.children, None]:
            if child is not None and child not in shown:
                hidden.append(child)
                continue
            if hidden and kept:
                kept[-1].fold = _more(kept[-1], hidden)
            kept, hidden = kept + [child] if child else kept, []
        if not kept:
            node.close()
        node.children = kept


def _more(before: Node, hidden: list[Node]) -> Fold:
    fold = fold_over(hidden)
    folded = [node.fold for node in (before, *hidden) if node.fold]
    return fold._replace(
        first=min([fold.first, *(other.first for other in folded)]),
        last=max([fold.last, *(other.last for other in folded)]),
        calls=fold.calls + sum(other.calls for other in folded),
    )


def _without_register(node: Node) -> list[Node]:
    return node.children if node.event.kind == "register" else [node]


def _size(node: Node) -> int:
    return len(all_nodes(node.children))


def _is_summarised(event: Event, trace: Trace) -> bool:
    return event.kind == "method" and (
        event.namespace == "optim" or (short_name(event) in _SUMMARISED and is_backend_code(trace, event))
    )


def _runs_a_pass(node: Node) -> bool:
    """Whether a module, a hook or a backward pass runs inside it, as in an optimizer's closure."""
    return any(inner.event.kind in ("call", "hook", "backward") for inner in all_nodes(node.children))


def _has_hook(node: Node) -> bool:
    return any(inner.event.kind == "hook" for inner in all_nodes(node.children))


def _same_module(first: Node, second: Node) -> bool:
    return first.event.module == second.event.module


def _made_tensor(event: Event) -> bool:
    """Whether a call returned or changed a tensor. If its result was not seen, its name decides."""
    if event.result is None or short_name(event) == "__setitem__":
        return short_name(event) not in ("item", "tolist", "numpy")
    return any(not isinstance(leaf, PlainValue) for leaf in leaves(event.result))


def _holds_state(event: Event) -> bool:
    """A tensor or a module that went into no registry: worth seeing, since it is so often a mistake."""
    value = event.args[-1].value if event.args else None
    is_private = (event.name or "").startswith("_")
    return not is_private and any(not isinstance(leaf, PlainValue) for leaf in leaves(value))


def _escaped(event: Event, trace: Trace) -> bool:
    """A failed attribute read that ended its caller too, unlike a `hasattr` probe."""
    if event.error is None:
        return False
    caller = event
    while caller.parent is not None:
        caller = trace.event(caller.parent)
        if short_name(caller) != "__getattr__":
            return caller.error == event.error and caller.end == event.end
    is_last = event.end == len(trace.events)
    return is_last and trace.failure is not None and trace.failure.type == event.error
