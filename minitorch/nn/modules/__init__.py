"""The layers, one file for each family. Start with module.py, then linear.py."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.nn.modules.activation import *
from minitorch.nn.modules.attention import *
from minitorch.nn.modules.batchnorm import *
from minitorch.nn.modules.container import *
from minitorch.nn.modules.conv import *
from minitorch.nn.modules.conv_transpose import *
from minitorch.nn.modules.distance import *
from minitorch.nn.modules.dropout import *
from minitorch.nn.modules.flatten import *
from minitorch.nn.modules.fold import *
from minitorch.nn.modules.instancenorm import *
from minitorch.nn.modules.lazy_batchnorm import *
from minitorch.nn.modules.lazy_conv import *
from minitorch.nn.modules.linear import *
from minitorch.nn.modules.loss import *
from minitorch.nn.modules.module import Module as Module
from minitorch.nn.modules.normalization import *
from minitorch.nn.modules.padding import *
from minitorch.nn.modules.pixelshuffle import *
from minitorch.nn.modules.pooling import *
from minitorch.nn.modules.rnn import *
from minitorch.nn.modules.sparse import *
from minitorch.nn.modules.transformer import *
from minitorch.nn.modules.upsampling import *

if not TYPE_CHECKING:
    # The classes, and not the files they came from: `nn.utils` is a package of its own.
    __all__ = [name for name, value in globals().items() if isinstance(value, type)]
    __getattr__, __dir__ = namespace_hooks(globals())
