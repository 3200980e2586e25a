"""How PyTorch's dispatcher spells what a program wrote."""

import dis
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

# The steps that single operators stand for, by minitorch's names for them.
STEP_NAMES = {
    name + "_" * is_in_place: f"__{'i' * is_in_place}{special}__"
    for name, special in {
        "add": "add", "sub": "sub", "mul": "mul", "div": "truediv", "remainder": "mod",
        "bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor", "floor_divide": "floordiv",
    }.items()
    for is_in_place in (False, True)
} | {name: f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge")} | {
    "bitwise_not": "__invert__", "neg": "neg", "abs": "abs", "permute": "permute", "transpose": "transpose",
}  # fmt: skip

FROM_OUTSIDE = "lift_fresh"  # announces a tensor that was filled from a list or an array
TO_NUMBER = "_local_scalar_dense"
DETACH = "detach"  # mostly autograd's own, for what it saves
TRANSPOSES = {"t", "transpose"}
PRODUCTS = {"mm", "bmm", "mv", "dot", "matmul"}
AFTER_PRODUCT = {"_unsafe_view", "squeeze", "squeeze_", "clone"}  # and a transpose after `_unsafe_view`
BIAS_FIRST = {"addmm"}
PREPARING_AN_INDEX = {FROM_OUTSIDE, "_to_copy"}

# The operator that has a native function's own arguments, where its name starts differently.
MAIN_OPERATORS = {
    **dict.fromkeys([f"conv{kind}{n}d" for kind in ("", "_transpose") for n in (1, 2, 3)], "convolution"),
    "scaled_dot_product_attention": "scaled_dot_product",
}
OPERAND_NAMES = {"linear": ("input", "weight", "bias")}  # where no operator has them

# For `names.NEED_NO_VECTORS`: the argument that asks for the vectors.
VECTORS_FLAG = {"_linalg_svd": "compute_uv", "_linalg_eigh": "compute_v"}


class Operator(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    operands: tuple[str, ...]  # the parameters that can hold tensors
    written: tuple[str, ...]  # those that it changes in place
    is_view: bool
    is_custom: bool  # it may be written in Python


_operators: dict[int, tuple[Operator, object]] = {}  # by an overload's id, with the overload itself


def operator_of(overload: Any) -> Operator:
    if (found := _operators.get(id(overload))) is None:
        found = _operators[id(overload)] = _from_schema(overload), overload
    return found[0]


def _from_schema(overload: Any) -> Operator:
    (home, _, name), arguments = overload._schema.name.partition("::"), overload._schema.arguments
    return Operator(
        name,
        parameters=tuple(each.name for each in arguments),
        operands=tuple(each.name for each in arguments if home != "aten" or "Tensor" in str(each.type)),
        written=tuple(each.name for each in arguments if each.alias_info and each.alias_info.is_write),
        is_view=overload.is_view and name != FROM_OUTSIDE,
        is_custom=home != "aten",
    )


@cache
def is_main(operator: str, function: str) -> bool:
    bare = operator.removeprefix("native_").removeprefix("cudnn_").strip("_").removesuffix("_with_indices")
    return (
        bare.startswith(MAIN_OPERATORS[function])
        if function in MAIN_OPERATORS
        else bare == function.strip("_")
    )


class Returns(NamedTuple):
    """What a native function's overloads may give."""

    most: int  # tensors in a tuple
    single: bool
    several: bool  # a list of any length


@cache
def returns_of(native: Any, function: str) -> Returns:
    schemas = native._jit_get_schemas_for_operator(f"aten::{function}")
    forms = {tuple(str(each.type) for each in schema.returns) for schema in schemas} or {("Tensor",)}
    return Returns(
        max(form.count("Tensor") for form in forms), ("Tensor",) in forms, ("List[Tensor]",) in forms
    )


def _bytecode(source: str) -> bytes:
    code = compile(source, "", "exec")
    offset = next(e.offset for e in dis.get_instructions(code) if e.opname.startswith(("BINARY", "STORE")))
    return code.co_code[offset : offset + 2]


_SPECIAL_METHODS = {
    _bytecode(source): f"__{name}__"
    for name, sources in {
        "getitem": ("a[b]", "a[b:c]"), "setitem": ("a[b] = c", "a[b:c] = d"), "matmul": ("a @ b", "a @= b"),
    }.items()
    for source in sources
}  # fmt: skip


def special_method(code: CodeType, offset: int) -> str | None:
    """The one behind an instruction that runs several operators; "" for Python's other binary operators."""
    instruction = code.co_code[offset : offset + 2]
    return _SPECIAL_METHODS.get(instruction, "" if instruction[0] == dis.opmap["BINARY_OP"] else None)
