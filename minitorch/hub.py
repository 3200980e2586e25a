"""Weights from the web, kept in PyTorch's own cache folder, so that each library finds the other's files."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from minitorch._unsupported import namespace_hooks
from minitorch.serialization import load

if TYPE_CHECKING:
    from minitorch.serialization._storage import MapLocation

__all__ = ["download_url_to_file", "get_dir", "load_state_dict_from_url", "set_dir"]

_chosen_folder: str | None = None


def get_dir() -> str:
    cache = os.path.join(os.getenv("XDG_CACHE_HOME", "~/.cache"), "torch")
    return _chosen_folder or os.path.join(os.path.expanduser(os.getenv("TORCH_HOME", cache)), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    global _chosen_folder
    _chosen_folder = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """`hash_prefix` is how the file's SHA-256 must start."""
    from minitorch._download import Checksum, DownloadError, download  # urllib is slow to import

    path = os.path.expanduser(dst)
    try:
        download(url, path, Checksum("sha256", hash_prefix) if hash_prefix else None, progress)
    except DownloadError as error:
        advice = f"Fetch it in another way, and save it as {os.path.abspath(path)}"
        raise DownloadError(f"{error}\n{advice}") from None


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: MapLocation = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """Download a checkpoint unless the cache has it, and load it.

    With `check_hash`, a file called `name-0123abcd.pth` must have a SHA-256 that starts so.
    Unlike in PyTorch, the file may run code only if you pass `weights_only=False`.
    """
    name = file_name or os.path.basename(urlsplit(url).path)
    path = os.path.join(os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir, name)
    if not os.path.exists(path):
        in_name = re.search(r"-([0-9a-f]*)\.", name) if check_hash else None
        download_url_to_file(url, path, in_name[1] if in_name else None, progress)
    try:
        return load(path, map_location, weights_only=weights_only)
    except Exception as error:  # the script never named the file, so its user would not know where to look
        error.add_note(f"The file is {os.path.abspath(path)}. Once it is deleted, it is fetched from {url}")
        raise


if not TYPE_CHECKING:
    __getattr__, __dir__ = namespace_hooks(globals())
