"""Why a layer or an op cannot take some shapes. Each function answers None unless the shapes prove it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tracer.analysis.events import between, first_tensor, literal, whole_number
from tracer.analysis.labels.formatting import plural, shape_label
from tracer.analysis.ops import op_named
from tracer.diagnoses.edits import Edit
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.rules.broadcasting import broadcast
from tracer.trace.events import Event
from tracer.trace.values import Shape, TensorValue, Value, leaves, tensors_in

_BROADCASTING_LOSSES = {"mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div"}
_SIZES_ARE_FIXED = (
    "A layer's weights get their sizes in __init__, and nothing checks them against the layer before it "
    "until data arrives."
)


class ShapeMismatch(NamedTuple):
    message: str
    why: str
    fix: str
    blames_layer: bool = False  # the fix is on the line that makes the layer
    edits: tuple[Edit | None, ...] = ()


def layer_mismatch(forward: Event, earlier: Sequence[Shape], evidence: Evidence) -> ShapeMismatch | None:
    """`earlier` are the shapes on the way to this layer, the latest last."""
    module = forward.module
    given = first_tensor(forward)
    if module is None or given is None or not given.shape:
        return None
    layer = _Layer(module, forward, given.shape, evidence)
    if evidence.modules.is_a(module, "Linear"):
        return _batch_missing(layer, forward, evidence) or _linear(layer, earlier)
    if evidence.modules.is_a(module, "_ConvNd"):
        return _convolution(layer)
    if evidence.modules.is_a(module, "_BatchNorm"):
        return _batch_norm(layer)
    if evidence.modules.is_a(module, "GroupNorm"):
        return layer.size_mismatch("num_channels", 1, "channel")
    if evidence.modules.is_a(module, "RNNBase", "RNNCellBase"):
        return layer.size_mismatch("input_size", -1, "feature") or _hidden_state(layer, forward)
    if evidence.modules.is_a(module, "MultiheadAttention"):
        return layer.size_mismatch("embed_dim", -1, "feature")
    if evidence.modules.is_a(module, "LayerNorm"):
        return _layer_norm(layer)
    if evidence.modules.is_a(module, "_MaxPoolNd", "_AvgPoolNd"):
        return _window(layer, layer.spatial_dimensions)
    return None


class _Layer:
    def __init__(self, module: int, forward: Event, shape: Shape, evidence: Evidence) -> None:
        self.shape = shape
        self.cls = evidence.labels.class_of(module)
        self.name = evidence.text.module(module)
        self.spatial_dimensions = next(
            (
                n
                for n in (1, 2, 3)
                for kind in ("Conv", "ConvTranspose", "BatchNorm", "MaxPool", "AvgPool")
                if evidence.modules.is_a(module, f"{kind}{n}d")
            ),
            0,
        )
        self.made_at = evidence.text.module_at(module)
        self._module, self._step, self._evidence = module, forward.step, evidence

    def setting(self, name: str) -> Value | None:
        return self._evidence.modules.setting(self._module, name, self._step)

    def numbers(self, name: str, count: int = 1) -> Shape:
        """A setting such as `kernel_size`, which is one number or several; empty if it is neither."""
        numbers = [whole_number(leaf) for leaf in leaves(self.setting(name))]
        known = tuple(number for number in numbers if number is not None)
        return () if len(known) < len(numbers) else known * count if len(known) == 1 else known

    def size_mismatch(self, setting: str, dimension: int, unit: str) -> ShapeMismatch | None:
        wanted = whole_number(self.setting(setting))
        if (
            not wanted
            or not -len(self.shape) <= dimension < len(self.shape)
            or wanted == self.shape[dimension]
        ):
            return None
        got = self.shape[dimension]
        return ShapeMismatch(
            f"{self.name} takes {plural(wanted, unit)} and got {got:,}.",
            _SIZES_ARE_FIXED,
            f"Make {self.name}{self.made_at} with {setting}={got}, or change what comes before it to give "
            f"{wanted}.",
            blames_layer=True,
        )


def _batch_missing(layer: _Layer, forward: Event, evidence: Evidence) -> ShapeMismatch | None:
    """One sample went through the convolutions, and its channels were then taken for the batch."""
    if (
        len(layer.shape) != 2
        or layer.shape[0] == 1
        or layer.numbers("in_features") != (math.prod(layer.shape),)
    ):
        return None
    for earlier in between(
        evidence.events.of_kind("forward"), evidence.events.outermost(forward).step, forward.step
    ):
        given = first_tensor(earlier)
        if given is None or not given.shape or earlier.module is None:
            continue
        if evidence.modules.is_a(earlier.module, f"Conv{len(given.shape) - 1}d"):
            return ShapeMismatch(
                f"{layer.name} takes {math.prod(layer.shape):,} features and got {layer.shape[1]:,}: the "
                f"input {shape_label(given.shape)} of {evidence.text.module(earlier.module)} has no batch "
                "dimension.",
                "A convolution also takes a single sample, but flattening keeps the first dimension, and "
                "here that is the channels.",
                "Make the sample a batch of one: x.unsqueeze(0).",
            )
    return None


def _linear(layer: _Layer, earlier: Sequence[Shape]) -> ShapeMismatch | None:
    mismatch = layer.size_mismatch("in_features", -1, "feature")
    if mismatch is None:
        return None
    shape, wanted = layer.shape, layer.numbers("in_features")[0]
    if len(shape) > 2 and (len(shape) > 3 or math.prod(shape[1:]) == wanted):
        flat = math.prod(shape[1:])
        resize = (
            "" if flat == wanted else f" That gives {flat} features, so it also needs in_features={flat}."
        )
        return ShapeMismatch(
            f"{mismatch.message[:-1]}: its input {shape_label(shape)} was not flattened.",
            "Linear works on the last dimension only, and treats all the others as the batch.",
            f"Flatten each sample before {layer.name}: x = x.flatten(1), or an nn.Flatten() layer.{resize}",
        )
    source = next(
        (s for s in reversed(earlier) if len(s) > 2 and shape[-1] in (math.prod(s[1:]), math.prod(s))), None
    )
    if source and math.prod(source[1:]) == shape[-1]:
        return mismatch._replace(message=f"{mismatch.message[:-1]} = {_product(source[1:])}.")
    if source:
        return ShapeMismatch(
            f"{mismatch.message[:-1]} = {_product(source)}: the batch dimension was flattened too.",
            "flatten() and view(-1) merge every dimension unless they are told to keep the first.",
            f"Keep the batch: x.flatten(1). Each sample then has {math.prod(source[1:])} features.",
        )
    if len(shape) == 1 and wanted == 1:
        return mismatch._replace(blames_layer=False, fix="Give each sample a row of its own: x.unsqueeze(1).")
    return mismatch


def _convolution(layer: _Layer) -> ShapeMismatch | None:
    dimensions, shape = layer.spatial_dimensions, layer.shape
    if not dimensions:
        return None
    if len(shape) - dimensions not in (1, 2):
        return _rank(layer, dimensions)
    mismatch = layer.size_mismatch("in_channels", -dimensions - 1, "channel")
    if mismatch is None:
        return None if literal(layer.setting("transposed")) == "True" else _window(layer, dimensions)
    wanted = layer.numbers("in_channels")[0]
    why = f"{layer.cls} reads its input as {_layout(dimensions)}, and got {shape_label(shape)}."
    if len(shape) == dimensions + 1 and wanted == 1:
        return mismatch._replace(
            blames_layer=False, why=why, fix="Add the missing channel dimension: x.unsqueeze(1)."
        )
    if shape[-1] == wanted and len(shape) == dimensions + 2:
        order = ", ".join(map(str, (0, dimensions + 1, *range(1, dimensions + 1))))
        return mismatch._replace(
            blames_layer=False, why=why, fix=f"The channels seem to be last. Move them: x.permute({order})."
        )
    return mismatch


def _batch_norm(layer: _Layer) -> ShapeMismatch | None:
    dimensions = layer.spatial_dimensions
    if dimensions and len(layer.shape) not in ((2, 3) if dimensions == 1 else (dimensions + 2,)):
        return _rank(layer, dimensions)
    return layer.size_mismatch("num_features", 1, "channel")


def _rank(layer: _Layer, dimensions: int) -> ShapeMismatch:
    return ShapeMismatch(
        f"{layer.name} takes {_layout(dimensions)} and got {shape_label(layer.shape)}.",
        f"{layer.cls} finds the channels and positions by their place in the shape.",
        f"Reshape the input to {_layout(dimensions)}, or use the layer for its number of dimensions.",
    )


def _layer_norm(layer: _Layer) -> ShapeMismatch | None:
    wanted = layer.numbers("normalized_shape")
    if not wanted or layer.shape[-len(wanted) :] == wanted:
        return None
    return ShapeMismatch(
        f"{layer.name} takes shapes that end in {shape_label(wanted)} and got {shape_label(layer.shape)}.",
        _SIZES_ARE_FIXED,
        f"Make {layer.name}{layer.made_at} with normalized_shape={list(layer.shape[-len(wanted) :])}.",
        blames_layer=True,
    )


def _window(layer: _Layer, dimensions: int) -> ShapeMismatch | None:
    kernel, padding = (layer.numbers(name, dimensions) for name in ("kernel_size", "padding"))
    sizes = layer.shape[-dimensions:]
    if not dimensions or not len(kernel) == len(padding) == len(sizes):
        return None
    if all(size + 2 * pad >= window for size, pad, window in zip(sizes, padding, kernel, strict=True)):
        return None
    return _too_small(layer.name, kernel, sizes)


def _too_small(name: str, kernel: Shape, sizes: Shape) -> ShapeMismatch:
    return ShapeMismatch(
        f"{name} has a {_product(kernel)} window, but its input has shrunk to {_product(sizes)}.",
        "Each convolution without padding, and each pooling, makes the image smaller.",
        "Use a larger input, add padding, or remove a convolution or a pooling before this one.",
    )


def _hidden_state(layer: _Layer, forward: Event) -> ShapeMismatch | None:
    states = [tensor.shape for argument in forward.args[1:] for tensor in tensors_in(argument.value)]
    layers, size = layer.numbers("num_layers"), layer.numbers("hidden_size")
    if len(layer.shape) != 3 or not layers or not size or any(layer.numbers("proj_size")):
        return None
    batch_first = literal(layer.setting("batch_first")) == "True"
    directions = 2 if literal(layer.setting("bidirectional")) == "True" else 1
    wanted = (layers[0] * directions, layer.shape[0 if batch_first else 1], size[0])
    wrong = next((state for state in states if state not in (None, wanted)), None)
    if wrong is None:
        return None
    return ShapeMismatch(
        f"{layer.name} takes a hidden state of {shape_label(wanted)} and got {shape_label(wrong)}.",
        f"The state is [layers × directions, batch, hidden_size]. With batch_first={batch_first}, the "
        f"input {shape_label(layer.shape)} is a batch of {wanted[1]}.",
        "Check batch_first, and size the state from the input; or leave it out to start from zeros.",
    )


def op_mismatch(name: str, operands: Sequence[Value]) -> ShapeMismatch | None:
    """`name` is a function's or an operator's, such as `view` or `matmul`."""
    tensors = [tensor.shape for operand in operands for tensor in tensors_in(operand)]
    shapes = [shape for shape in tensors if shape is not None]
    if not shapes or len(shapes) < len(tensors):
        return None
    plain = [leaf for operand in operands for leaf in leaves(operand) if not isinstance(leaf, TensorValue)]
    numbers = [whole_number(leaf) for leaf in plain if literal(leaf) != "None"]
    rule = op_named(name).shape
    if rule == "reshape":
        return _view(name, shapes[0], numbers)
    if rule == "pooling" and name.endswith("2d") and numbers and numbers[0] and len(shapes[0]) > 2:
        sizes = shapes[0][-2:]
        return _too_small(f"F.{name}", (numbers[0],) * 2, sizes) if min(sizes) < numbers[0] else None
    if len(shapes) < 2:
        return None
    first, second = shapes[:2]
    both = f"{shape_label(first)} and {shape_label(second)}"
    if rule == "join" and None not in numbers[:1]:
        return _joining(name, shapes, next(iter(numbers), 0) or 0)
    if rule == "convolution" and "transpose" not in name:
        return _filters(name, first, second)
    if rule == "classification":
        return _classification(
            first, second, tensors_in(operands[1])[0].dtype if tensors_in(operands[1]) else ""
        )
    if rule == "paired" and first != second:
        squeezed = first == (*second, 1)
        return ShapeMismatch(
            f"The loss got an input of {shape_label(first)} and a target of {shape_label(second)}.",
            "Binary cross-entropy pairs each prediction with one target, so it needs equal shapes.",
            "Use prediction.squeeze(-1), or target.unsqueeze(-1)."
            if squeezed
            else "Give it one prediction for each target, in the same shape.",
        )
    if rule in ("product", "linear") and first and second:
        inner = second[-1] if name == "linear" or len(second) == 1 else second[-2]
        if first[-1] == inner:
            return None
        return ShapeMismatch(
            f"The matrix product of {both} needs {inner} features on the left and got {first[-1]}.",
            "A matrix product pairs each row on the left with a column on the right, which must be as long.",
            "Transpose the right-hand side."
            if first[-1] in second[-2:]
            else "Change one of those two sizes.",
        )
    if (rule == "elementwise" or name in _BROADCASTING_LOSSES) and broadcast(first, second) is None:
        return ShapeMismatch(
            f"{both} cannot be combined element by element ({name}).",
            "Shapes are lined up from the right, and each pair of sizes must be equal, or one of them 1.",
            "Make the two agree. In a residual connection, project the shortcut (a 1×1 convolution or a "
            "Linear) whenever the main path changes the shape."
            if name == "add"
            else "Make the two shapes agree.",
        )
    return None


def _filters(name: str, given: Shape, weight: Shape) -> ShapeMismatch | None:
    if len(weight) < 3 or len(weight) - len(given) not in (0, 1) or not weight[1]:
        return None
    channels = given[1 - len(weight)]
    groups, left_over = divmod(channels, weight[1])
    if groups and not left_over and weight[0] % groups == 0:
        return None  # some number of groups fits
    return ShapeMismatch(
        f"F.{name} has a weight of {shape_label(weight)}, which takes {plural(weight[1], 'channel')}, and "
        f"got {channels:,}.",
        "A convolution's weight is [out_channels, in_channels / groups, kernel size ...].",
        f"Make the weight {shape_label((weight[0], channels, *weight[2:]))}, or change what comes before it.",
    )


def _view(name: str, shape: Shape, numbers: list[int | None]) -> ShapeMismatch | None:
    sizes = [number for number in numbers if number is not None]
    total, known = math.prod(shape), math.prod(size for size in sizes if size != -1)
    if not sizes or len(sizes) < len(numbers) or known <= 0:
        return None
    if total % known == 0 if -1 in sizes else total == known:
        return None
    message = f"{name}({', '.join(map(str, sizes))}) does not fit {shape_label(shape)}"
    why = f"{name} only regroups the numbers, so the new sizes must multiply to the same total, {total:,}."
    if len(sizes) != 2 or len(shape) < 3:
        return ShapeMismatch(f"{message}.", why, "Work the new sizes out from x.shape.")
    sample = math.prod(shape[1:])
    return ShapeMismatch(
        f"{message}: each sample has {sample:,} = {_product(shape[1:])} values.",
        why,
        f"Use x.flatten(1), which works for any batch size, and give the next layer {sample} input features.",
    )


def _joining(name: str, shapes: list[Shape], dimension: int) -> ShapeMismatch | None:
    def rest(shape: Shape) -> Shape:
        skipped = None if name == "stack" or not shape else dimension % len(shape)
        return tuple(size for index, size in enumerate(shape) if index != skipped)

    odd = next((shape for shape in shapes if rest(shape) != rest(shapes[0])), None)
    if odd is None:
        return None
    return ShapeMismatch(
        f"{name} cannot join {shape_label(shapes[0])} and {shape_label(odd)} along dimension {dimension}.",
        "stack needs equal shapes." if name == "stack" else "All sizes but that dimension's must be equal.",
        "Check dim, or pad, crop or resize one of them to fit the other.",
    )


def _classification(scores: Shape, target: Shape, target_dtype: str) -> ShapeMismatch | None:
    wanted = scores[:1] + scores[2:]
    if len(scores) < 2 or target == wanted or (target == scores and "float" in target_dtype):
        return None
    if target == (*wanted, 1):
        fix = "Drop the target's last dimension: target.squeeze(-1)."
    elif target == scores:
        fix = "Give class numbers instead of one-hot rows: target.argmax(1)."
    elif target == scores[:-1]:
        fix = "The classes are last here. Use scores.flatten(0, -2) and target.flatten()."
    else:
        fix = (
            "Look along these shapes for where the batch size changed. A view(-1, n) with the wrong n does "
            "that; x.flatten(1) never does."
        )
    return ShapeMismatch(
        f"For scores of {shape_label(scores)} the loss takes a target of {shape_label(wanted)} and got "
        f"{shape_label(target)}.",
        "It reads the scores as [batch, classes, ...] and wants one class number for each sample.",
        fix,
    )


def _layout(dimensions: int) -> str:
    return f"[batch, channels, {('length', 'height, width', 'depth, height, width')[dimensions - 1]}]"


def _product(shape: Shape) -> str:
    return "×".join(map(str, shape))
