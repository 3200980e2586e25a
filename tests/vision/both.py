"""One expression, evaluated with torchvision and with minitorch.vision."""

import random
import warnings

import numpy as np
import torch
import torchvision
import torchvision.transforms.v2
from PIL import Image

import minitorch
from minitorch import vision

LIBRARIES = ((torch, torchvision), (minitorch, vision))


def on_both(expression, version="v1", seed=0, **given):
    """Each library's value, followed by the next random numbers, which show how many it has drawn.

    `rgb` and `gray` are PIL images, `floats` and `bytes_` tensors, and `batch` is two images of floats.
    """
    rng = np.random.default_rng(seed)
    pixels = rng.integers(0, 256, (*rng.integers(12, 40, 2), 3), np.uint8)
    pixels[:3] = pixels[:3, :, :1]  # grey pixels have no hue, and blend with themselves
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    for library, package in LIBRARIES:
        transforms = package.transforms if version == "v1" else package.transforms.v2
        floats = library.tensor(planes) / 255
        names = {
            "torch": library, "tv": package, "T": transforms, "F": transforms.functional, "np": np,
            "Mode": transforms.InterpolationMode, "Image": Image, "pixels": pixels.copy(),
            "rgb": Image.fromarray(pixels), "gray": Image.fromarray(pixels[..., 0]),
            "bytes_": library.tensor(planes), "floats": floats, "batch": library.stack([floats, 1 - floats]),
        }  # fmt: skip
        library.manual_seed(seed)
        random.seed(seed)
        with warnings.catch_warnings(action="ignore"):
            yield eval(expression, names | given), library.rand(2).tolist(), random.random()


def assert_same(expected, got, tolerance=0.0, levels=0):
    """Floats may differ by `tolerance`. A few whole numbers may differ by `levels`."""
    if isinstance(expected, Image.Image):
        assert (got.mode, got.getpalette()) == (expected.mode, expected.getpalette())
        np.testing.assert_array_equal(np.array(got), np.array(expected), strict=True)
    elif isinstance(expected, torch.Tensor):
        assert isinstance(got, minitorch.Tensor)
        expected, got = expected.detach().numpy(), got.detach().numpy()
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        is_float = expected.dtype.kind == "f"
        np.testing.assert_allclose(got * 1.0, expected * 1.0, rtol=0, atol=tolerance if is_float else levels)
        assert is_float or (got != expected).sum() <= 2 + got.size / 50
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(got, expected, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(expected.items()), list(got.items()), tolerance, levels)
    elif isinstance(expected, list | tuple):
        assert type(got) is type(expected)
        for pair in zip(expected, got, strict=True):
            assert_same(*pair, tolerance, levels)
    else:
        assert (type(got), got) == (type(expected), expected)
