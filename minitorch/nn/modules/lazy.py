"""Layers that wait for their first input to learn their shapes. It is all done with two hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from minitorch.autograd import no_grad
from minitorch.nn.modules._loading import StateDict
from minitorch.nn.modules.module import Module
from minitorch.nn.parameter import UninitializedTensorMixin, is_lazy

__all__ = ["LazyModuleMixin"]

# The mixin is only ever combined with a Module, whose methods it uses.
if TYPE_CHECKING:
    _Base = Module
else:
    _Base = object


class LazyModuleMixin(_Base):
    """List it before the layer's class, hold UninitializedParameters, and write `initialize_parameters`."""

    cls_to_become: type[Module] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(self._infer_parameters, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Given the first call's arguments, materialize every uninitialized tensor and fill it."""
        raise NotImplementedError(f"the lazy module {type(self).__name__} defines no initialize_parameters")

    def has_uninitialized_params(self) -> bool:
        return any(is_lazy(tensor) for tensor in (*self._parameters.values(), *self._buffers.values()))

    def _infer_parameters(
        self, module: LazyModuleMixin, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
    ) -> None:
        """The pre-hook of the first call. It leaves no trace: the hooks go, and the class changes."""
        module.initialize_parameters(*args, **(kwargs or {}))
        if module.has_uninitialized_params():
            raise RuntimeError(f"{type(module).__name__}.initialize_parameters left a tensor without a shape")
        for name in ("_initialize_hook", "_load_hook"):
            getattr(module, name).remove()
            delattr(module, name)
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become  # type: ignore[assignment]

    def _lazy_load_hook(self, state_dict: StateDict, prefix: str, *_: object) -> None:
        """A checkpoint can supply the shapes too."""
        for name, tensor in (*self._parameters.items(), *self._buffers.items()):
            saved = state_dict.get(prefix + name)
            if isinstance(tensor, UninitializedTensorMixin) and saved is not None and not is_lazy(saved):
                with no_grad():
                    tensor.materialize(saved.shape)

    def _save_to_state_dict(self, destination: StateDict, prefix: str, keep_vars: bool) -> None:
        for name, tensor in self._own_state().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()

    def _replicate_for_data_parallel(self) -> NoReturn:
        raise RuntimeError(
            "a lazy module has no shapes to replicate yet: call it once before DataParallel does"
        )
