"""The older name of `hub.load_state_dict_from_url`."""

from typing import TYPE_CHECKING

from minitorch._unsupported import namespace_hooks
from minitorch.hub import load_state_dict_from_url

__all__ = ["load_url"]


load_url = load_state_dict_from_url


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
