"""Which of the four phases each event belongs to."""

from tracer.analysis.adapters import adapter_for
from tracer.analysis.events import short_name
from tracer.trace import Phase, Trace
from tracer.trace.events import DATA, Event
from tracer.trace.tables import ModuleInfo
from tracer.trace.values import tensors_in

_BY_KIND: dict[str, Phase] = {
    "init": "build",
    "setattr": "build",
    "add_module": "build",
    "register": "build",
    "call": "forward",
    "forward": "forward",
    "backward": "backward",
    "getattr": "state",
}
_BUILDING = {
    "__init__", "__delattr__", "__setitem__", "__delitem__", "__setstate__", "__iadd__", "__add__",
    "append", "extend", "insert", "pop", "update", "clear", "register_module", "set_submodule",
    "apply", "reset_parameters", "remove", "add_param_group",
}  # fmt: skip
_LEARNING = {"step", "zero_grad"}
_IMPORTANCE: tuple[Phase, ...] = ("forward", "backward", "build", "state")


def phases(trace: Trace) -> dict[int, Phase]:
    """The outermost call decides for all inside it, unless it is the user's own method, such as `fit`.

    An optimizer's step may run a closure, as under Lightning. The forward pass in that keeps its own phase.
    """
    found: dict[int, Phase] = {}
    undecided = []
    stepping: set[int | None] = set()  # an optimizer's steps and all inside, except the passes that they run
    for event in trace.events:
        outer = event.parent or event.started_by
        if outer in stepping and _is_forward(event):
            found[event.step] = "forward"
            continue
        is_step = event.optimizer is not None and short_name(event) == "step"
        if is_step or (outer in stepping and event.kind != "backward"):
            stepping.add(event.step)
        if outer in found and outer is not None:
            found[event.step] = found[outer]
        elif event.namespace == DATA:
            found[event.step] = "forward"
        elif event.kind == "method" and not adapter_for(trace, event.module).has_own_phase(trace, event):
            undecided.append(event.step)
        else:
            found[event.step] = _own_phase(event)
    for step in reversed(undecided):
        inside = {found[child.step] for child in trace.children(step) if child.kind != "getattr"}
        found[step] = next((phase for phase in _IMPORTANCE if phase in inside), "state")
    return found


def levels_down(module: ModuleInfo) -> int:
    """From its root, which is at 0."""
    return module.path.count(".") + 1 if module.path else 0


def _is_forward(event: Event) -> bool:
    """Whether it is a call of a module or a Dataset, or an op that extends the graph, unlike an update."""
    if event.kind == "function":
        return any(tensor.requires_grad and not tensor.parameter for tensor in tensors_in(event.result))
    return event.kind in ("call", "forward") or event.namespace == DATA


def _own_phase(event: Event) -> Phase:
    if event.kind == "method":
        name = short_name(event)
        return "build" if name in _BUILDING else "backward" if name in _LEARNING else "state"
    if event.kind == "function" and event.namespace in ("nn.init", "nn.utils"):
        return "backward" if short_name(event).startswith("clip_grad") else "build"
    return _BY_KIND.get(event.kind, "forward")
