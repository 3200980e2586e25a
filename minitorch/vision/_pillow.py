"""Pillow does the image work. Models, and transforms of tensors, do without it."""

from typing import TYPE_CHECKING, NoReturn, TypeGuard

__all__ = ["Image", "ImageEnhance", "ImageOps", "is_pil"]


class _Missing:
    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # such as `inspect` probes for
            raise AttributeError(name)
        raise ModuleNotFoundError("minitorch needs Pillow for images: pip install pillow", name="PIL")


try:
    from PIL import Image, ImageEnhance, ImageOps
except ModuleNotFoundError:
    if not TYPE_CHECKING:
        Image = ImageEnhance = ImageOps = _Missing()


def is_pil(value: object) -> "TypeGuard[Image.Image]":
    return not isinstance(Image, _Missing) and isinstance(value, Image.Image)
