"""Feeding a model: a Dataset holds samples, a Sampler orders them, and a DataLoader makes batches."""

from typing import TYPE_CHECKING

from minitorch._lazy import lazy_hooks
from minitorch.utils.data._collate import default_collate, default_convert
from minitorch.utils.data._workers import get_worker_info
from minitorch.utils.data.dataloader import DataLoader
from minitorch.utils.data.dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from minitorch.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "default_collate",
    "default_convert",
    "get_worker_info",
    "random_split",
]

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_hooks(globals(), {".distributed": ["DistributedSampler"]}, ["distributed"])
