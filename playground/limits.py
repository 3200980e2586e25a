"""What a browser cannot do, recognised by the error that a program meets. The page has the words."""

import errno

_NETWORK_MODULES = {"requests", "urllib3", "httpx"}
_NETWORK_CODE = ("urllib.request", "http.client", "socket", "ssl", "minitorch._download")
_PROCESS_CODE = ("threading", "subprocess", "multiprocessing", "concurrent.futures")


def limit_behind(error: BaseException | None) -> str | None:
    """What follows "limit " in a key of page/labels.js."""
    seen = set()
    while error is not None and id(error) not in seen:
        if limit := _limit_of(error):
            return limit
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return None


def _limit_of(error: BaseException) -> str | None:
    if "--backend torch" in str(error):
        return "pytorch"
    if isinstance(error, ModuleNotFoundError) and error.name == "PIL":
        return "images"
    if isinstance(error, ImportError) and error.name in _NETWORK_MODULES or _came_from(error, _NETWORK_CODE):
        return "network"
    if _came_from(error, _PROCESS_CODE) or isinstance(error, OSError) and error.errno == errno.ENOSYS:
        return "threads"
    if isinstance(error, ModuleNotFoundError):
        return "packages"
    if isinstance(error, FileNotFoundError):
        return "files"
    if isinstance(error, EOFError) and "reading a line" in str(error):
        return "input"
    return "memory" if isinstance(error, MemoryError) or "array is too big" in str(error) else None


def _came_from(error: BaseException, modules: tuple[str, ...]) -> bool:
    entry = error.__traceback__
    while entry and entry.tb_next:
        entry = entry.tb_next
    name = entry.tb_frame.f_globals.get("__name__") if entry else ""
    return any(f"{name}.".startswith(f"{module}.") for module in modules)
