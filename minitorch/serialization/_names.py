"""A pickle refers to classes and functions by name. Files use PyTorch's names, and this translates them.

Nothing here imports `torch`, so it does not matter whether that means minitorch, PyTorch or nothing.
"""

from __future__ import annotations

import collections
import functools
import importlib
import sys
from types import FunctionType
from typing import Any

import minitorch
from minitorch import _dtype
from minitorch._creation import legacy
from minitorch._random import Generator
from minitorch._tensor import Tensor
from minitorch._unsupported import unsupported
from minitorch.nn.parameter import Parameter
from minitorch.serialization import _storage, _tensors

Name = tuple[str, str]  # a module, and a name in it

_FORMAT: dict[Name, object] = {
    ("torch._utils", "_rebuild_tensor_v2"): _tensors.rebuild_tensor,
    ("torch._utils", "_rebuild_tensor_v3"): _tensors.rebuild_untyped_tensor,
    ("torch._utils", "_rebuild_parameter"): _tensors.rebuild_parameter,
    ("torch._utils", "_rebuild_parameter_with_state"): _tensors.rebuild_parameter_with_state,
    ("torch._tensor", "_rebuild_from_type_v2"): _tensors.rebuild_subclass,
    ("torch.storage", "UntypedStorage"): _storage.UNTYPED,
    ("torch.nn.parameter", "Parameter"): Parameter,
    ("torch", "Tensor"): Tensor,
    ("torch", "Size"): minitorch.Size,
    ("torch", "device"): minitorch.device,
    **{("torch", kind.name): kind for kind in (*_storage.TYPED.values(), _storage.BFLOAT16)},
    **{("torch", dtype._name): dtype for dtype in _dtype._BY_NUMPY.values()},
    **{("torch", kind.__name__): kind for kind in legacy._OnCpu.__subclasses__()},
}
_NAME_IN_FORMAT = {id(value): name for name, value in _FORMAT.items()}


def _text_to_bytes(text: str, encoding: str) -> bytes:
    """Protocol 2 spells bytes as a call of codecs.encode, which in full could import any codec."""
    if encoding != "latin1":
        raise _storage.damaged(f"bytes are spelt in the encoding {encoding!r}")
    return text.encode("latin1")


# PyTorch's names for tensors and their parts, with those that are read but never written.
TENSOR_NAMES: dict[Name, object] = {
    **_FORMAT,
    **{("torch.cuda", kind.name): kind for kind in (*_storage.TYPED.values(), _storage.BFLOAT16)},
    ("torch._utils", "_rebuild_tensor"): _tensors.rebuild_tensor,
    ("torch", "bfloat16"): _dtype.float32,
}
PLAIN_DATA_NAMES: dict[Name, object] = {
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("collections", "Counter"): collections.Counter,
    ("builtins", "set"): set,
    ("builtins", "complex"): complex,
    ("builtins", "bytearray"): bytearray,
    ("builtins", "bytes"): bytes,
    ("_codecs", "encode"): _text_to_bytes,
}

# Where PyTorch keeps what minitorch keeps elsewhere, and the other way round.
_PYTORCH_MODULES = {
    "minitorch.nn.modules.attention": "torch.nn.modules.activation",
    "minitorch._random": "torch._C",
}
_NATIVE: dict[Name, object] = {
    ("torch._C", "Generator"): Generator,
    ("torch._C", "TensorBase"): Tensor,
    ("torch._C", "_VariableFunctionsClass"): minitorch,
}
_PACKAGES = ("torch.nn.modules", "torch.nn.parallel", "torch.optim", "torch.utils.data")


def pytorch_name(value: object) -> Name | None:
    """What PyTorch calls this class, function or constant of minitorch's. None for everything else."""
    if id(value) in _NAME_IN_FORMAT:
        return _NAME_IN_FORMAT[id(value)]
    if not isinstance(value, type | FunctionType):
        return None
    module, name = value.__module__ or "", value.__qualname__
    if module.partition(".")[0] != "minitorch":
        return None
    if module in _PYTORCH_MODULES:
        home = _PYTORCH_MODULES[module]
    elif vars(minitorch).get(name) is value and isinstance(value, FunctionType):
        home = "torch"
    elif module.startswith("minitorch.nn.functional."):
        home = "torch.nn.functional"
    else:
        home = module.removeprefix("mini")
    # What has no twin in PyTorch keeps its own name, so that minitorch at least can read the file.
    is_private = "._" in home and home != "torch._C"
    return (home, name) if not is_private and _find(home, name) is value else None


def from_pytorch_name(module: str, name: str) -> object:
    found = _find(module, name)
    if found is None:
        raise unsupported(f"{module}.{name}, which this checkpoint holds")
    if module == "torch.return_types":
        return functools.partial(_named_result, found)
    return found


def _named_result(cls: Any, fields: tuple[Tensor, ...], hidden_fields: object) -> object:
    return cls(*fields)


def _find(module: str, name: str) -> object:
    if (module, name) in _NATIVE:
        return _NATIVE[module, name]
    homes = ["torch.nn.functional"] if module == "torch._C._nn" else [module]
    homes += [package for package in _PACKAGES if module.rpartition(".")[0] == package]
    for home in homes:
        try:
            namespace = sys.modules.get(f"mini{home}") or importlib.import_module(f"mini{home}")
            return functools.reduce(getattr, name.split("."), namespace)
        except (ImportError, AttributeError):
            continue
    return None
