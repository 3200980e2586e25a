"""Names whose file is imported when one of them is first used, so that starting up stays quick.

if TYPE_CHECKING:
    from minitorch.optim.lbfgs import *
else:
    __getattr__, __dir__ = lazy_hooks(globals(), {".lbfgs": ["LBFGS"]})
"""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

from minitorch._unsupported import missing_name, namespace_hooks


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
        file = import_module(file_of[name], namespace["__name__"])
        # From now on they are ordinary globals, which is also where a tracer looks for them.
        for each in files[file_of[name]]:
            namespace.setdefault(each, getattr(file, each))
        return namespace[name]

    return __getattr__, listed


def also_from(module: str, *files: str) -> Callable[[str], Any]:
    """A `__getattr__` for a file in which PyTorch keeps more than we do. Imports and pickles look there."""

    def __getattr__(name: str) -> Any:
        for file in () if name.startswith("__") else files:
            if name in (found := vars(import_module(file, module.rpartition(".")[0]))):
                return found[name]
        raise missing_name(module.removeprefix("minitorch."), name)

    return __getattr__
