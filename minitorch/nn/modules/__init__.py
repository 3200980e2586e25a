"""The layers, one file for each family. Start with module.py, then linear.py."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from minitorch._lazy import lazy_hooks
from minitorch.nn.modules.activation import *
from minitorch.nn.modules.batchnorm import *
from minitorch.nn.modules.container import *
from minitorch.nn.modules.conv import *
from minitorch.nn.modules.dropout import *
from minitorch.nn.modules.flatten import *
from minitorch.nn.modules.linear import *
from minitorch.nn.modules.loss import *
from minitorch.nn.modules.module import Module as Module
from minitorch.nn.modules.normalization import *
from minitorch.nn.modules.pooling import *
from minitorch.nn.modules.sparse import *

if TYPE_CHECKING:
    from minitorch.nn.modules.adaptive import *
    from minitorch.nn.modules.attention import *
    from minitorch.nn.modules.channelshuffle import *
    from minitorch.nn.modules.conv_transpose import *
    from minitorch.nn.modules.distance import *
    from minitorch.nn.modules.fold import *
    from minitorch.nn.modules.instancenorm import *
    from minitorch.nn.modules.lazy_batchnorm import *
    from minitorch.nn.modules.lazy_conv import *
    from minitorch.nn.modules.padding import *
    from minitorch.nn.modules.pixelshuffle import *
    from minitorch.nn.modules.rare.activation import *
    from minitorch.nn.modules.rare.batchnorm import *
    from minitorch.nn.modules.rare.dropout import *
    from minitorch.nn.modules.rare.instancenorm import *
    from minitorch.nn.modules.rare.loss import *
    from minitorch.nn.modules.rare.normalization import *
    from minitorch.nn.modules.rare.pooling import *
    from minitorch.nn.modules.rare.sparse import *
    from minitorch.nn.modules.rnn import *
    from minitorch.nn.modules.transformer import *
    from minitorch.nn.modules.upsampling import *
else:
    _ON_FIRST_USE = {
        ".adaptive": ["AdaptiveLogSoftmaxWithLoss"],
        ".attention": ["MultiheadAttention"],
        ".channelshuffle": ["ChannelShuffle"],
        ".conv_transpose": ["ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"],
        ".distance": ["CosineSimilarity", "PairwiseDistance"],
        ".fold": ["Fold", "Unfold"],
        ".instancenorm": ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"],
        ".lazy_batchnorm": ["LazyBatchNorm1d", "LazyBatchNorm2d", "LazyBatchNorm3d"],
        ".lazy_conv": [
            "LazyConv1d", "LazyConv2d", "LazyConv3d", "LazyConvTranspose1d", "LazyConvTranspose2d",
            "LazyConvTranspose3d",
        ],
        ".padding": [
            "CircularPad1d", "CircularPad2d", "CircularPad3d", "ConstantPad1d", "ConstantPad2d",
            "ConstantPad3d", "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d", "ReplicationPad1d",
            "ReplicationPad2d", "ReplicationPad3d", "ZeroPad1d", "ZeroPad2d", "ZeroPad3d",
        ],
        ".pixelshuffle": ["PixelShuffle", "PixelUnshuffle"],
        ".rare.activation": ["RReLU"],
        ".rare.batchnorm": ["SyncBatchNorm"],
        ".rare.dropout": ["AlphaDropout", "FeatureAlphaDropout"],
        ".rare.instancenorm": ["LazyInstanceNorm1d", "LazyInstanceNorm2d", "LazyInstanceNorm3d"],
        ".rare.loss": [
            "CTCLoss", "GaussianNLLLoss", "MultiLabelMarginLoss", "MultiMarginLoss", "PoissonNLLLoss",
            "SoftMarginLoss", "TripletMarginWithDistanceLoss",
        ],
        ".rare.normalization": ["CrossMapLRN2d"],
        ".rare.pooling": ["FractionalMaxPool2d", "FractionalMaxPool3d", "LPPool1d", "LPPool2d", "LPPool3d"],
        ".rare.sparse": ["EmbeddingBag"],
        ".rnn": ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"],
        ".transformer": [
            "Transformer", "TransformerDecoder", "TransformerDecoderLayer", "TransformerEncoder",
            "TransformerEncoderLayer",
        ],
        ".upsampling": ["Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d"],
    }  # fmt: skip
    # The classes, and not the files they came from: `nn.utils` is a package of its own.
    __all__ = [name for name, value in globals().items() if isinstance(value, type)]
    __getattr__, __dir__ = lazy_hooks(globals(), _ON_FIRST_USE, [file[1:] for file in _ON_FIRST_USE])
