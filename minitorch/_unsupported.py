"""The errors for what minitorch does not cover. Nothing is ever silently ignored."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

_ADVICE = "Use the real PyTorch for this program: python -m tracer YOUR_SCRIPT --backend torch"


def unsupported(what: str) -> NotImplementedError:
    """The error for an option or a feature, such as `unsupported("Embedding(sparse=True)")`."""
    return NotImplementedError(f"minitorch does not cover {what}. {_ADVICE}")


def missing_name(namespace: str, name: str) -> AttributeError:
    """The error for an unknown name. It is an AttributeError, so that `hasattr` probes work."""
    return AttributeError(f"minitorch has no {namespace}.{name}: it is misspelt, or not covered. {_ADVICE}")


def public_name(module: str) -> str:
    """What programs call one of minitorch's modules: `torch.nn`, or `torchvision.models`."""
    if module.split(".")[:2] == ["minitorch", "vision"]:
        return module.replace("minitorch.vision", "torchvision", 1)
    return module.removeprefix("mini")


def namespace_hooks(namespace: dict[str, Any]) -> tuple[Callable[[str], NoReturn], Callable[[], list[str]]]:
    """A public module's `__getattr__`, which explains a missing name, and `__dir__`, which omits imports."""

    def __getattr__(name: str) -> NoReturn:
        raise missing_name(public_name(namespace["__name__"]).removeprefix("torch."), name)

    def __dir__() -> list[str]:
        return [*namespace["__all__"], *(name for name in namespace if name.startswith("__"))]

    return __getattr__, __dir__


class Uncovered(ModuleType):
    """A module, class or function that can be imported, but not used. So is each name inside it."""

    def __getattr__(self, name: str) -> "Uncovered":
        if name.startswith("_"):
            raise missing_name(self.__name__, name)
        return Uncovered(f"{self.__name__}.{name}")

    def __repr__(self) -> str:
        return f"<{self.__name__}, which minitorch does not cover>"

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise unsupported(self.__name__)

    __getitem__ = __iter__ = __mro_entries__ = __instancecheck__ = __call__


def missing_module(name: str) -> ModuleNotFoundError:
    """The error for an import from `torch` that minitorch cannot answer."""
    return ModuleNotFoundError(
        f"minitorch has no {name}: it is misspelt, or not covered. {_ADVICE}", name=name
    )


def needs_pytorch(library: str) -> ModuleNotFoundError:
    """The error for importing a library such as timm while minitorch answers to `import torch`."""
    message = f"{library} is built on the real PyTorch and does not run on minitorch. {_ADVICE}"
    return ModuleNotFoundError(message, name=library)
