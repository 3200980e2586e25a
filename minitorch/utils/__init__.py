"""Datasets and loaders (`data`), and the handles that remove hooks (`hooks`)."""

from typing import TYPE_CHECKING

from minitorch._unsupported import missing_name
from minitorch.utils import data as data
from minitorch.utils import hooks as hooks

if not TYPE_CHECKING:

    def __getattr__(name):
        raise missing_name("utils", name)
