"""The small wordings that rules and views share. All are plain text: a view escapes them for its format."""

from collections.abc import Sequence
from functools import lru_cache

from tracer.analysis.tree import TreeNode
from tracer.trace import Phase, Trace
from tracer.trace.events import HookKind
from tracer.trace.tables import COMPILED, Thinned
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
MAX_RANGES = 4


def printable(text: str) -> str:
    """Newlines, terminal escapes and their like, written out as Python would."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length // 2] + "…" + text[len(text) - (length - 1) // 2 :]


def number(value: float | None) -> str:
    """Three digits, but whole numbers in full as far as they are short."""
    if value is None:
        return "?"
    text = f"{value + 0:.3g}"
    if "e" not in text:
        return text
    return f"{value:.0f}" if 999.5 <= abs(value) < 1e6 else text.replace("e-0", "e-").replace("e+0", "e+")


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
    calls = f" ×{node.calls:,}+" if node.has_thinned_calls else calls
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


def caveats(trace: Trace) -> list[str]:
    """What a reader must know before trusting any view of it, in sentences."""
    sentences = [f"The trace is incomplete: {gap}." for gap in why_incomplete(trace)]
    return sentences + [f"The trace is thinned. {what.capitalize()}." for what in what_was_thinned(trace)]


def what_was_thinned(trace: Trace) -> list[str]:
    return [f"left out, as repeats: {left_out(trace, trace.thinned)}"] if trace.thinned else []


def left_out(trace: Trace, stretches: Sequence[Thinned]) -> str:
    """`rounds 4–999; part of round 1000; the loading of 63,950 samples`"""
    ranges: list[list[int]] = []
    starts = []
    for stretch in stretches:
        first, last = stretch.first_round, stretch.last_round
        if first is None or last is None:
            continue
        if trace.round_of(stretch.after + 1) == last:
            starts.append(last)
            last -= 1
        if first <= last and ranges and first <= ranges[-1][1] + 1:
            ranges[-1][1] = last
        elif first <= last:
            ranges.append([first, last])
    parts = [_rounds(ranges)] if ranges else []
    starts = [n for n in dict.fromkeys(starts) if not any(first <= n <= last for first, last in ranges)]
    if starts:
        parts.append(f"part of {_rounds([[n, n] for n in starts])}")
    batches, samples = sum(each.batches for each in stretches), sum(each.samples for each in stretches)
    if batches and not (parts or samples):
        parts.append(f"the loading of {batches:,} batch{'es' * (batches > 1)}")
    if samples:
        parts.append(f"the loading of {plural(samples, 'sample')}")
    return "; ".join(parts) or "a turn of a loop"


def _rounds(ranges: list[list[int]]) -> str:
    total = sum(last - first + 1 for first, last in ranges)
    if len(ranges) > MAX_RANGES:
        return f"{total:,} rounds from {ranges[0][0]} to {ranges[-1][1]}"
    spelled = ", ".join(f"{first}–{last}" if last > first else str(first) for first, last in ranges)
    return f"round{'s' * (total > 1)} {spelled}"


def size(trace: Trace) -> str:
    """`412 steps`, or `412 steps, 3 rounds`."""
    return plural(len(trace.events), "step") + f", {len(trace.losses):,} rounds" * (len(trace.losses) > 1)


def round_label(trace: Trace, step: int) -> str:
    """`round 3`; nothing if the program has no other."""
    number = trace.round_of(step) if len(trace.losses) > 1 else None
    return "" if number is None else f"round {number}"


def what_was_not_seen(trace: Trace) -> list[str]:
    """One sentence for each thing that made the recorder step aside, and for passes that were cut."""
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
    if batches := trace.batches_per_pass:
        sentences.append(
            f"what follows batch {batches:,} of each pass over a DataLoader: --batches cut it off"
        )
    return sentences


def no_call(trace: Trace) -> str:
    """Why a view of the modules' calls is empty."""
    if not trace.modules:
        return "The program built and called no module." if trace.complete else "No module was recorded."
    return "No module was called here. To call a model, give --input, such as --input 1x3x32x32."
