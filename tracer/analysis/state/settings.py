"""The settings that explain a shape or a result, such as a stride."""

from functools import lru_cache

from tracer.analysis.events import argument, short_name
from tracer.analysis.state.registries import RegistryHistory
from tracer.trace import Trace, once_per_trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES
from tracer.trace.values import GroupValue, PlainValue, TensorValue, Value

# In the order in which they are told, each with the value that is not worth telling.
_USUAL = {
    "kernel_size": None, "stride": "1", "padding": "0", "output_padding": "0", "dilation": "1", "groups": "1",
    "ceil_mode": "False", "output_size": None, "size": None, "scale_factor": None, "upscale_factor": None,
    "pad": None, "start_dim": "1", "end_dim": "-1", "dim": None, "p": None, "dropout_p": "0.0",
    "is_causal": "False", "num_heads": None, "num_layers": "1", "bidirectional": "False",
    "batch_first": "False",
}  # fmt: skip


def settings(event: Event, trace: Trace, history: RegistryHistory) -> tuple[str, ...]:
    """Of a call of one of the backend's layers, or of a function of nn.functional: `stride=2`, ..."""
    if event.kind == "call" and event.module is not None:
        return layer_settings(event.module, trace, history, history.before(event.step))
    if event.kind == "function" and event.namespace == "F":
        values = tuple([(each.name, each.value) for each in event.args if each.name in _USUAL])
        name = short_name(event)
        if name.startswith("conv") and isinstance(weight := argument(event, "weight"), TensorValue):
            return _told(name, values, weight.shape)
        return _told(name, values) if values else ()
    return ()


def layer_settings(module: int, trace: Trace, history: RegistryHistory, moment: int) -> tuple[str, ...]:
    cls = trace.modules[module].cls
    if cls not in _layer_classes(trace):
        return ()
    attributes = history.entries(module, ATTRIBUTES, moment)
    values = tuple([(name, change.value) for name, change in attributes.items() if name in _USUAL])
    return _told(trace.classes[cls].name, values)


@once_per_trace
def _layer_classes(trace: Trace) -> set[int]:
    layers = {
        n for n, cls in enumerate(trace.classes) if cls.origin == "backend" and cls.name != "Sequential"
    }
    return {number for number, cls in enumerate(trace.classes) if not layers.isdisjoint(cls.mro[:-1])}


@lru_cache(maxsize=1024)  # a model's layers have few different settings
def _told(
    subject: str, given: tuple[tuple[str, Value | None], ...], weight: tuple[int, ...] | None = None
) -> tuple[str, ...]:
    """`weight` is the shape of a convolution's weight."""
    values = dict(given)
    if weight:
        sizes = tuple(PlainValue("int", str(size)) for size in weight[2:])
        values["kernel_size"] = GroupValue("tuple", len(sizes), sizes)
    texts = {name: text for name in _USUAL if name in values and (text := _text(values[name], name != "pad"))}
    # Unless told otherwise, a pooling window moves by its own size, and devices share out the batch.
    usual = _USUAL | {"stride": texts.get("kernel_size")} if "pool" in subject.lower() else _USUAL
    usual = usual | {"dim": "0"} if subject.endswith("DataParallel") else usual
    return tuple(f"{name}={text}" for name, text in texts.items() if text != usual[name])


def _text(value: Value | None, one_for_all: bool) -> str | None:
    """`3` also for `(3, 3)`."""
    if isinstance(value, GroupValue):
        items = [_text(item, one_for_all) or "None" for item in value.items]
        if len(set(items)) == 1 and one_for_all:
            return items[0]
        return f"({','.join(items)})" if items else None
    return value.text if isinstance(value, PlainValue) and value.text != "None" else None
