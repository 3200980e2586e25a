"""The layers' arithmetic as plain functions. They keep no state: parameters and options are arguments."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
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

if not TYPE_CHECKING:
    __all__ = [name for name, value in globals().items() if callable(value) and value is not namespace_hooks]
    __getattr__, __dir__ = namespace_hooks(globals())
