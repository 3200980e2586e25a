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
from minitorch import _dtype, nn
from minitorch._creation import legacy
from minitorch._random import Generator
from minitorch._tensor import Tensor
from minitorch._unsupported import Uncovered, unsupported
from minitorch.nn.modules._hooks import _WrappedHook
from minitorch.nn.parameter import Parameter
from minitorch.serialization import _storage, _tensors
from minitorch.torch_version import TorchVersion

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


class _SavedWrappedHook(_WrappedHook):
    """PyTorch pickles its wrapper of load hooks as a state, where minitorch's is a call."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__init__(state["hook"], state.get("module"))


# Where PyTorch keeps what minitorch keeps elsewhere: whole modules, single objects, and what is only read.
_PYTORCH_MODULES = {
    "minitorch.nn.modules.attention": "torch.nn.modules.activation",
    "minitorch.nn.modules.conv_transpose": "torch.nn.modules.conv",
    "minitorch.nn.modules.lazy_batchnorm": "torch.nn.modules.batchnorm",
    "minitorch.nn.modules.lazy_conv": "torch.nn.modules.conv",
}
_MOVED: dict[object, Name] = {
    Generator: ("torch._C", "Generator"),
    _WrappedHook: ("torch.nn.modules.module", "_WrappedHook"),
}
_FOUND_AT: dict[Name, object] = {
    **{name: value for value, name in _MOVED.items()},
    _MOVED[_WrappedHook]: _SavedWrappedHook,
    ("torch.version", "_Version"): TorchVersion,  # in files from earlier releases of minitorch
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
    if value in _MOVED:
        return _MOVED[value]
    if module in _PYTORCH_MODULES:
        home = _PYTORCH_MODULES[module]
    elif vars(minitorch).get(name) is value and isinstance(value, FunctionType):
        home = "torch"
    elif module.startswith("minitorch.nn.functional."):
        home = "torch.nn.functional"
    else:
        home = module.removeprefix("mini").replace(".rare.", ".").partition("._")[0]
    # What has no twin in PyTorch keeps its own name, so that minitorch at least can read the file.
    return (home, name) if _find(home, name) is value else None


def attributes_for_pytorch(value: object) -> dict[str, object]:
    """What PyTorch's version of a layer needs in a file, beyond the attributes that minitorch's has."""
    if isinstance(value, nn.RNNBase):
        return {"_flat_weights": [weight for group in value.all_weights for weight in group]}
    if isinstance(value, nn.TransformerEncoderLayer):
        is_relu = value.activation is nn.functional.relu or isinstance(value.activation, nn.ReLU)
        is_gelu = value.activation is nn.functional.gelu or isinstance(value.activation, nn.GELU)
        return {"activation_relu_or_gelu": 1 if is_relu else 2 if is_gelu else 0}
    return {}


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
    if (module, name) in _FOUND_AT:
        return _FOUND_AT[module, name]
    homes = ["torch.nn.functional"] if module == "torch._C._nn" else [module]
    homes += [package for package in _PACKAGES if module.rpartition(".")[0] == package]
    for home in homes:
        try:
            namespace = sys.modules.get(f"mini{home}") or importlib.import_module(f"mini{home}")
            found = functools.reduce(getattr, name.split("."), namespace)
        except (ImportError, AttributeError):
            continue
        if not isinstance(found, Uncovered):
            return found
    return None
