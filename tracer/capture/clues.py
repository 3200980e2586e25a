"""The facts that only `tracer check` needs: about optimizers, losses, plain tensors and checkpoints."""

from typing import Any

from tracer.capture import names
from tracer.capture.describer import Describer, contents, key_text
from tracer.capture.draft import Draft
from tracer.capture.inspection import is_subclass
from tracer.capture.updates import UpdateWatcher
from tracer.trace import Load, SavedEntry
from tracer.trace.values import TensorValue

MAX_CHAIN = 6
MAX_NODES = 64  # behind a plain tensor; what is made in `__init__` has only a few
MAX_KEYS = 100_000


class Clues:
    def __init__(self, describer: Describer) -> None:
        self.updates = UpdateWatcher(describer)
        self._describer = describer

    def enter_function(self, draft: Draft, name: str, first_argument: object) -> None:
        if draft.namespace == names.OPTIMIZER_NAMESPACE:
            draft.optimizer_object = first_argument
        elif draft.kind == "backward":
            self.updates.before_backward()
        elif name in names.CLASSIFICATION_LOSSES:
            draft.input_from = self._chain_behind(first_argument)

    def leave_optimizer(self, draft: Draft, name: str) -> None:
        optimizer, outer = draft.optimizer_object, draft.parent
        if draft.error or (outer is not None and outer.optimizer_object is optimizer):
            return
        if name == "step":
            draft.optimizer, draft.stale = self.updates.after_step(optimizer)
        elif name in ("__init__", "add_param_group"):
            draft.optimizer = self.updates.read(optimizer)

    def enter_module_method(self, draft: Draft, name: str, variables: dict[str, Any]) -> None:
        if name == "__setattr__":
            value = draft.args[-1].value
            if isinstance(value, TensorValue) and value.requires_grad and not value.parameter:
                draft.computed_from = self._leaves_behind(variables.get("value"))
        elif name == names.LOAD:
            self._enter_load(draft, variables.get("state_dict"))
        elif name == names.LOAD_ONE and (outer := draft.parent) and outer.load and outer.key_lists is None:
            # Every module adds to these two lists, which are never returned if the load fails.
            outer.key_lists = variables.get("missing_keys"), variables.get("unexpected_keys")

    def leave_load(self, draft: Draft) -> None:
        if draft.load is None or draft.key_lists is None:
            draft.load = None
            return
        missing, unexpected = (tuple(map(key_text, contents(keys, MAX_KEYS)[1])) for keys in draft.key_lists)
        draft.load = Load(draft.load.entries, missing, unexpected)

    def _enter_load(self, draft: Draft, state: object) -> None:
        if not is_subclass(dict, type(state)):
            return
        keys, values, _ = contents(state, MAX_KEYS)
        entries = []
        for key, value in zip(keys or (), values, strict=True):
            backend = self._describer.backend_of_tensor(value)
            shape = backend.describe_tensor(value, 0).shape if backend else None
            entries.append(SavedEntry(key_text(key), shape))
        draft.load = Load(tuple(entries))

    def _grad_fn(self, tensor: object) -> Any:
        backend = self._describer.backend_of_tensor(tensor)
        return backend and backend.grad_fn(tensor)

    def _chain_behind(self, tensor: object) -> tuple[str, ...]:
        """The last autograd nodes on the way to a tensor, latest first, back to where two ways meet."""
        chain: list[str] = []
        node = self._grad_fn(tensor)
        while node is not None and len(chain) < MAX_CHAIN:
            chain.append(node.name().rpartition("::")[2])
            sources = _sources(node)
            node = sources[0] if len(sources) == 1 else None
        return tuple(chain)

    def _leaves_behind(self, tensor: object) -> tuple[TensorValue, ...]:
        root = self._grad_fn(tensor)
        nodes, leaves = [] if root is None else [root], []
        for node in nodes:
            if node.name().endswith("AccumulateGrad"):
                leaves.append(self._describer.describe(node.variable))
            elif len(nodes) < MAX_NODES:
                nodes += _sources(node)
        return tuple(dict.fromkeys(leaf for leaf in leaves if isinstance(leaf, TensorValue)))


def _sources(node: Any) -> list[Any]:
    return [source for source, _ in node.next_functions if source is not None]
