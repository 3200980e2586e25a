"""Rules about calling: a module that was not set up, one called past its hooks, and one never called."""

from collections.abc import Iterator

from tracer.analysis.labels.formatting import listed, plural
from tracer.analysis.state.registries import changes_to
from tracer.analysis.state.tree import HOOK_REGISTRIES
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.tables import COMPILED, REGISTRIES
from tracer.trace.values import ModuleValue

_MADE_BY_MODULE_INIT = {*REGISTRIES, *HOOK_REGISTRIES, "training"}
_CONTAINERS = ("Sequential", "ModuleList", "ModuleDict", "DataParallel")


@rule("missing-super-init", lesson=1)
def missing_super_init(evidence: Evidence) -> Iterator[Mistake]:
    reported = set()
    for event in evidence.events.raised:
        if event.error != "AttributeError" or event.module is None or not _needs_registries(event, evidence):
            continue
        cls = evidence.labels.class_of(event.module)
        if (
            cls in reported
            or evidence.history.training(event.module, evidence.history.after(event)) is not None
        ):
            continue
        reported.add(cls)
        if event.kind != "getattr":
            message = f"{cls} was given {event.name} before Module.__init__ had run."
        else:
            verb = "called" if evidence.events.nearest(event, "call") else "used"
            message = f"{cls} was {verb}, but its __init__ never ran Module.__init__."
        init = evidence.modules.built.get(event.module)
        where = f" ({init.file}:{init.line})" if init and evidence.places.is_users(init.file) else ""
        yield evidence.mistake(
            "error",
            event,
            message,
            "Module.__init__ creates _parameters, _buffers, _modules and the hook dicts. Until it has run "
            "there is nowhere to register a layer or a parameter, and a call cannot look for hooks.",
            f"Make super().__init__() the first line of {cls}.__init__{where}.",
        )


def _needs_registries(event: Event, evidence: Evidence) -> bool:
    if event.kind == "getattr":  # a probe by hasattr fails too, but its caller goes on
        escaped = event.parent is not None and evidence.trace.event(event.parent).error is not None
        return escaped and event.name in _MADE_BY_MODULE_INIT
    return event.kind in ("setattr", "add_module", "register") and event.name is not None


@rule("direct-forward", lesson=3)
def direct_forward(evidence: Evidence) -> Iterator[Mistake]:
    for event in evidence.events.of_kind("forward"):
        # Only a forward outside any call of its module has `hooks`, so super().forward(x) has none.
        if not event.hooks or event.module is None or not evidence.places.is_users(event.caller_file):
            continue
        name, written = evidence.text.module(event.module), evidence.text.variable(event.module)
        yield evidence.mistake(
            "warning",
            event,
            f"{name}.forward was called directly, so {plural(event.hooks, 'registered hook')} did not fire.",
            "Hooks are run by Module.__call__, before and after it calls forward. forward itself is an "
            "ordinary method that knows nothing of them.",
            f"Call the module itself: {written}(x) instead of {written}.forward(x).",
        )


@rule("unused-module", lesson=1)
def unused_module(evidence: Evidence) -> Iterator[Mistake]:
    if not evidence.ran_in_full:
        return
    called = {
        evidence.modules.original(event.module)
        for event in evidence.events.of_kind("forward")
        if event.module is not None and event.error is None
    }
    if not any(_idle_children(parent, called, evidence) for parent in called):
        return
    used = called | _used_without_a_call(evidence) | _compiled(evidence)
    used |= {evidence.modules.original(module) for span in evidence.trace.thinned for module in span.modules}
    filed = {
        change.value.module: evidence.trace.event(change.step)
        for change in changes_to(evidence.trace, "_modules")
        if change.step and isinstance(change.value, ModuleValue)
    }
    for parent in sorted(called):
        idle = _idle_children(parent, used, evidence)
        if not idle:
            continue
        first_pass = next(
            e
            for e in evidence.events.of_kind("forward")
            if e.module is not None and evidence.modules.original(e.module) == parent
        )
        yield evidence.mistake(
            "note",
            filed.get(idle[0], first_pass),
            f"{listed(map(evidence.text.module, idle))} {'is' if len(idle) == 1 else 'are'} registered in "
            f"{evidence.labels.class_of(parent)} but never ran.",
            "Assigning a layer only registers it. It runs only if forward calls it; otherwise it is saved "
            "and counted with the rest, and learns nothing.",
            "If it should take part, call it in forward. If it is for another mode or task, ignore this.",
        )


def _compiled(evidence: Evidence) -> set[int]:
    """The modules under torch.compile, whose `forward` was not traced."""
    steps = (span.inside for span in evidence.trace.unheard if span.reason == COMPILED)
    modules = (evidence.trace.event(step).module for step in steps if step is not None)
    return {module for module in modules if module is not None}


def _used_without_a_call(evidence: Evidence) -> set[int]:
    """The modules that took part as in `x @ self.embedding.weight.T` or `self.decoder.sample(z)`."""
    used = {
        owner for tensor in evidence.training.in_graphs for owner in evidence.modules.owners.get(tensor, ())
    }
    for event in (*evidence.events.of_kind("getattr"), *evidence.events.of_kind("method")):
        if event.module is None or event.module in used or event.registry == "_modules":
            continue
        is_own = evidence.places.is_users(event.caller_file if event.kind == "getattr" else event.file)
        if is_own and evidence.events.nearest(event, "forward"):
            used.add(event.module)
    return used


def _idle_children(parent: int, used: set[int], evidence: Evidence) -> list[int]:
    """A library's layer decides for itself which of its parts to call, so only the user's are looked into."""
    if evidence.trace.classes[evidence.trace.modules[parent].cls].origin != "user":
        return []
    idle, holders = [], [parent]
    for holder in holders:
        for name, child in evidence.history.children(holder).items():
            if evidence.modules.is_a(child, "ParameterList", "ParameterDict") or name == "parametrizations":
                continue
            if child not in used and used.isdisjoint(below := evidence.modules.tree(child)):
                idle += [child] if len(below) > 1 or not evidence.modules.is_a(child, *_CONTAINERS) else []
            elif evidence.modules.is_a(child, *_CONTAINERS) and child not in holders:
                holders.append(child)
    return idle
