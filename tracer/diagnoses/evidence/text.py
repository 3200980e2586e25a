"""How the message of a finding names modules, ops, tensors and lines."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tracer.analysis.events import short_name
from tracer.analysis.labels.formatting import listed, shorten
from tracer.analysis.labels.names import Labels
from tracer.analysis.origins import Place
from tracer.diagnoses.evidence.modules import ModuleIndex
from tracer.diagnoses.evidence.places import Places
from tracer.trace import Trace
from tracer.trace.events import Event

if TYPE_CHECKING:
    from tracer.trace.training import Site


class Text:
    def __init__(self, trace: Trace, labels: Labels, modules: ModuleIndex, places: Places) -> None:
        self._trace, self._labels, self._modules, self._places = trace, labels, modules, places

    def module(self, module: int) -> str:
        """`fc1`; `net.0`, as a bare number says little; or for a root its variable or class."""
        module = self._modules.original(module)
        name = self._labels.module(module, module)
        return self._labels.module(module) if name[:1].isdecimal() else name

    def variable(self, module: int) -> str:
        """For code in a fix, where a class's name must not stand in for the object."""
        name, root = self.module(module), self._trace.modules[module].root
        head, dot, rest = name.partition(".")
        return f"model{dot}{rest}" if head.partition("#")[0] == self._labels.class_of(root) else name

    def op(self, op: Event) -> str:
        """An op as the source has it, or the backend's layer that it is."""
        if (layer := self._places.layer_of(op)) and layer.module is not None:
            name, cls = self.module(layer.module), self._labels.class_of(layer.module)
            return name if name.startswith(cls) else f"{cls} {name}"
        expression = self._labels.expression(op)
        return f"`{shorten(expression.text, 60)}`" if expression else self._labels.function(op)

    def loss(self, loss: Event) -> str:
        is_layer = loss.module is not None and self._modules.is_a(loss.module, "_Loss")
        return self._labels.class_of(loss.module or 0) if is_layer else f"F.{short_name(loss)}"

    def tensors(self, tensors: Iterable[int]) -> str:
        def name(tensor: int) -> str:
            known = self._labels.tensor_name(tensor)
            if known is None:
                return "a tensor outside the model"
            is_ambiguous = "." not in known or known[0].isdecimal()
            prefix = f"{self.module(self._trace.modules[self._modules.owners[tensor][0]].root)}."
            return (
                prefix + known.removeprefix(prefix)
                if is_ambiguous or len(self._modules.models) > 1
                else known
            )

        return listed(map(name, tensors))

    def at(self, event: Event) -> str:
        """` (train.py:12)`, to follow the mention of something that is on another line than the finding."""
        return _in_brackets(self._places.of(event))

    def module_at(self, module: int) -> str:
        return _in_brackets(self._places.of_module(module))

    def optimizer_at(self, optimizer: int) -> str:
        return _in_brackets(self._places.of_optimizer(optimizer))


def at(site: "Site | None") -> str:
    """As `Text.at`, for a call that may be no event."""
    return _in_brackets(site and site.place)


def _in_brackets(place: Place | None) -> str:
    return f" ({place[0]}:{place[1]})" if place and place[0] else ""
