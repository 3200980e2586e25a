"""Transforms that change what kind of thing an image is. What they do not apply to passes through."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import minitorch
from minitorch._dtype import DType
from minitorch._tensor import Tensor
from minitorch._unsupported import unsupported
from minitorch.vision import tv_tensors
from minitorch.vision._pillow import is_pil
from minitorch.vision.transforms.v2 import functional as F
from minitorch.vision.transforms.v2._transform import Params, Transform


class ToImage(Transform):
    """A PIL image or an array [H, W, C] -> a tensor [C, H, W] of the same numbers, marked as an image."""

    def _takes(self, part: object) -> bool:
        return isinstance(part, Tensor | np.ndarray) or is_pil(part)

    def transform(self, inpt: Any, params: Params) -> Tensor:
        return F.to_image(inpt)


class ToDtype(Transform):
    """Another dtype. With `scale`, white stays white: 255 as a byte, and 1 as a float."""

    def __init__(self, dtype: DType, scale: bool = False) -> None:
        super().__init__()
        if isinstance(dtype, dict):
            raise unsupported("ToDtype with a dict of dtypes")
        if not isinstance(dtype, minitorch.dtype):
            raise ValueError(f"ToDtype takes a dtype such as torch.float32, not {dtype!r}")
        self.dtype = dtype
        self.scale = scale

    def _takes(self, part: object) -> bool:
        return isinstance(part, Tensor)

    def transform(self, inpt: Tensor, params: Params) -> Tensor:
        return F.to_dtype(inpt, self.dtype, self.scale)


class ConvertImageDtype(ToDtype):
    """The older name of `ToDtype(dtype, scale=True)`."""

    def __init__(self, dtype: DType = minitorch.float32) -> None:
        super().__init__(dtype, scale=True)

    def extra_repr(self) -> str:
        return ""


class ToTensor(Transform):
    """ToImage and `ToDtype(torch.float32, scale=True)` in one step, but without the mark."""

    def _takes(self, part: object) -> bool:
        return isinstance(part, np.ndarray) or is_pil(part)

    def transform(self, inpt: Any, params: Params) -> Tensor:
        return F.to_tensor(inpt)


class PILToTensor(Transform):
    """ToImage for PIL images, without the mark."""

    def _takes(self, part: object) -> bool:
        return is_pil(part)

    def transform(self, inpt: Any, params: Params) -> Tensor:
        return F.pil_to_tensor(inpt)


class ToPILImage(Transform):
    """The way back from ToImage."""

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def _takes(self, part: object) -> bool:
        return isinstance(part, Tensor | np.ndarray)

    def transform(self, inpt: Any, params: Params) -> Any:
        return F.to_pil_image(inpt, self.mode)


class ToPureTensor(Transform):
    """Remove ToImage's mark."""

    def _takes(self, part: object) -> bool:
        return isinstance(part, tv_tensors.Image)

    def transform(self, inpt: Tensor, params: Params) -> Tensor:
        return Tensor._make_subclass(Tensor, inpt)

    def _keeping_mark(self, image: object, result: Any) -> Any:
        return result


class Identity(Transform):
    """Change nothing."""

    def transform(self, inpt: Any, params: Params) -> Any:
        return inpt


class Lambda(Transform):
    """A function of your own, for each part of the sample that is one of `types`: by default, for all."""

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd = lambd
        self.types = types or (object,)

    def _takes(self, part: object) -> bool:
        return isinstance(part, self.types)

    def transform(self, inpt: Any, params: Params) -> Any:
        return self.lambd(inpt)

    def extra_repr(self) -> str:
        types = f"types={[kind.__name__ for kind in self.types]}"
        return f"{self.lambd.__name__}, {types}" if hasattr(self.lambd, "__name__") else types
