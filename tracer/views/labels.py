"""The words and colours that every view shares. All of it is plain text: a view escapes it for its format."""

from collections import Counter
from functools import cached_property

from tracer.analysis.phases import short_name
from tracer.trace import REGISTRIES, Event, HookKind, Phase, Trace
from tracer.values import GroupValue, ModuleValue, PlainValue, TensorValue, Value

# Styles by role, in rich's notation. They only ever repeat what the words say.
STYLES = {
    "heading": "bold",
    "module": "bold cyan",
    "registry": "yellow",
    "added": "bold green",
    "function": "blue",
    "hook": "magenta",
    "shape": "green",
    "source": "italic",
    "quiet": "dim",
    "error": "bold red",
    "warning": "bold yellow",
}
# The same roles for figures and the page: (on a light ground, on a dark one).
COLOURS = {
    "ground": ("#ffffff", "#14171c"),
    "text": ("#1c2128", "#e6e9ee"),
    "quiet": ("#5f6b7a", "#9aa5b4"),
    "module": ("#0b6a7f", "#5fd0e6"),
    "registry": ("#8a5a00", "#f0c060"),
    "added": ("#17753a", "#6fdc8c"),
    "function": ("#1f55c4", "#8ab4ff"),
    "hook": ("#9c2f96", "#eb94e5"),
    "shape": ("#17753a", "#6fdc8c"),
    "error": ("#c42222", "#ff8585"),
    "warning": ("#a34e00", "#ffab5e"),
}
PHASE_TITLES: dict[Phase, str] = {
    "build": "BUILD",
    "forward": "CALL",
    "backward": "BACKWARD",
    "state": "STATE",
}
REPLACED: dict[HookKind | None, str] = {
    "forward_pre": "the input",
    "forward": "the output",
    "backward_pre": "grad_output",
    "backward": "grad_input",
    "state_dict": "the state_dict",
    "registration": "the value",
    "tensor": "the gradient",
}
_OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "matmul": "@", "and": "&", "or": "|", "xor": "^", "eq": "==", "ne": "!=", "lt": "<", "le": "<=",
    "gt": ">", "ge": ">=",
}  # fmt: skip
_OTHER_OPERATORS = {"__neg__": "-a", "__invert__": "~a", "__getitem__": "a[i]", "__setitem__": "a[i] = b"}
MAX_ITEMS = 4


def printable(text: str) -> str:
    """Newlines, terminal escapes and their like, written out as Python would."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length // 2] + "…" + text[len(text) - (length - 1) // 2 :]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shape_label(shape: tuple[int, ...] | None) -> str:
    return "[?]" if shape is None else f"[{','.join(map(str, shape))}]"


def tensor_label(tensor: TensorValue) -> str:
    """`[2,6]`, with the dtype and the device where they are not the usual ones: `[2,6]:int64@cuda:0`."""
    dtype = "" if tensor.dtype == "float32" else f":{tensor.dtype}"
    return shape_label(tensor.shape) + dtype + ("" if tensor.device == "cpu" else f"@{tensor.device}")


def backend_label(trace: Trace) -> str:
    version = trace.backend_version.partition("+")[0]
    names = [f"PyTorch {version}".strip() if name == "torch" else name for name in trace.backend.split("+")]
    devices = (
        f" with {plural(trace.simulated_devices, 'simulated device')}" if trace.simulated_devices else ""
    )
    return " and ".join(names) + devices


class Labels:
    """Names for the things in one trace. Give it the whole trace, not a focused one."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def class_of(self, module: int) -> str:
        return self._trace.classes[self._trace.modules[module].cls].name

    def module(self, module: int, seen_from: int | None = None) -> str:
        """Its path. Outside its own tree the path starts with the root's name."""
        info = self._trace.modules[module]
        root = self._roots.get(info.root) or self.class_of(info.root)
        at_home = seen_from is not None and self._trace.modules[seen_from].root == info.root
        is_held = self._trace.modules[info.root].holder is not None
        name = (
            info.path if info.path and at_home and not is_held else ".".join(filter(None, (root, info.path)))
        )
        if info.variable and info.path and not at_home:  # it was wrapped later, as by DataParallel
            name = info.variable
        return name + (" (replica)" if info.replica_of is not None else " (old)" if info.detached else "")

    def tensor_name(self, tensor: int | None) -> str | None:
        """`conv1.weight`, for a tensor that was ever in a registry."""
        return None if tensor is None else self._tensor_names.get(tensor)

    def function(self, event: Event) -> str:
        """As users spell it: `F.conv2d`, `Tensor.view`, `a + b`, `_ConvNd.__init__`."""
        name = short_name(event)
        if event.kind == "call":
            return "__call__"
        if event.namespace in (None, "optim", "nn.modules.module"):
            return event.function.rpartition("<locals>.")[2]
        if event.namespace == "Tensor":
            if operator := _operator(name):
                return operator
            if f"torch.{name}(" in self.caller_text(event):  # minitorch's may be one function for both
                return f"torch.{name}"
        return f"{event.namespace}.{name}"

    def value(self, value: Value | None, seen_from: int | None = None) -> str:
        if value is None:
            return ""
        if isinstance(value, TensorValue):
            return tensor_label(value)
        if isinstance(value, ModuleValue):
            return self.module(value.module, seen_from)
        if isinstance(value, PlainValue):
            return value.text or f"<{value.type}>"
        return self._group(value, seen_from)

    def arguments(self, event: Event) -> str:
        """Every argument by name, as `--detail all` shows them."""
        return ", ".join(
            (f"{argument.name}=" if argument.name else "") + self.value(argument.value, event.module)
            for argument in event.args
        )

    def caller_text(self, event: Event) -> str:
        source = self._trace.files.get(event.caller_file or "")
        return source.lines.get(event.caller_line or 0, "").strip() if source else ""

    def _group(self, group: GroupValue, seen_from: int | None) -> str:
        items = [self.value(item, seen_from) for item in group.items[:MAX_ITEMS]]
        if group.keys is not None:
            items = [f"{key}: {item}" for key, item in zip(group.keys, items, strict=False)]
        text = ", ".join(items + ([f"… {group.size:,} in all"] if group.size > len(items) else []))
        if group.type in ("tuple", "Size"):
            return f"({text})"
        if group.type == "generator":
            return f"yields {text or 'nothing'}"
        return (
            f"{{{text}}}"
            if group.type in ("dict", "OrderedDict")
            else f"[{text}]"
            if group.type == "list"
            else f"{group.type}({text})"
        )

    @cached_property
    def _roots(self) -> dict[int, str]:
        """A root goes by its variable, or by where it is held, or by its class; twins are numbered."""
        roots: dict[int, str] = {}
        taken: Counter[str] = Counter()
        for number, info in enumerate(self._trace.modules):
            if info.root != number:
                continue
            name = info.variable or self.class_of(number)
            if info.holder is not None:
                name = ".".join(filter(None, (self._trace.modules[info.holder].path, info.held_as)))
            taken[name] += 1
            roots[number] = name if taken[name] == 1 else f"{name}#{taken[name]}"
        return roots

    @cached_property
    def _tensor_names(self) -> dict[int, str]:
        names: dict[int, str] = {}
        for change in self._trace.changes:
            if change.registry in REGISTRIES and isinstance(change.value, TensorValue):
                info = self._trace.modules[change.module]
                owner = (
                    self.module(change.module, change.module) if info.path or info.holder is not None else ""
                )
                names.setdefault(change.value.tensor, ".".join(filter(None, (owner, change.name))))
        return names


def _operator(name: str) -> str | None:
    core = name.strip("_")
    if not name.startswith("__"):
        return None
    if core in _OPERATORS:
        return f"a {_OPERATORS[core]} b"
    if core[1:] in _OPERATORS and core[0] in "ri":
        return f"a {_OPERATORS[core[1:]]}{'=' if core[0] == 'i' else ''} b"
    return _OTHER_OPERATORS.get(name)
