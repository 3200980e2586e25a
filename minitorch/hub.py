"""Downloads are not covered. Model files import this for `pretrained=True`, so only a call is refused."""

from typing import TYPE_CHECKING, NoReturn

from minitorch._unsupported import namespace_hooks, unsupported

__all__ = ["load_state_dict_from_url"]


def load_state_dict_from_url(url: str, *args: object, **kwargs: object) -> NoReturn:
    raise unsupported(f"downloading weights (fetch {url} yourself, and torch.load can read it)")


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
