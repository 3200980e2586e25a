"""Rules about state that Module does not know of, since it is in none of the registries."""

from collections.abc import Iterator

from tracer.analysis.events import between, literal
from tracer.analysis.labels.formatting import listed
from tracer.analysis.state.registries import changes_to
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, Change
from tracer.trace.values import GroupValue, ModuleValue, TensorValue, leaves, tensors_in

_NOT_WALKED = (
    "parameters(), state_dict(), to() and eval() walk only _modules, so such a layer is not trained, saved, "
    "moved or switched to eval mode."
)


@rule("unregistered-module", lesson=2)
def unregistered_module(evidence: Evidence) -> Iterator[Mistake]:
    candidates = [
        *_unregistered_that_ran(evidence),
        *_registered_too_late(evidence),
        *_unregistered_that_never_ran(evidence),
    ]
    groups: dict[tuple[int, str], list[tuple[int, Event]]] = {}
    for unregistered, owner, event in candidates:
        kept_in = _attribute_holding(unregistered, owner, evidence, _moment_of(event, evidence))
        if kept_in is None and _is_made_in_forward(unregistered, evidence):
            yield _made_in_forward(unregistered, owner, evidence)
        else:
            groups.setdefault((owner, kept_in or ""), []).append((unregistered, event))
    for (owner, attribute), members in groups.items():
        yield _kept_outside_modules(owner, attribute, members, evidence)
    yield from _remade_in_forward(evidence)


def _unregistered_that_ran(evidence: Evidence) -> Iterator[tuple[int, int, Event]]:
    """The root of each unregistered tree, the module whose forward ran it, and that first run."""
    modules, found = evidence.trace.modules, set()
    if len({info.root for info in modules}) < 2:
        return
    for event in evidence.events.of_kind("forward"):
        if event.module is None or (unregistered := modules[event.module].root) in found:
            continue
        caller = next(
            (e for e in evidence.events.enclosing(event) if e.kind != "call" and e.module != event.module),
            None,
        )
        if caller is None or caller.module is None or modules[caller.module].root == unregistered:
            continue
        callers = [e for e in evidence.events.enclosing(event) if e.kind in ("forward", "method")]
        trees = {
            modules[e.module].root
            for e in callers
            if e.module not in (None, event.module) and e.module is not None
        }
        if unregistered in trees or not _belongs_with(unregistered, trees, evidence):
            continue
        if _is_kept_from_learning(unregistered, event, evidence):
            found.add(unregistered)  # it stays so in a later pass that is all under no_grad
            continue
        misses_eval = (
            event.training
            and caller.training is False
            and evidence.modules.is_a(event.module, "_DropoutNd")
            and literal(evidence.modules.setting(event.module, "p", event.step)) not in ("0", "0.0")
        )
        if misses_eval or _has_lost_state(event.module, trees, evidence):
            found.add(unregistered)
            holder = modules[unregistered].holder
            yield unregistered, evidence.modules.original(caller.module if holder is None else holder), event


def _registered_too_late(evidence: Evidence) -> Iterator[tuple[int, int, Event]]:
    """Layers that ended in their model's tree, but ran before they were put there."""
    joined = {
        change.value.module: change.after
        for change in reversed(changes_to(evidence.trace, "_modules"))
        if isinstance(change.value, ModuleValue)
    }
    for event in evidence.events.of_kind("forward"):
        if event.module is None or joined.get(event.module, 0) < event.step:
            continue
        caller, maker = evidence.events.nearest(event, "forward"), _maker(event.module, evidence)
        if caller is None or maker is None or caller.module is None or evidence.events.nearest(event, "init"):
            continue
        parameters = evidence.modules.tensors_below(event.module, "_parameters")
        if (
            maker.kind == "init"
            and maker.module == caller.module
            and any(p.requires_grad for p in parameters)
        ):
            del joined[event.module]
            yield event.module, caller.module, event


def _moment_of(event: Event, evidence: Evidence) -> int | None:
    """The moment at which an unregistered module ran; None, for the end, if it never did."""
    return evidence.history.before(event.step) if event.kind == "forward" else None


def _belongs_with(unregistered: int, trees: set[int], evidence: Evidence) -> bool:
    """False for a model of its own that these merely use, such as a teacher or a global."""
    modules = evidence.trace.modules
    if any(modules[module].replica_of is not None for module in evidence.modules.tree(unregistered)):
        return False
    maker = _maker(unregistered, evidence)
    if maker is not None and maker.module is not None and modules[maker.module].root in trees:
        return True
    if modules[unregistered].holder is None:
        return False
    parameters = {tensor.tensor for tensor in evidence.modules.tensors_below(unregistered, "_parameters")}
    return not parameters or not parameters <= evidence.training.optimized


def _is_kept_from_learning(unregistered: int, run: Event, evidence: Evidence) -> bool:
    """A model that was handed in, and runs under no_grad or in eval mode while its holder does not."""
    calls = [event for event in evidence.events.enclosing(run) if event.kind == "call"]
    if not calls or _maker(unregistered, evidence) is not None:
        return False
    own, holders = calls[0], calls[-1]
    return bool(
        (holders.grad_enabled and not own.grad_enabled) or (holders.training and own.training is False)
    )


def _maker(module: int, evidence: Evidence) -> Event | None:
    """The `__init__` or `forward` that built a module."""
    init = evidence.modules.built.get(module)
    return init and evidence.events.nearest(init, "init", "forward")


def _is_made_in_forward(module: int, evidence: Evidence) -> bool:
    maker = _maker(module, evidence)
    return maker is not None and maker.kind == "forward"


def _has_lost_state(module: int, trees: set[int], evidence: Evidence) -> bool:
    """A slice of a Sequential loses nothing, as its layers are registered. Nor does a frozen helper."""

    def is_lost(tensor: TensorValue) -> bool:
        owners = evidence.modules.owners.get(tensor.tensor, ())
        return all(evidence.modules.ever_below(top).isdisjoint(owners) for top in trees)

    if parameters := evidence.modules.tensors_below(module, "_parameters"):
        return any(tensor.requires_grad and is_lost(tensor) for tensor in parameters)
    return evidence.modules.is_a(module, "_NormBase") and any(
        map(is_lost, evidence.modules.tensors_below(module, "_buffers"))
    )


def _unregistered_that_never_ran(evidence: Evidence) -> Iterator[tuple[int, int, Event]]:
    """In a model that was only built: often because the optimizer refused its empty `parameters()`."""
    if not evidence.trace.complete:
        return
    modules = evidence.trace.modules
    active = {modules[e.module].root for e in evidence.events.of_kind("forward") if e.module is not None}
    refused = any(
        e.namespace == "optim" and e.error == "ValueError" for e in evidence.events.methods("__init__")
    )
    for unregistered, init in reversed(evidence.modules.built.items()):
        maker = (
            _maker(unregistered, evidence)
            if modules[unregistered].root == unregistered and unregistered not in active
            else None
        )
        if maker is None or maker.module is None or maker.error or modules[maker.module].root in active:
            continue
        is_empty = refused and not evidence.modules.tensors_below(maker.module, "_parameters")
        is_kept = is_empty or _attribute_holding(unregistered, maker.module, evidence)
        if is_kept and _has_lost_state(unregistered, {modules[maker.module].root}, evidence):
            yield unregistered, maker.module, init


def _attribute_holding(
    unregistered: int, owner: int, evidence: Evidence, moment: int | None = None
) -> str | None:
    info = evidence.trace.modules[unregistered]
    if info.held_as:
        return info.held_as.partition("[")[0]
    attributes = evidence.history.entries(owner, ATTRIBUTES, moment)
    return next(
        (name for name, c in attributes.items() if ModuleValue(unregistered) in leaves(c.value)), None
    )


def _kept_outside_modules(
    owner: int, attribute: str, members: list[tuple[int, Event]], evidence: Evidence
) -> Mistake:
    unregistered, event = members[0]
    change = evidence.history.entries(owner, ATTRIBUTES, _moment_of(event, evidence)).get(attribute)
    cause = evidence.modules.built.get(unregistered, event)
    if change and change.step:
        cause = _assignment_behind(change, evidence.trace.event(change.step), evidence)
    holder = change.value.type if change and isinstance(change.value, GroupValue) else None
    cls = evidence.labels.class_of(owner)
    layers = listed(evidence.labels.class_of(module) for module, _ in members)
    kept = f"self.{attribute}, a plain {holder}" if holder else "a closure or another plain Python object"
    container = "nn.ModuleDict" if "dict" in (holder or "").lower() else "nn.ModuleList"
    what = f"a layer ({layers})" if len(members) == 1 else f"{len(members)} layers ({layers})"
    fix = f"Use a container that is a Module: self.{attribute} = {container}(...)."
    if holder is None:
        fix = "Assign each layer to an attribute of self, or collect them in an nn.ModuleList."
    elif holder == "tuple" and change and len(list(leaves(change.value))) == 1:
        fix = "A comma after a value makes a tuple of it. Remove the comma, and assign the layer itself."
    return evidence.mistake(
        "note" if all(_is_managed_by_hand(module, evidence) for module, _ in members) else "warning",
        event,
        f"{cls} keeps {what} in {kept}, so {'it is' if len(members) == 1 else 'they are'} in no _modules.",
        "__setattr__ registers a value only if that value is itself a Module; it does not look inside a "
        f"list, a dict or anything else. {_NOT_WALKED}",
        fix,
        evidence.places.of(cause),
    )


def _is_managed_by_hand(module: int, evidence: Evidence) -> bool:
    """An optimizer has its parameters, it needs no eval mode, and nothing is saved or has failed."""
    modules = evidence.modules
    parameters = {tensor.tensor for tensor in modules.tensors_below(module, "_parameters")}
    has_modes = any(modules.is_a(each, "_DropoutNd", "_NormBase") for each in modules.tree(module))
    is_missed = has_modes or bool(evidence.events.methods("state_dict")) or evidence.trace.failure is not None
    return bool(parameters) and parameters <= evidence.training.optimized and not is_missed


def _made_in_forward(unregistered: int, owner: int, evidence: Evidence) -> Mistake:
    layer, cls = evidence.labels.class_of(unregistered), evidence.labels.class_of(owner)
    loss = (
        "A new module starts in training mode, and the model's eval() cannot reach it"
        if evidence.modules.is_a(unregistered, "_DropoutNd")
        else "Each call builds a new layer with fresh state and then drops it, so it never learns anything"
    )
    return evidence.mistake(
        "warning",
        evidence.modules.built[unregistered],
        f"{cls}.forward makes a new {layer} while it runs, and that layer is in no _modules.",
        f"{loss}: only layers that are assigned to self are registered.",
        f"Make it once in __init__, as in self.layer = nn.{layer}(...), and only call it in forward."
        if evidence.modules.is_a(unregistered, layer)
        else f"Make it once in __init__, as in self.layer = {layer}(...), and only call it in forward.",
    )


def _remade_in_forward(evidence: Evidence) -> Iterator[Mistake]:
    """`self.fc = nn.Linear(...)` in every forward. Once, to build a layer lazily, is fine."""
    earlier: set[tuple[int, str]] = set()
    for change in changes_to(evidence.trace, "_modules"):
        if not change.step or not isinstance(change.value, ModuleValue):
            continue
        layer = change.value.module
        if not _is_made_in_forward(layer, evidence) or not evidence.modules.tensors_below(
            layer, "_parameters"
        ):
            continue
        if (change.module, change.name) in earlier:
            yield evidence.mistake(
                "warning",
                evidence.trace.event(change.step),
                f"{evidence.labels.class_of(change.module)}.forward replaces self.{change.name} with a new "
                f"{evidence.labels.class_of(layer)} each time that it runs.",
                "The earlier layer leaves _modules with all that it learned, and the new one has random "
                "weights that no optimizer holds.",
                f"Move the line that makes self.{change.name} into __init__.",
            )
        earlier.add((change.module, change.name))


@rule("unregistered-tensor", lesson=5)
def unregistered_tensor(evidence: Evidence) -> Iterator[Mistake]:
    for change in changes_to(evidence.trace, ATTRIBUTES):
        if not change.step or not tensors_in(change.value):
            continue
        event = _assignment_behind(change, evidence.trace.event(change.step), evidence)
        if event.kind != "setattr" or evidence.events.nearest(event, "call", "forward", "hook", "backward"):
            continue  # an activation or a hidden state that is kept for later
        if evidence.history.entries(change.module, ATTRIBUTES).get(change.name) is None:
            continue
        lost = [
            tensor
            for tensor in event.for_rules.computed_from or tensors_in(change.value)
            if _is_meant_to_learn(tensor, event, evidence)
        ]
        if lost and (
            lost[0].parameter or not (_is_running_state(change, evidence) or _keeps_inputs(change, evidence))
        ):
            yield _plain_attribute(change, event, lost[0], evidence)


def _assignment_behind(change: Change, made_by: Event, evidence: Evidence) -> Event:
    """A list that `__init__` filled after assigning it is read again when `__init__` ends."""
    if made_by.kind != "init":
        return made_by
    inside = between(evidence.events.of_kind("setattr"), made_by.step, made_by.end or made_by.step)
    return next((e for e in reversed(inside) if (e.module, e.name) == (change.module, change.name)), made_by)


def _keeps_inputs(change: Change, evidence: Evidence) -> bool:
    """Whether the module takes derivatives by its plain tensors, as a physics-informed network does."""
    attributes = evidence.history.entries(change.module, ATTRIBUTES).values()
    return any(
        t.tensor in evidence.health.differentiated for entry in attributes for t in tensors_in(entry.value)
    )


def _is_running_state(first: Change, evidence: Evidence) -> bool:
    """Whether forward assigns the attribute again, as with a recurrent layer's hidden state."""
    return any(
        (event.module, event.name) == (first.module, first.name) and evidence.events.nearest(event, "forward")
        for event in evidence.events.of_kind("setattr")
    )


def _is_meant_to_learn(tensor: TensorValue, assignment: Event, evidence: Evidence) -> bool:
    if tensor.tensor in evidence.modules.owners:
        return False  # registered after all: tied weights, weight_norm, an LSTM's flat list
    if tensor.parameter:
        return tensor.requires_grad and tensor.tensor not in evidence.training.optimized
    init = evidence.events.nearest(assignment, "init")
    if init is None or init.module != assignment.module or tensor.tensor in evidence.training.optimized:
        return False
    given = (
        t.tensor
        for outer in evidence.events.enclosing(assignment)
        for a in outer.args
        for t in tensors_in(a.value)
    )
    return (
        tensor.requires_grad or tensor.tensor in evidence.training.in_graphs
    ) and tensor.tensor not in given


def _plain_attribute(change: Change, event: Event, lost: TensorValue, evidence: Evidence) -> Mistake:
    name, cls = f"self.{change.name}", evidence.labels.class_of(change.module)
    why = "__setattr__ puts a value into _parameters only if it is an nn.Parameter"
    if isinstance(change.value, GroupValue):
        container = "nn.ParameterDict" if change.value.keys is not None else "nn.ParameterList"
        what = f"is a plain {change.value.type} of tensors that are meant to be learned"
        why += f", and does not look inside a {change.value.type}."
        fix = f"Use a container that registers them: {name} = {container}(...)."
    elif event.for_rules.computed_from and lost.parameter:
        what = "was computed from a Parameter, but is itself a plain tensor"
        why += ", and any operation on a Parameter, even * 0.1 or .to(device), returns a plain tensor."
        fix = f"Compute first and wrap last, as in {name} = nn.Parameter(torch.randn(...) * 0.1)."
    else:
        what = "requires gradients, but is a plain tensor"
        why += "; requires_grad=True is not enough."
        fix = f"Wrap it: {name} = nn.Parameter(...)."
    return evidence.mistake(
        "warning",
        event,
        f"In {cls}, {name} {what}, so it went to __dict__ and not to _parameters.",
        f"{why} parameters() and state_dict() miss it, so it is neither trained nor saved.",
        fix,
    )
