"""Tools that work on a model's parameters or inputs."""

from typing import TYPE_CHECKING

from minitorch._lazy import lazy_hooks
from minitorch.nn.utils import rnn as rnn
from minitorch.nn.utils.clip_grad import *  # noqa: F403
from minitorch.nn.utils.convert_parameters import *  # noqa: F403
from minitorch.nn.utils.spectral_norm import *  # noqa: F403
from minitorch.nn.utils.weight_norm import *  # noqa: F403

if not TYPE_CHECKING:
    __all__ = [name for name, value in globals().items() if callable(value) and value is not lazy_hooks]
    __all__ += ["rnn"]
    __getattr__, __dir__ = lazy_hooks(globals(), {}, ("parametrizations", "parametrize", "prune"))
