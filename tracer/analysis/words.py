"""The small wordings that rules and views share. All are plain text: a view escapes them for its format."""

from functools import lru_cache

from tracer.analysis.tree import TreeNode
from tracer.trace import Phase, Trace
from tracer.trace.events import HookKind
from tracer.trace.tables import COMPILED
from tracer.trace.values import TensorValue, tensors_in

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
MAX_OUTPUTS = 3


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
    """What a module returned: `[64,10]`, `[4,3], [4,2]`, or `[*,10] ×3` if a size varied over three calls."""
    tensors = tensors_in(node.output)
    if not tensors:
        return ""
    labels = []
    for place, tensor in enumerate(tensors[:MAX_OUTPUTS]):
        known = dict.fromkeys(each[place] for each in node.shapes if place < len(each))
        labels.append(_varying(tensor, [shape for shape in known if shape is not None]))
    calls = f" ×{node.calls:,}" if node.calls > 1 and ", then " not in labels[0] else ""
    return ", ".join(labels) + (", …" if len(tensors) > MAX_OUTPUTS else "") + calls


def _varying(tensor: TensorValue, shapes: list[tuple[int, ...]]) -> str:
    if len(shapes) < 2:
        return tensor_label(tensor._replace(shape=next(iter(shapes), None)))
    sizes = [str(dim[0]) if len(set(dim)) == 1 else "*" for dim in zip(*shapes, strict=False)]
    same_rank = len(set(map(len, shapes))) == 1
    if len(shapes) == 2 and (sizes.count("*") > 1 or not same_rank):
        return f"{shape_label(shapes[0])}, then {shape_label(shapes[1])}"
    return f"[{','.join(sizes)}]" if same_rank else "various"


def backend_label(trace: Trace) -> str:
    version = trace.backend_version.partition("+")[0]
    names = [f"PyTorch {version}".strip() if name == "torch" else name for name in trace.backend.split("+")]
    devices = (
        f" with {plural(trace.simulated_devices, 'simulated device')}" if trace.simulated_devices else ""
    )
    return " and ".join(names) + devices


def why_incomplete(trace: Trace) -> tuple[str, ...]:
    return trace.gaps or (() if trace.complete else ("the recording was cut short",))


def what_was_not_seen(trace: Trace) -> list[str]:
    """One sentence for each thing that made the recorder step aside."""
    sentences = []
    for reason in dict.fromkeys(stretch.reason for stretch in trace.unheard):
        first, *later = [stretch for stretch in trace.unheard if stretch.reason == reason]
        if first.until > first.after:
            place = f"steps {first.after + 1}–{first.until}"
        else:
            place = (
                f"in step {first.inside}"
                if first.inside
                else f"after step {first.after}"
                if first.after
                else "at the start"
            )
        more = f", and {plural(len(later), 'more time')}" if later else ""
        what = "calls and operators" if reason == COMPILED else "operators"
        sentences.append(f"{what} under {reason} ({place}{more}): listening would change the program")
    return sentences
