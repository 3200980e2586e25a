"""The small print of state_dict and load_state_dict: matching keys and shapes, and reporting what failed."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from minitorch._tensor import Tensor
from minitorch.nn.parameter import Parameter, is_lazy

if TYPE_CHECKING:
    from minitorch.nn.modules.module import Module

StateDict: TypeAlias = dict[str, Any]


class _IncompatibleKeys(NamedTuple):
    """What load_state_dict returns: keys that only the model has, and keys that only the checkpoint has."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if self.missing_keys or self.unexpected_keys:
            return (
                f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"
            )
        return "<All keys matched successfully>"


def new_state_dict() -> StateDict:
    """An OrderedDict, because a plain dict could not carry the attribute `_metadata`."""
    state: StateDict = OrderedDict()
    vars(state)["_metadata"] = OrderedDict()
    return state


def editable_copy(state_dict: Mapping[str, Any]) -> StateDict:
    """Hooks may add and remove keys while loading; the caller's dict must not change."""
    state: StateDict = OrderedDict(state_dict)
    if hasattr(state_dict, "_metadata"):
        vars(state)["_metadata"] = state_dict._metadata
    return state


def positional_options(
    args: tuple[Any, ...], destination: StateDict | None, prefix: str, keep_vars: bool
) -> tuple[StateDict | None, str, bool]:
    warnings.warn(
        "name the options: state_dict(destination=, prefix=, keep_vars=)", FutureWarning, stacklevel=3
    )
    given = dict(enumerate(args))
    return (
        given[0] if destination is None else destination,
        prefix or given.get(1, ""),
        keep_vars or given.get(2, False),
    )


def entries_under(prefix: str, state: StateDict) -> StateDict:
    return {key: value for key, value in state.items() if key.startswith(prefix)}


def fitted(saved: object, own: Tensor) -> Tensor:
    """The saved value, if it can take the place of the module's own."""
    if not isinstance(saved, Tensor):
        raise TypeError(f"the checkpoint holds a {type(saved).__name__} here, not a tensor")
    if is_lazy(own):
        return saved
    if own.ndim == 0 and saved.shape == (1,):  # very old checkpoints had no 0-d tensors
        return saved[0]
    if saved.shape != own.shape:
        raise ValueError(
            f"size mismatch: {list(saved.shape)} in the checkpoint, {list(own.shape)} in the model"
        )
    return saved


def of_same_kind(saved: Tensor, own: Tensor) -> Tensor:
    """With `assign=True`, a parameter stays a parameter, and stays frozen if it was."""
    if not isinstance(own, Parameter):
        return saved
    if isinstance(saved, Parameter):
        return saved.requires_grad_(own.requires_grad)
    return Parameter(saved, requires_grad=own.requires_grad)


def unclaimed_keys(
    state: StateDict, prefix: str, own: Container[str], children: Container[str]
) -> Iterator[str]:
    """The keys under `prefix` that name neither a tensor of this module nor something in a child."""
    for key in state:
        if key.startswith(prefix) and key != prefix + "_extra_state":
            name, dot, _ = key.removeprefix(prefix).partition(".")
            if name not in (children if dot else own):
                yield key


def failure(module: Module, keys: _IncompatibleKeys | None, errors: list[str]) -> RuntimeError:
    lines = [f"this state_dict does not fit {type(module).__name__}:"]
    missing, unexpected = keys or ([], [])
    if missing:
        lines.append("Missing keys (the model has them, the checkpoint does not): " + ", ".join(missing))
    if unexpected:
        lines.append(
            "Unexpected keys (the checkpoint has them, the model does not): " + ", ".join(unexpected)
        )
    if any("module." + key in unexpected for key in missing):
        lines.append("It was saved from a DataParallel, which adds 'module.': save model.module.state_dict()")
    return RuntimeError("\n    ".join(lines + errors))


def add_newer_attributes(attributes: dict[str, Any]) -> None:
    """A module pickled by an old PyTorch lacks the attributes that Module has gained since."""
    attributes.setdefault("_non_persistent_buffers_set", set())
    attributes.setdefault("_is_full_backward_hook", None)
    for name in (
        "_backward_pre_hooks",
        "_forward_hooks_with_kwargs",
        "_forward_hooks_always_called",
        "_forward_pre_hooks",
        "_forward_pre_hooks_with_kwargs",
        "_state_dict_hooks",
        "_state_dict_pre_hooks",
        "_load_state_dict_pre_hooks",
        "_load_state_dict_post_hooks",
    ):
        attributes.setdefault(name, OrderedDict())
