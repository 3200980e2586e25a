"""The rule about `load_state_dict`."""

from collections.abc import Iterator, Sequence

from tracer.analysis.events import argument, literal
from tracer.analysis.labels.formatting import listed, plural, shape_label
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.events import Event, Load
from tracer.trace.values import GroupValue, Shape

_BY_NAME = (
    "load_state_dict matches tensors by key alone, and a key is the path of attribute names down to a "
    "parameter or buffer."
)


@rule("load-mismatch", lesson=6)
def load_mismatch(evidence: Evidence) -> Iterator[Mistake]:
    loads = [event for event in evidence.events.methods("load_state_dict") if event.load is not None]
    for event in loads:
        load, module = event.load, event.module
        if load is None or module is None:
            continue
        own = _own_shapes(module, event, evidence)
        resized = [
            f"{entry.key} is {shape_label(entry.shape)} in the checkpoint "
            f"and {shape_label(shape)} in the model"
            for entry in load.entries
            if event.error
            and entry.shape is not None
            and (shape := own.get(entry.key)) not in (None, entry.shape)
        ]
        is_strict = literal(argument(event, "strict")) != "False"
        if event.error:
            is_wrong = bool(resized or (is_strict and (load.missing or load.unexpected)))
            is_wrong &= not _is_retried(event, loads, evidence)
        else:
            is_wrong = _loaded_nothing(load)
        if not is_wrong:
            continue
        if resized and not (is_strict and load.missing):
            message, why, fix = _other_sizes(resized)
        else:
            message, why, fix = _other_keys(event, load, own, evidence.text.variable(module))
        if not event.error:
            message = (
                f"With strict=False, nothing at all was loaded into {evidence.text.module(module)}. {message}"
            )
            why += " strict=False silently skips what does not match, so the weights stay as they were."
        severity = evidence.events.severity_of_failure(event) if event.error else "warning"
        yield evidence.mistake(severity, event, message, why, fix)


def _loaded_nothing(load: Load) -> bool:
    return bool(load.missing) and {entry.key for entry in load.entries} <= set(load.unexpected)


def _is_retried(event: Event, loads: Sequence[Event], evidence: Evidence) -> bool:
    """The program caught the error and went on to load the model in another way."""
    if evidence.events.is_fatal(event):
        return False
    again = next((e for e in loads if e.step > (event.end or event.step)), None)
    if again is None or again.load is None:
        return not evidence.trace.complete
    return not again.error and not _loaded_nothing(again.load)


def _own_shapes(top: int, event: Event, evidence: Evidence) -> dict[str, Shape | None]:
    history, moment = evidence.history, evidence.history.before(event.step)
    shapes: dict[str, Shape | None] = {}
    prefixes = {top: ""}
    for module in evidence.modules.tree(top, moment):
        for registry in ("_parameters", "_buffers"):
            tensors = history.tensors(module, registry, moment)
            shapes |= {prefixes[module] + name: tensor.shape for name, tensor in tensors.items()}
        for name, child in history.children(module, moment).items():
            prefixes.setdefault(child, f"{prefixes[module]}{name}.")
    return shapes


def _other_sizes(resized: list[str]) -> tuple[str, str, str]:
    more = f" {plural(len(resized) - 1, 'other tensor')} differ{'s' * (len(resized) == 2)} too."
    return (
        f"{resized[0]}.{more if len(resized) > 1 else ''}",
        "load_state_dict copies each saved tensor into the one that the model already has, so their shapes "
        "must be equal, even with strict=False.",
        "Build the model with the sizes that it was saved with. To reuse the other layers with a new head, "
        "remove these keys from the dict and load it with strict=False.",
    )


def _other_keys(event: Event, load: Load, own: dict[str, Shape | None], model: str) -> tuple[str, str, str]:
    missing, unexpected = load.missing, load.unexpected
    if (inner := _nested_state(event, missing)) is not None:
        return (
            f"This dict is a whole checkpoint ({listed(unexpected)}); the weights are one level down.",
            _BY_NAME,
            f"Pass that entry: {model}.load_state_dict(checkpoint[{inner!r}]).",
        )
    if prefix := _prefix(unexpected, missing):
        return (
            f"The saved keys start with {prefix!r} and the model's do not: {prefix}{missing[0]} against "
            f"{missing[0]}.",
            f"{_BY_NAME} {_wrapper(prefix)}",
            f"Strip it before loading: {{k.removeprefix({prefix!r}): v for k, v in state.items()}}. Next "
            f"time, save the inner model's: model.{prefix}state_dict().",
        )
    if prefix := _prefix(missing, unexpected):
        return (
            f"The model's keys start with {prefix!r} and the saved ones do not: {prefix}{unexpected[0]} "
            f"against {unexpected[0]}.",
            f"{_BY_NAME} {_wrapper(prefix)}",
            f"Load into the inner model: {model}.{prefix}load_state_dict(state).",
        )
    saved = {entry.key: entry.shape for entry in load.entries}
    if missing and [saved.get(key) for key in unexpected] == [own.get(key) for key in missing]:
        renames = (
            f"{_layer(old)} is now {_layer(new)}" for old, new in zip(unexpected, missing, strict=True)
        )
        return (
            f"The shapes fit but the names do not, as if layers were renamed: {listed(renames)}.",
            f"{_BY_NAME} Renaming an attribute, or moving a layer in a Sequential, changes its keys.",
            f"Use the old names in the model, or rename the keys: state[{missing[0]!r}] = "
            f"state.pop({unexpected[0]!r}), and so on.",
        )
    sentences = [
        f"The checkpoint lacks {listed(missing)}." if missing else "",
        f"The model has no place for {listed(unexpected)}." if unexpected else "",
    ]
    partly = " To load only the layers that they share, pass strict=False." * (not _loaded_nothing(load))
    return (
        " ".join(filter(None, sentences)),
        _BY_NAME,
        f"Build the same model that was saved; compare the checkpoint's keys with "
        f"{model}.state_dict().keys().{partly}",
    )


def _nested_state(event: Event, missing: Sequence[str]) -> str | None:
    given = argument(event, "state_dict")
    entries = zip(given.keys or (), given.items, strict=False) if isinstance(given, GroupValue) else ()
    for key, value in entries:
        inner = value.keys or () if isinstance(value, GroupValue) else ()
        if any(name.removeprefix("module.") in missing for name in inner):
            return key
    return None


def _prefix(longer: Sequence[str], shorter: Sequence[str]) -> str | None:
    """What all of `longer` have in front of one of `shorter`, which may lack BatchNorm's counter."""
    if not longer or not shorter or not longer[0].endswith("." + shorter[0]):
        return None
    prefix = longer[0].removesuffix(shorter[0])
    names = set(shorter)
    fits = (key.removeprefix(prefix) in names or key.endswith("num_batches_tracked") for key in longer)
    return prefix if all(fits) else None


def _wrapper(prefix: str) -> str:
    if prefix == "module.":
        return "DataParallel keeps the real model in its attribute `module`, which adds that prefix."
    return f"A module that holds the model as its attribute `{prefix[:-1]}` adds that prefix."


def _layer(key: str) -> str:
    return key.rpartition(".")[0] or key
