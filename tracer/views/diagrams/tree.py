"""The module tree as a chart: each module with its parameters, buffers, hooks and mode."""

from collections import Counter
from typing import NamedTuple

from tracer.analysis.focus import Focused
from tracer.analysis.labels.formatting import output_label, plural, shorten, tensor_label
from tracer.analysis.labels.names import Labels
from tracer.analysis.state.tree import HOOK_REGISTRIES, SubtreeKeys, TreeNode, main_trees, module_trees
from tracer.views.diagrams import text
from tracer.views.diagrams.chart import Card, Chart, Entry, Link, at_most

MAX_ACROSS = 6  # a tree with more leaves grows to the right instead of downwards
SMALL_TREE = 12  # in a larger one, repeats are folded
MAX_PERIOD = 6
MAX_LINES = 34  # that fit a slide, one above the other


class _Limits(NamedTuple):
    leaves: int
    depth: int
    entries: int  # in one section of a card


_LIMITS = {"story": _Limits(24, 6, 8), "calls": _Limits(60, 12, 16), "all": _Limits(300, 40, 60)}


def tree_chart(shown: Focused, at: int | None = None) -> Chart:
    """The tree at the end, or once step `at` has returned."""
    return _Drawer(shown, at).chart()


class _Drawer:
    def __init__(self, shown: Focused, at: int | None) -> None:
        self._shown, self._at = shown, at
        self._labels = Labels(shown.whole)
        self._moment = shown.history.end if at is None else shown.history.after(shown.whole.event(at))
        self._steps = None if at is None else shown.whole.event(at).end
        trees = module_trees(shown.whole, shown.history, at, shown.tops)
        if at is None and shown.tops is None and shown.focus.detail == "story":
            trees = main_trees(trees, shown.whole)
        self._trees = [tree for tree in trees if shown.history.exists(tree.module, self._moment)]
        subtree_keys = SubtreeKeys(self._trees, lambda module: self._labels.class_of(module, self._steps))
        self._layouts, self._twins = subtree_keys.layouts, subtree_keys.identical
        self._folds_repeats = shown.focus.detail != "all" and len(self._twins) > SMALL_TREE
        self._is_compact = False
        self._limits = _LIMITS[shown.focus.detail]

    def chart(self) -> Chart:
        """Give up the deepest levels first, then the middle of long rows of siblings."""
        asked = self._shown.focus.depth
        most = self._limits.leaves if asked is None else _LIMITS["all"].leaves
        deepest = max((node.depth for node in self._twins), default=0)
        deepest = min(deepest, self._limits.depth if asked is None else asked)
        attempts = [(depth, most) for depth in range(deepest, 0, -1)] or [(0, most)]
        for depth, siblings in [*attempts, *((min(deepest, 1), most // part) for part in (2, 4, 8))]:
            chart = self._draw(depth, siblings, most)
            if chart.count_ends() <= most:
                break
        if (
            self._shown.focus.detail == "story"
            and chart.count_ends() > MAX_ACROSS
            and _height(chart) > MAX_LINES
        ):
            self._is_compact = True
            chart = self._draw(depth, siblings, most)
        chart.sideways = chart.count_ends() > MAX_ACROSS or depth > 4
        if not self._trees:
            chart.notes.append("No module was built." if self._at is None else "No module exists yet.")
        chart.notes += text.gaps(self._shown.whole)
        return chart

    def _draw(self, depth: int, siblings: int, most: int) -> Chart:
        subject = "the module tree" + ("" if self._at is None else f" after step {self._at}")
        chart = Chart(text.title(self._shown.whole, subject))
        cards: dict[TreeNode, int] = {}
        opened: dict[int, TreeNode] = {}  # by layout, in the tree that is being drawn
        pending: list[tuple[TreeNode | Card, int | None]] = [
            (item, None) for item in reversed(self._row(self._trees, siblings))
        ]
        while pending and len(chart.cards) <= most * (depth + 2):
            node, parent = pending.pop()
            if isinstance(node, TreeNode) and node.same_as in cards and parent is not None:
                name = shorten(node.name, text.MAX_NAME)
                chart.links.append(Link(parent, cards[node.same_as], "shared", f"also as {name}"))
                continue
            number = chart.add(node if isinstance(node, Card) else self._card(node))
            if parent is not None:
                is_loose = isinstance(node, TreeNode) and not node.registered
                chart.links.append(Link(parent, number, "unregistered" if is_loose else "child"))
            if isinstance(node, Card):
                continue
            cards[node] = number
            if parent is None:
                opened.clear()
            if not node.children:
                continue
            like = opened.setdefault(self._layouts[node], node) if node.depth < depth else node
            is_repeat = like is not node and self._folds_repeats and len(node.children) > 1
            if node.depth < depth and not is_repeat:
                pending += [(item, number) for item in reversed(self._row(node.children, siblings))]
                continue
            inside = f"… {plural(sum(1 for _ in node.walk()) - 1, 'module')} inside"
            model = shorten(like.path or self._labels.module(like.module), text.MAX_NAME)
            hidden: list[Entry] = [((inside + f", laid out like {model}" * is_repeat, "quiet"),)]
            chart.cards[number].sections.append(hidden + _hidden_state([node]))
            if node.error:
                chart.cards[number].role = "error"
        if left_out := len({node.module for node in self._twins}) - len({node.module for node in cards}):
            chart.notes.append(
                f"Folded: {plural(left_out, 'module')}. See more with --module, --depth or --detail all."
            )
        return chart

    def _row(self, nodes: list[TreeNode], most: int) -> list[TreeNode | Card]:
        """The siblings to draw, with one card in place of each range that is left out."""
        keys = [self._twins[node] for node in nodes]
        parts: list[TreeNode | list[TreeNode]] = []
        index = 0
        while index < len(nodes):
            is_numbered = not nodes[index].name or nodes[index].name.rstrip("]")[-1:].isdigit()
            period, end = _repeat_at(keys, index) if self._folds_repeats and is_numbered else (1, index + 1)
            repeats = nodes[index + period : end]
            is_worth_it = len(repeats) > 1 or any(node.children for node in repeats)
            parts += [*nodes[index : index + period], repeats] if is_worth_it else nodes[index:end]
            index = end
        items = [
            self._left_out(part, "more of the same") if isinstance(part, list) else part for part in parts
        ]
        if len(parts) > most:
            kept = max(2, most // 2)
            middle = slice(kept - kept // 3, len(parts) - kept // 3)
            hidden = [node for part in parts[middle] for node in (part if isinstance(part, list) else [part])]
            items[middle] = [self._left_out(hidden, "more modules")]
        return items

    def _left_out(self, nodes: list[TreeNode], words: str) -> Card:
        names = text.name_range(node.name or self._labels.module(node.module) for node in nodes)
        classes = list(
            dict.fromkeys(shorten(self._labels.class_of(node.module, self._steps), 24) for node in nodes)
        )
        entries: list[Entry] = [((", ".join(classes[:3]) + ", …" * (len(classes) > 3), ""),)]
        if count := sum(node.count for node in nodes):
            entries.append(((_size(count), "quiet"),))
        heading = ((names, "module"), (f"({len(nodes):,} {words})", ""))
        return Card(heading, "quiet", [entries + _hidden_state(nodes)], dashed=True)

    def _card(self, node: TreeNode) -> Card:
        cls = shorten(self._labels.class_of(node.module, self._steps), text.MAX_NAME)
        name = shorten(node.name if node.depth else self._labels.module(node.module), text.MAX_NAME)
        heading: Entry = ((name, "module"),) if name == cls else ((name, "module"), (cls, ""))
        if node.same_as is not None:
            place = shorten(node.same_as.path or "the root", text.MAX_NAME)
            return Card(heading, "quiet", [[((f"the same module as {place}", "quiet"),)]], dashed=True)
        warning: list[Entry] = [] if node.registered else [(("not registered", "warning"),)]
        if node.is_failing:
            warning.append(((f"raised {node.error}", "error"),))
        own = [
            at_most(self._limits.entries, part) for part in (*_tensors(node), _plain(node), self._hooks(node))
        ]
        sections = [section for section in (warning, *own, _summary(node)) if section]
        if self._is_compact:
            heading = (heading[0], (f"{cls * (name != cls)} {output_label(node)}", ""))
            sections = [section for section in (warning + _in_one_line(node) + own[-1],) if section]
        role = "error" if node.is_failing else "module" if node.registered else "warning"
        return Card(heading, role, sections, not node.registered)

    def _hooks(self, node: TreeNode) -> list[Entry]:
        return [
            (
                (registry.removeprefix("_").removesuffix("_hooks") + " hook", "hook"),
                (shorten(self._labels.value(change.value).rpartition("<locals>.")[2], text.MAX_NAME), "hook"),
            )
            for registry in (HOOK_REGISTRIES if node.hooks else ())
            for change in self._shown.history.entries(node.module, registry, self._moment).values()
        ]


def _tensors(node: TreeNode) -> tuple[list[Entry], list[Entry]]:
    parameters: list[Entry] = []
    for name, tensor in node.parameters.items():
        remark = "" if tensor.requires_grad else " frozen"
        remark += f" tied to {shorten(node.tied[name], text.MAX_NAME)}" if name in node.tied else ""
        parameters.append(((shorten(name, text.MAX_NAME), ""), (tensor_label(tensor) + remark, "shape")))
    buffers: list[Entry] = [
        (
            (f"buffer {shorten(name, text.MAX_NAME)}", "registry"),
            (tensor_label(tensor) + " not saved" * (name in node.unsaved), "shape"),
        )
        for name, tensor in node.buffers.items()
    ]
    return parameters, buffers


def _plain(node: TreeNode) -> list[Entry]:
    return [
        ((shorten(name, text.MAX_NAME), "quiet"), (f"{tensor_label(tensor)} not registered", "quiet"))
        for name, tensor in node.plain.items()
    ]


def _size(count: int) -> str:
    """Beside a list of parameters, "16 parameters" would be read as the length of that list."""
    return plural(count, "parameter value")


def _in_one_line(node: TreeNode) -> list[Entry]:
    parameters, buffers = _tensors(node)
    words = [
        " ".join(words for words, _ in entry)
        for entry in at_most(3, parameters + buffers[: len(buffers) == 1])
    ]
    words += [plural(len(buffers), "buffer")] * (len(buffers) > 1)
    words += [_size(node.count)] * bool(node.children and node.count)
    words += ["eval mode"] * (node.training is False)
    return [((", ".join(words), "quiet"),)] if words else []


def _height(chart: Chart) -> int:
    """In lines, of the fullest level."""
    levels, lines = {0: 0}, Counter[int]()
    levels.update(
        (link.lower, levels.get(link.upper, 0) + 1) for link in chart.links if link.kind != "shared"
    )
    for number, card in enumerate(chart.cards):
        lines[levels.get(number, 0)] += 2 + sum(map(len, card.sections))
    return max(lines.values())


def _hidden_state(nodes: list[TreeNode]) -> list[Entry]:
    """What a card must say for the modules that it stands for."""
    words = {node.frozen for node in nodes if node.count}
    frozen = next(iter(words)) if len(words) == 1 else "partly frozen" if words else ""
    error = next(
        (node.error for node in nodes if node.error and (len(nodes) > 1 or not node.is_failing)), None
    )
    spans = [(frozen, "registry"), (f"raised {error} inside" if error else "", "error")]
    return [(span,) for span in spans if span[0]]


def _summary(node: TreeNode) -> list[Entry]:
    mode = {True: ("train mode", "quiet"), False: ("eval mode", "warning"), None: ("", "")}[node.training]
    entries: list[Entry] = [(mode, (_size(node.count), "quiet")) if node.count else (mode,)]
    if output := output_label(node):
        shape = (output, "shape")
        entries = (
            [(("output", "quiet"), shape), *entries] if node.count else [(mode, (f"→ {shape[0]}", "shape"))]
        )
    return entries


def _repeat_at(keys: list[int], index: int) -> tuple[int, int]:
    """The length of the block at `index` that repeats furthest, and where its repeats end."""
    best = 1, index + 1
    for period in range(1, MAX_PERIOD + 1):
        end = index + period
        while end + period <= len(keys) and keys[end : end + period] == keys[index : index + period]:
            end += period
        if end > max(index + period, best[1]):
            best = period, end
    return best
