"""Splitting data among processes is not covered. Scripts offer it as an option, so only a use is refused."""

from typing import TYPE_CHECKING, Any

from minitorch._unsupported import namespace_hooks, unsupported
from minitorch.utils.data.sampler import Sampler

__all__ = ["DistributedSampler"]


class DistributedSampler(Sampler[int]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise unsupported("DistributedSampler")


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
