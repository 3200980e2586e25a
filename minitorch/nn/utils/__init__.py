"""Tools that work on a model's parameters or inputs."""

from typing import TYPE_CHECKING

from minitorch._unsupported import missing_name
from minitorch.nn.utils import rnn as rnn
from minitorch.nn.utils.clip_grad import *  # noqa: F403
from minitorch.nn.utils.convert_parameters import *  # noqa: F403
from minitorch.nn.utils.weight_norms import *  # noqa: F403

if not TYPE_CHECKING:

    def __getattr__(name):
        raise missing_name("nn.utils", name)
