"""What can be asked about a program. Its trace is the answer key."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tracer.analysis.labels.names import Labels
from tracer.analysis.numbers.health import Health
from tracer.analysis.state.registries import RegistryHistory
from tracer.analysis.state.tree import TreeNode, main_trees, module_trees
from tracer.errors import TracerError
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.tables import ATTRIBUTES, REGISTRIES
from tracer.trace.values import ModuleValue, TensorValue, Value, leaves, tensors_in

T = TypeVar("T")
Text = tuple[str, str]  # in English and in Chinese

_MOST_BLANKS = 12
_LONGEST_LIST = 20


@dataclass(frozen=True)
class Question:
    topic: str
    lesson: int
    title: Text
    task: Text
    hint: Text
    answer: Sequence[object] | Mapping[str, object]
    concepts: Mapping[str, str] = field(default_factory=dict)  # by a dict's key or a list's value

    @property
    def variable(self) -> str:
        return self.topic.upper()


class Questions:
    """About the program's largest model, as it stands at the end. Some may have an empty answer."""

    def __init__(self, trace: Trace) -> None:
        self._trace, self._history, self._labels = trace, RegistryHistory(trace), Labels(trace)
        trees = main_trees(module_trees(trace, self._history), trace)
        if not trees:
            raise TracerError("the program builds no module, so there is nothing to ask about.")
        self._root = max(trees, key=lambda tree: (any(node.calls for node in tree.walk()), tree.count))
        self._nodes = {node.module: node for node in self._root.walk() if node.same_as is None}
        variable = trace.modules[self._root.module].variable
        self.model = self._labels.class_of(self._root.module) + (f" (`{variable}`)" if variable else "")
        self._calls = [event for event in trace.events if event.kind == "call" and self._node_of(event)]

    def answerable(self) -> list[Question]:
        asked = self.registries(), self.shapes(), self.hooks(), self.calls(), self.keys(), self.trained()
        return [question for question in asked if question.answer]

    def registries(self) -> Question:
        found: dict[str, tuple[str, str]] = {}
        own_classes: dict[int, TreeNode] = {}
        for node in self._nodes.values():
            cls = self._trace.modules[node.module].cls
            if node is self._root or self._trace.classes[cls].origin != "backend":
                own_classes.setdefault(cls, node)
        for node in own_classes.values():
            for registry in (*REGISTRIES, ATTRIBUTES):
                for name, change in self._history.entries(node.module, registry).items():
                    if name != "training" and not name.startswith("_") and change.value is not None:
                        found[_joined(node.path, name)] = registry, _kind_of(change.value)
        # In the order of the alphabet, since that of the registries would tell the answer.
        asked = sorted(_varied(found))
        return Question(
            "registries",
            1,
            ("Predict where each attribute lands", "预测每个属性会放到哪里"),
            (
                'Replace each ... in REGISTRIES with "_parameters", "_buffers", "_modules" or "__dict__".',
                '把 REGISTRIES 里的每个 ... 换成 "_parameters"、"_buffers"、"_modules" 或 "__dict__"。',
            ),
            (
                "Module.__setattr__ looks at the type of the value, and at nothing inside it.",
                "Module.__setattr__ 只看值的类型，不看它里面装着什么。",
            ),
            {path: found[path][0] for path in asked},
            {path: found[path][1] for path in asked},
        )

    def keys(self) -> Question:
        nodes = [node for node in self._nodes.values() if node.registered]
        is_hooked = any(self._history.entries(node.module, "_state_dict_hooks") for node in nodes)
        listed = [(node, dict(self._keys_of(node.module, "", ()))) for node in nodes]
        fitting = [(node, keys) for node, keys in listed if 0 < len(keys) <= _LONGEST_LIST]
        node, keys = max(fitting or listed[:1], key=lambda pair: len(pair[1]))
        whose = (f"its part {node.path}", f"模型中 {node.path} ") if node.path else ("the model", "模型")
        return Question(
            "keys",
            6,
            ("Predict the keys of the state_dict", "预测 state_dict 的键"),
            (
                f"KEYS has the keys that state_dict() gives when it is called on {whose[0]}, in order.",
                f"在 KEYS 里按顺序写出{whose[1]}的 state_dict() 的键。",
            ),
            (
                "A module saves its own parameters, then its persistent buffers, and then asks each child.",
                "模块先保存自己的参数，再保存自己的持久缓冲区，然后依次去问每个子模块。",
            ),
            [] if is_hooked or len(keys) > _LONGEST_LIST else list(keys),
            keys,
        )

    def calls(self) -> Question:
        top = next((call for call in self._calls if self._node_of(call) is self._root), None)
        called = [
            node for event in self._inside(top) if event.kind == "call" and (node := self._node_of(event))
        ]
        deepest = depth = max((node.depth for node in called), default=0)
        while depth > 1 and sum(node.depth <= depth for node in called) > _LONGEST_LIST:
            depth -= 1
        called = [node for node in called if node.depth <= depth]
        english = (
            "CALLS has the path of each module, as named_modules() spells it, in the order in which the "
            "model's first call enters them. Leave out the model itself."
        )
        chinese = (
            "按照模型第一次被调用时进入各模块的顺序，把它们的路径写在 CALLS 里。"
            "路径的写法同 named_modules()，模型本身不写。"
        )
        if held := next((node.path for node in self._nodes.values() if not node.registered), None):
            english += f' A module that is not registered is written as "{held}".'
            chinese += f'没有注册的模块写成 "{held}" 这样。'
        if depth < deepest:
            english += f" Go only {depth} level{'s' * (depth > 1)} down."
            chinese += f"只写到第 {depth} 层。"
        return Question(
            "calls",
            4,
            ("Predict which modules are called", "预测哪些模块会被调用"),
            _cut_short((english, chinese), len(called)),
            (
                "Only forward decides what runs, and how often. A container is entered before its children.",
                "哪些会执行、执行几次，只由 forward 决定。先进入容器，再进入它的子模块。",
            ),
            [node.path for node in called[:_LONGEST_LIST]],
            {node.path: f"the call of {node.path}" for node in self._nodes.values()},
        )

    def hooks(self) -> Question:
        def is_hook(event: Event) -> bool:
            source = self._trace.files.get(event.file or "")
            return event.hook in ("forward_pre", "forward") and bool(source and source.origin == "user")

        tops = [call for call in self._calls if self._node_of(call) is self._root]
        top = next((call for call in tops if any(map(is_hook, self._inside(call)))), None)
        events = self._inside(top)
        hooked = {event.module for event in events if is_hook(event)}
        order, concepts = [], {"forward": "forward itself"}
        for event in events:
            if is_hook(event):
                order.append(event.function.rpartition(".")[2])
                concepts[order[-1]] = f"a {event.scope} {event.hook} hook"
            elif event.kind == "forward" and event.module in hooked:
                order.append("forward")
        task = (
            "Take the model's first call in which hooks run. HOOKS has the name of each forward hook's and "
            'pre-hook\'s function ("<lambda>" for a lambda), and "forward" where the forward of a module '
            "with hooks begins, all in the order in which they start.",
            "看模型第一次有钩子执行的那次调用。按开始执行的顺序，"
            "在 HOOKS 里写出每个前置钩子和前向钩子的函数名"
            '（lambda 写作 "<lambda>"）；带钩子的模块的 forward 开始时，写 "forward"。',
        )
        return Question(
            "hooks",
            3,
            ("Predict the order of the hooks", "预测钩子的执行顺序"),
            _cut_short(task, len(order)),
            (
                "Everything before forward is a pre-hook. On each side of forward, global hooks go first.",
                "在 forward 之前执行的都是前置钩子。在 forward 前后，全局钩子都排在前面。",
            ),
            order[:_LONGEST_LIST],
            concepts,
        )

    def shapes(self) -> Question:
        shapes: dict[str, list[int]] = {}
        kinds, seen = {}, set()
        for call in self._calls:
            node = self._node_of(call)
            if node and node.module not in seen:
                seen.add(node.module)
                is_whole = call.module == node.module  # a replica sees a part of the batch
                if is_whole and isinstance(call.result, TensorValue) and call.result.shape is not None:
                    shapes[node.path or "the model"] = list(call.result.shape)
                    kinds[node.path or "the model"] = f"the output of {self._labels.class_of(node.module)}"
        inputs = [tensor for call in self._calls[:1] for a in call.args for tensor in tensors_in(a.value)]
        given = ", ".join(str(list(tensor.shape or ())) for tensor in inputs)
        return Question(
            "shapes",
            1,
            ("Predict the shapes", "预测形状"),
            (
                "Replace each ... in SHAPES with the shape, as a list, of what that module returns from its "
                "first call." + f" The very first call is given {given}." * bool(given),
                "把 SHAPES 里的每个 ... 换成该模块第一次被调用时返回的张量的形状，写成列表。"
                + f"最初那次调用的输入形状是 {given}。" * bool(given),
            ),
            (
                "Follow one batch through forward, and write its shape down after each line.",
                "跟着一个批次走一遍 forward，每过一行就记下它的形状。",
            ),
            {path: shapes[path] for path in _varied({path: str(shape) for path, shape in shapes.items()})},
            kinds,
        )

    def trained(self) -> Question:
        health = Health(self._trace, self._history, self._labels)
        is_known = health.has_backward and not health.differentiated and self._trace.values != "none"
        answers, reasons = {}, {}
        for row in health.parameters:
            if is_known and row.module in self._nodes:
                # It may have been frozen after it was trained.
                has_gradient = row.tensor in health.gradients
                is_left_out = bool(self._trace.optimizers) and row.optimizer is None
                answers[row.path] = has_gradient and not is_left_out
                if not has_gradient:
                    reasons[row.path] = (
                        "a parameter off the loss's path" if row.trainable else "a frozen parameter"
                    )
                else:
                    reasons[row.path] = (
                        "a parameter in no optimizer" if is_left_out else "a trained parameter"
                    )
        also = (" and is in an optimizer", "，并且在某个优化器里") if self._trace.optimizers else ("", "")
        return Question(
            "trained",
            9,
            ("Predict what is trained", "预测哪些参数会被训练"),
            (
                f"Replace each ... in TRAINED with True if that parameter gets a gradient{also[0]}, "
                "and else with False.",
                f"如果一个参数会得到梯度{also[1]}，就把 TRAINED 里对应的 ... 换成 True，否则换成 False。",
            ),
            (
                "It needs requires_grad and a path to the loss. An optimizer knows only what it was given.",
                "参数要有 requires_grad，还要有一条通向损失的路径。优化器只知道交给它的那些参数。",
            ),
            {path: answers[path] for path in _varied(reasons)},
            reasons,
        )

    def _node_of(self, event: Event) -> TreeNode | None:
        if event.module is None:
            return None
        original = self._trace.modules[event.module].replica_of
        return self._nodes.get(event.module if original is None else original)

    def _inside(self, call: Event | None) -> list[Event]:
        """On its own thread: the order of others cannot be predicted."""
        if call is None or call.end is None:
            return []
        events = self._trace.events
        return [e for e in events if call.step < e.step <= call.end and e.thread == call.thread]

    def _keys_of(self, module: int, prefix: str, above: tuple[int, ...]) -> Iterator[tuple[str, str]]:
        for registry, kind in [("_parameters", "a parameter's key"), ("_buffers", "a buffer's key")]:
            for name, change in self._history.entries(module, registry).items():
                if isinstance(change.value, TensorValue) and change.persistent:
                    yield _joined(prefix, name), kind
        for name, child in self._history.children(module).items():
            if child not in above:
                yield from self._keys_of(child, _joined(prefix, name), (*above, module))


def _cut_short(task: Text, length: int) -> Text:
    if length <= _LONGEST_LIST:
        return task
    return f"{task[0]} Stop after the first {_LONGEST_LIST}.", f"{task[1]}只写前 {_LONGEST_LIST} 个。"


def _varied(kinds: Mapping[str, T]) -> list[str]:
    """As many names as may be asked about, in their order: first one of each kind, then a second one, ..."""
    turns: dict[str, int] = {}
    counts: dict[T, int] = {}
    for name, kind in kinds.items():
        turns[name] = counts[kind] = counts.get(kind, 0) + 1
    chosen = sorted(kinds, key=turns.__getitem__)[:_MOST_BLANKS]
    return [name for name in kinds if name in chosen]


def _kind_of(value: Value) -> str:
    if isinstance(value, ModuleValue):
        return "a module"
    if isinstance(value, TensorValue):
        return "a Parameter" if value.parameter else "a tensor"
    has_parts = any(isinstance(leaf, ModuleValue | TensorValue) for leaf in leaves(value))
    return "modules or tensors in a plain list, tuple or dict" if has_parts else "a plain value"


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
