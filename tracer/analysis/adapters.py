"""What views and rules may assume of a module's base class: the backend's, or one under `as_module`.

They ask the module's adapter, and never test which of the two it is.
"""

from tracer.analysis.events import short_name
from tracer.analysis.origins import is_backend_code
from tracer.analysis.state.registries import RegistryHistory
from tracer.trace import Trace
from tracer.trace.events import Event

# The library's own steps that the walkthroughs stop at. Its other inner methods are hidden.
TAUGHT_METHODS = {
    "_call_impl", "_conv_forward", "_save_to_state_dict", "_load_from_state_dict", "_apply", "apply",
    "reset_parameters", "train", "state_dict", "get_submodule",
    "scatter", "replicate", "parallel_apply", "gather",
}  # fmt: skip
_REGISTERING = ("setattr", "getattr", "add_module", "register")


class BackendAdapter:
    """For nn.Module, whose inner workings are known."""

    has_known_setattr = True  # it tests for a Parameter first, and then for a Module
    has_all_registries = True  # so an empty one is worth showing
    why_unchecked: str | None = None  # why the rules about registration cannot judge it

    def makes_registries(self, event: Event) -> bool:
        """Whether this call creates `_parameters`, `_buffers` and `_modules`."""
        return event.function == "Module.__init__"

    def has_registries(self, history: RegistryHistory, module: int, moment: int) -> bool:
        return history.training(module, moment) is not None

    def is_taught(self, method: Event) -> bool:
        """Whether the story shows this method of the user's code even if it makes no call."""
        return False

    def has_own_phase(self, trace: Trace, method: Event) -> bool:
        """Whether a method's name gives its phase. If not, as for `fit`, the calls inside it do."""
        return is_backend_code(trace, method)

    def is_checked(self, event: Event) -> bool:
        """Whether a rule may report a mistake at this step."""
        return True


class OwnClassAdapter(BackendAdapter):
    """For a class under `as_module`. It has nn.Module's method names, and may work in any way."""

    has_known_setattr = False
    has_all_registries = False
    why_unchecked = "the program has a Module class of its own"

    def makes_registries(self, event: Event) -> bool:
        return False

    def has_registries(self, history: RegistryHistory, module: int, moment: int) -> bool:
        return True  # they are known by their entries alone

    def is_taught(self, method: Event) -> bool:
        return short_name(method) in TAUGHT_METHODS

    def has_own_phase(self, trace: Trace, method: Event) -> bool:
        # The ops inside `state_dict` would make it look like a forward pass.
        return is_backend_code(trace, method) or short_name(method).endswith("state_dict")

    def is_checked(self, event: Event) -> bool:
        return event.kind not in _REGISTERING  # the rules would assume nn.Module's way of registering


_BACKEND, _OWN_CLASS = BackendAdapter(), OwnClassAdapter()


def adapter_for(trace: Trace, module: int | None) -> BackendAdapter:
    if module is None:
        return _BACKEND
    chain = trace.classes[trace.modules[module].cls].mro
    return _BACKEND if any(trace.classes[n].origin == "backend" for n in chain) else _OWN_CLASS
