"""The mark by which `transforms.v2` tells an image from the other tensors of a sample."""

from typing import TYPE_CHECKING, Any, Self

import minitorch
from minitorch._device import DeviceLike
from minitorch._dtype import DType
from minitorch._tensor import Tensor
from minitorch._unsupported import unsupported
from minitorch.vision._pillow import is_pil
from minitorch.vision._uncovered import vision_hooks
from minitorch.vision.transforms.functional import pil_to_tensor

__all__ = ["Image"]


class Image(Tensor):
    """A tensor of shape [..., C, H, W]. It shares the memory of `data` where it can."""

    def __new__(
        cls,
        data: Any,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
        requires_grad: bool | None = None,
    ) -> Self:
        pixels = minitorch.as_tensor(pil_to_tensor(data) if is_pil(data) else data, dtype, device)
        if pixels.requires_grad or requires_grad:
            raise unsupported("a tv_tensors.Image that requires a gradient (a plain tensor may)")
        if pixels.ndim < 2:
            raise ValueError(f"an image has a height and a width, but this has shape {list(pixels.shape)}")
        return Tensor._make_subclass(cls, pixels[None] if pixels.ndim == 2 else pixels)


if not TYPE_CHECKING:
    __getattr__, __dir__ = vision_hooks(
        globals(), "BoundingBoxes BoundingBoxFormat KeyPoints Mask TVTensor Video set_return_type wrap"
    )
