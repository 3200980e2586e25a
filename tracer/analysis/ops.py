"""The one table of ops: what each does to shapes, axes and numbers. Both backends use these names."""

from typing import Literal, NamedTuple

from tracer.analysis.events import short_name
from tracer.trace.events import Event

# How the shape of the result follows from the operands'.
ShapeRule = Literal[
    "convolution", "pooling", "adaptive", "linear", "embedding", "product", "join", "reshape", "flatten",
    "elementwise", "classification", "paired", "factory", "other",
]  # fmt: skip
# Where the numbers of the result come from.
Numbers = Literal["computed", "rearranged", "copied", "detached", "gathered", "cast"]


class Op(NamedTuple):
    shape: ShapeRule = "other"
    numbers: Numbers = "computed"
    keeps_first_axis: bool = True  # if the first sizes of operand and result are equal, they are one axis
    reads_numbers: bool = True  # False if it takes only the shape, dtype or device of its operand
    has_weight: bool = False  # its second operand weighs the first
    flat: Literal["never", "in places", "between steps"] = "never"  # where its slope is zero

    @property
    def moves_numbers(self) -> bool:
        """Whether its result holds its operands' own numbers, unchanged."""
        return self.numbers not in ("computed", "cast")

    @property
    def regroups(self) -> bool:
        """Whether it only cuts the same elements, in their order, into other rows."""
        return self.shape in ("reshape", "flatten")


_TABLE = {
    "conv1d conv2d conv3d": Op("convolution", has_weight=True),
    "conv_transpose1d conv_transpose2d conv_transpose3d": Op("convolution"),
    "max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d": Op("pooling"),
    "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d": Op("adaptive"),
    "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d": Op("adaptive"),
    "linear": Op("linear", has_weight=True),
    "embedding": Op("embedding"),
    "matmul mm": Op("product", keeps_first_axis=False, has_weight=True),
    "bmm": Op("product", keeps_first_axis=False),
    "einsum movedim swapaxes sum mean": Op(keeps_first_axis=False),
    "add sub mul div truediv pow eq ne lt le gt ge maximum minimum": Op("elementwise"),
    "cross_entropy nll_loss": Op("classification"),
    "binary_cross_entropy binary_cross_entropy_with_logits": Op("paired"),
    "zeros ones full rand randn arange eye": Op("factory"),
    "zeros_like ones_like full_like empty_like rand_like randn_like": Op(reads_numbers=False),
    "new_zeros new_ones new_full new_empty": Op(reads_numbers=False),
    "view view_as reshape reshape_as": Op("reshape", "rearranged"),
    "flatten unflatten": Op("flatten", "rearranged"),
    "t transpose permute getitem": Op(numbers="rearranged", keeps_first_axis=False),
    "squeeze unsqueeze contiguous expand expand_as": Op(numbers="rearranged"),
    "split split_with_sizes tensor_split chunk unbind narrow select diagonal": Op(numbers="rearranged"),
    "cat concat stack": Op("join", "gathered"),
    "index_select repeat": Op(numbers="gathered"),
    "clone cpu cuda": Op(numbers="copied"),
    "detach": Op(numbers="detached"),
    "to to_copy type type_as float double half long int": Op(numbers="cast"),
    "round floor ceil sign trunc heaviside": Op(flat="between steps"),
    "relu relu6 clamp clip clamp_min hardtanh sigmoid tanh": Op(flat="in places"),
    "softmax log_softmax layer_norm normalize dropout": Op(flat="in places"),
}
_BY_NAME = {name: op for names, op in _TABLE.items() for name in names.split()}
_ANY_OTHER = Op()
_ARITHMETIC = ("add", "sub", "mul", "truediv", "div", "pow", "matmul")


def op_name(event: Event) -> str:
    """`add` for `__iadd__`, `__radd__` and `add_`; `softmax` for `_softmax`."""
    function = short_name(event)
    name = function.strip("_")
    return name[1:] if function.startswith("__") and name[1:] in _ARITHMETIC else name


def op_named(name: str) -> Op:
    return _BY_NAME.get(name.removesuffix("_with_indices"), _ANY_OTHER)


def op_facts(event: Event) -> Op:
    return op_named(op_name(event))
