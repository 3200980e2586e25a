"""The words and colours that every view shares. All of it is plain text: a view escapes it for its format."""

from collections import Counter
from functools import cached_property, lru_cache

from tracer.analysis.phases import short_name
from tracer.analysis.state import Home, tensor_homes
from tracer.analysis.tree import TreeNode
from tracer.trace import Event, HookKind, Phase, Trace
from tracer.values import GroupValue, ModuleValue, PlainValue, TensorValue, Value, tensors_in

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
KIND_STYLES = {"hook": "hook", "function": "function", "backward": "function"}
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
MAX_STATEMENT_LINES = 8


def printable(text: str) -> str:
    """Newlines, terminal escapes and their like, written out as Python would."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length // 2] + "…" + text[len(text) - (length - 1) // 2 :]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@lru_cache(maxsize=4096)
def shape_label(shape: tuple[int, ...] | None) -> str:
    return "[?]" if shape is None else f"[{','.join(map(str, shape))}]"


def tensor_label(tensor: TensorValue) -> str:
    """`[2,6]`, with the dtype and the device where they are not the usual ones: `[2,6]:int64@cuda:0`."""
    dtype = "" if tensor.dtype == "float32" else f":{tensor.dtype}"
    return shape_label(tensor.shape) + dtype + ("" if tensor.device == "cpu" else f"@{tensor.device}")


def output_label(node: TreeNode) -> str:
    """What a module returned: `[64,10]`, or `[*,10] ×3` if a size varied over three calls."""
    tensors = tensors_in(node.output)
    if not tensors:
        return ""
    label = tensor_label(tensors[0])
    if len(node.shapes) > 1:
        shapes = [shape or () for shape in node.shapes]
        sizes = [str(dim[0]) if len(set(dim)) == 1 else "*" for dim in zip(*shapes, strict=False)]
        same_rank = len(set(map(len, shapes))) == 1
        if len(shapes) == 2 and (sizes.count("*") > 1 or not same_rank):
            return f"{shape_label(shapes[0])}, then {shape_label(shapes[1])}"
        label = f"[{','.join(sizes)}]" if same_rank else "various"
    return label + (", …" if len(tensors) > 1 else "") + (f" ×{node.calls:,}" if node.calls > 1 else "")


def backend_label(trace: Trace) -> str:
    version = trace.backend_version.partition("+")[0]
    names = [f"PyTorch {version}".strip() if name == "torch" else name for name in trace.backend.split("+")]
    devices = (
        f" with {plural(trace.simulated_devices, 'simulated device')}" if trace.simulated_devices else ""
    )
    return " and ".join(names) + devices


def why_incomplete(trace: Trace) -> tuple[str, ...]:
    return trace.gaps or (() if trace.complete else ("the recording was cut short",))


class Labels:
    """Names for the things in one trace. Give it the whole trace, not a focused one."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def class_of(self, module: int, after: int | None = None) -> str:
        """In the end, or after so many steps: a lazy layer changes its class."""
        info = self._trace.modules[module]
        is_early = after is not None and after < info.cls_since
        return self._trace.classes[
            info.first_cls if is_early and info.first_cls is not None else info.cls
        ].name

    def classes_of(self, module: int) -> str:
        """`Linear`, or `LazyLinear → Linear`: true at any step."""
        return " → ".join(dict.fromkeys((self.class_of(module, 0), self.class_of(module))))

    def own_name(self, module: int) -> str:
        """Seen from itself: its path, or the program's name for it if it has one."""
        return self.module(module, None if self._trace.modules[module].variable else module)

    def module(self, module: int, seen_from: int | None = None) -> str:
        """Its path. From outside, that starts with the program's name for the tree or a part of it."""
        info = self._trace.modules[module]
        head, below = self._head(module)
        name = self._heads.get(head) or self.class_of(head)
        if seen_from is not None and info.path and self._trace.modules[info.root].holder is None:
            viewer = self._trace.modules[seen_from]
            if viewer.root == info.root:
                name, below = "", below if below and self._head(seen_from)[0] == head else info.path
        remark = " (replica)" if info.replica_of is not None else " (later removed)" if info.detached else ""
        return ".".join(filter(None, (name, below))) + remark

    def path_in_use(self, module: int) -> str:
        """Its path from the nearest module that the program has a name for; "" for that one itself."""
        return self._head(module)[1]

    def tensor_name(self, tensor: int | None, step: int | None = None) -> str | None:
        """`conv1.weight`, for a tensor that was ever in a registry: its name at a step, else in the end."""
        if tensor is None or tensor not in self.homes:
            return None
        modules, homes = self._trace.modules, self.homes[tensor]
        current = [home for home in homes if home.holds_at(step)] or homes
        home = next((home for home in current if not modules[home.module].detached), current[0])
        info = modules[home.module]
        in_full = self._has_rival_trees or modules[info.root].holder is not None
        return ".".join(filter(None, (self.module(home.module) if in_full else info.path, home.name)))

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
        """The calling line, and the following ones as far as its brackets are open."""
        source = self._trace.files.get(event.caller_file or "")
        text, first = "", event.caller_line or 0
        for number in range(first, first + MAX_STATEMENT_LINES) if source else ():
            line = source.lines.get(number, "").strip() if source else ""
            code = line.partition("  #")[0].rstrip()
            if text and line.startswith("#"):
                continue
            text += ("" if not text or text[-1] in "([{" or line[:1] in ")]}" else " ") + code
            if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")):
                break
        return text

    def _head(self, module: int) -> tuple[int, str]:
        """The nearest module at or above this one that the program has a name for, and the path from it."""
        info = self._trace.modules[module]
        for part in self._named_parts.get(info.root, ()):
            path = self._trace.modules[part].path
            if (info.path + ".").startswith(path + "."):
                return part, info.path[len(path) + 1 :]
        return info.root, info.path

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
    def _named_parts(self) -> dict[int, list[int]]:
        """By root, deepest first: models that the program used on their own, and also put into another."""
        parts: dict[int, list[int]] = {}
        for number, info in sorted(enumerate(self._trace.modules), key=lambda pair: -len(pair[1].path)):
            if info.variable and info.path and not info.detached:
                parts.setdefault(info.root, []).append(number)
        return parts

    @cached_property
    def _heads(self) -> dict[int, str]:
        """A root goes by its variable, or by where it is held, or by its class; twins are numbered."""
        heads: dict[int, str] = {}
        taken: Counter[str] = Counter()
        for number, info in enumerate(self._trace.modules):
            if info.root != number and not info.variable:
                continue
            name = info.variable or self.class_of(number)
            if info.holder is not None:
                name = ".".join(filter(None, (self._trace.modules[info.holder].path, info.held_as)))
            taken[name] += 1
            heads[number] = name if taken[name] == 1 else f"{name}#{taken[name]}"
        return heads

    @cached_property
    def homes(self) -> dict[int, list[Home]]:
        return tensor_homes(self._trace)

    @cached_property
    def _has_rival_trees(self) -> bool:
        """Where several trees have tensors, a path alone would not say whose."""
        modules = self._trace.modules
        roots = {modules[homes[0].module].root for homes in self.homes.values()}
        return sum(modules[root].variable is not None for root in roots) > 1


def _operator(name: str) -> str | None:
    core = name.strip("_")
    if not name.startswith("__"):
        return None
    if core in _OPERATORS:
        return f"a {_OPERATORS[core]} b"
    if core[1:] in _OPERATORS and core[0] in "ri":
        return f"a {_OPERATORS[core[1:]]}{'=' if core[0] == 'i' else ''} b"
    return _OTHER_OPERATORS.get(name)
