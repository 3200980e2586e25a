"""Names whose file is imported when one of them is first used, so that starting up stays quick.

if TYPE_CHECKING:
    from minitorch.optim.lbfgs import *
else:
    __getattr__, __dir__ = lazy_hooks(globals(), {"minitorch.optim.lbfgs": ["LBFGS"]})
"""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

from minitorch._unsupported import namespace_hooks


def lazy_hooks(
    namespace: dict[str, Any], files: Mapping[str, Sequence[str]], submodules: Sequence[str] = ()
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`namespace_hooks` for a package that also offers the listed names of `files`, and its `submodules`.

    The files' names are added to `__all__`, so `dir` shows them and a star import brings them.
    """
    refuse, listed = namespace_hooks(namespace)
    file_of = {name: file for file, names in files.items() for name in names}
    namespace["__all__"] = [*namespace["__all__"], *file_of]

    def __getattr__(name: str) -> Any:
        if name in submodules:
            return import_module(f"{namespace['__name__']}.{name}")
        if name not in file_of:
            refuse(name)
        file = import_module(file_of[name])
        # From now on they are ordinary globals, which is also where a tracer looks for them.
        for each in files[file_of[name]]:
            namespace.setdefault(each, getattr(file, each))
        return namespace[name]

    return __getattr__, listed
