"""Which of the four phases each event belongs to."""

from tracer.analysis.adapters import adapter_for
from tracer.analysis.events import short_name
from tracer.trace import Phase, Trace
from tracer.trace.events import DATA, Event
from tracer.trace.tables import ModuleInfo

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
    """The outermost call decides for all inside it, unless it is the user's own method, such as `fit`."""
    found: dict[int, Phase] = {}
    undecided = []
    for event in trace.events:
        outer = event.parent or event.started_by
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


def _own_phase(event: Event) -> Phase:
    if event.kind == "method":
        name = short_name(event)
        return "build" if name in _BUILDING else "backward" if name in _LEARNING else "state"
    if event.kind == "function" and event.namespace in ("nn.init", "nn.utils"):
        return "backward" if short_name(event).startswith("clip_grad") else "build"
    return _BY_KIND.get(event.kind, "forward")
