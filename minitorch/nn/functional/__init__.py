"""The layers' arithmetic as plain functions. They keep no state: parameters and options are arguments."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from minitorch._lazy import lazy_hooks
from minitorch.nn.functional.activation import *
from minitorch.nn.functional.attention import *
from minitorch.nn.functional.classification import *
from minitorch.nn.functional.conv import *
from minitorch.nn.functional.dense import *
from minitorch.nn.functional.distance import *
from minitorch.nn.functional.dropping import *
from minitorch.nn.functional.loss import *
from minitorch.nn.functional.normalization import *
from minitorch.nn.functional.padding import *
from minitorch.nn.functional.pooling import *
from minitorch.nn.functional.sparse import *
from minitorch.nn.functional.vision import *

if TYPE_CHECKING:
    from minitorch.nn.functional.rare.sampling import *
else:
    _RARE = {
        "minitorch.nn.functional.rare.sampling": ["affine_grid", "grid_sample"],
    }
    __all__ = [name for name, value in globals().items() if callable(value) and value is not lazy_hooks]
    __getattr__, __dir__ = lazy_hooks(globals(), _RARE)
