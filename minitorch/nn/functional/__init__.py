"""The layers' arithmetic as plain functions. They keep no state: parameters and options are arguments."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from minitorch._lazy import lazy_hooks
from minitorch.nn.functional.activation import *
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
    from minitorch.nn.functional.attention import *
    from minitorch.nn.functional.rare.ctc import *
    from minitorch.nn.functional.rare.distance import *
    from minitorch.nn.functional.rare.loss import *
    from minitorch.nn.functional.rare.noise import *
    from minitorch.nn.functional.rare.pooling import *
    from minitorch.nn.functional.rare.sampling import *
    from minitorch.nn.functional.rare.sparse import *
    from minitorch.nn.functional.rare.vision import *
else:
    _ON_FIRST_USE = {
        ".attention": ["multi_head_attention_forward", "scaled_dot_product_attention"],
        ".rare.ctc": ["ctc_loss"],
        ".rare.distance": ["pdist"],
        ".rare.loss": [
            "gaussian_nll_loss", "multi_margin_loss", "multilabel_margin_loss", "poisson_nll_loss",
            "soft_margin_loss", "triplet_margin_with_distance_loss",
        ],
        ".rare.noise": ["alpha_dropout", "feature_alpha_dropout", "rrelu", "rrelu_"],
        ".rare.pooling": [
            "adaptive_max_pool1d_with_indices", "adaptive_max_pool2d_with_indices",
            "adaptive_max_pool3d_with_indices", "fractional_max_pool2d", "fractional_max_pool2d_with_indices",
            "fractional_max_pool3d", "fractional_max_pool3d_with_indices", "lp_pool1d", "lp_pool2d",
            "lp_pool3d", "max_pool1d_with_indices", "max_pool2d_with_indices", "max_pool3d_with_indices",
        ],
        ".rare.sampling": ["affine_grid", "grid_sample"],
        ".rare.sparse": ["embedding_bag"],
        ".rare.vision": ["channel_shuffle", "upsample_bilinear", "upsample_nearest"],
    }  # fmt: skip
    __all__ = [name for name, value in globals().items() if callable(value) and value is not lazy_hooks]
    __getattr__, __dir__ = lazy_hooks(globals(), _ON_FIRST_USE)
