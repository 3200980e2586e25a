"""The module tree as text: each module with its tensors, its output shape and its parameter count."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracer.analysis.focus import Focused
from tracer.analysis.focus.repeats import RESIZED_BLOCKS, RESIZED_LAYERS
from tracer.analysis.labels.formatting import output_label, plural, shorten, tensor_label
from tracer.analysis.labels.names import Labels
from tracer.analysis.state.tree import SubtreeKeys, TreeNode, main_trees, module_trees
from tracer.views.rows import Layout, Line, width_of

# In a larger tree, a subtree whose layout was already shown is given one line.
SMALL_TREE = 30
MAX_ROOTS = 12
MAX_GUIDES = 24
MAX_TENSORS = 8
MAX_PERIOD = 6
MAX_TEXT = 66
_NUMBER = re.compile(r"\d+")


class _Entry(NamedTuple):
    text: Line
    output: str = ""
    total: str = ""


def tree_lines(shown: Focused, layout: Layout) -> Iterator[Line]:
    trees = module_trees(shown.whole, shown.history, tops=shown.tops)
    if shown.focus.detail != "all" and shown.tops is None:
        trees = main_trees(trees, shown.whole)
    if not trees:
        return
    table = _Table(shown, trees)
    entries = [_Entry([("MODULES", "heading")], "output", "parameters"), *table.entries()]
    outputs = [layout.clean(shorten(entry.output, 40)) for entry in entries]
    output_width = max(width_of([(output, "")]) for output in outputs)
    count_width = max(len(entry.total) for entry in entries)
    room = max(layout.width - output_width - count_width - 4, 20)
    texts = [
        layout.cut([(layout.clean(part), style) for part, style in entry.text], room) for entry in entries
    ]
    text_width = max(map(width_of, texts))
    for index, (entry, text, output) in enumerate(zip(entries, texts, outputs, strict=True)):
        line = list(text)
        if output or entry.total:
            line += [(" " * (text_width - width_of(text) + 2), ""), (output, "shape" if index else "quiet")]
        if entry.total:
            gap = output_width - width_of([(output, "")]) + 2 + count_width - len(entry.total)
            line += [(" " * gap, ""), (entry.total, "" if index else "quiet")]
        yield line


class _Table:
    def __init__(self, shown: Focused, trees: list[TreeNode]) -> None:
        self._labels = Labels(shown.whole)
        self._focus = shown.focus
        self._modules = shown.modules
        self._trees = trees
        subtree_keys = SubtreeKeys(trees, self._labels.class_of)
        self._layouts, self._twins = subtree_keys.layouts, subtree_keys.identical
        self._shown_layouts: dict[int, TreeNode] = {}  # in the tree that is being written
        self._is_large = len(self._layouts) > SMALL_TREE

    def entries(self) -> Iterator[_Entry]:
        runs = self._runs(self._trees)
        limit = len(runs) if self._focus.detail == "all" else MAX_ROOTS
        for (tree,), identical in runs[:limit]:
            self._shown_layouts.clear()
            yield from self._tree_entries(tree)
            frozen = (
                f", of which {tree.count - tree.trainable:,} frozen" if tree.trainable < tree.count else ""
            )
            yield _Entry([(f"{plural(tree.count, 'parameter')} in all{frozen}", "heading")])
            if identical:
                name = self._labels.class_of(tree.module)
                yield _Entry([(f"⋯ and {len(identical):,} more {name} laid out alike", "quiet")])
        if runs[limit:]:
            more = sum(len(block) + len(hidden) for block, hidden in runs[limit:])
            yield _Entry([(f"⋯ and {plural(more, 'more tree')}; --detail all lists them", "quiet")])

    def _tree_entries(self, tree: TreeNode) -> Iterator[_Entry]:
        pending: list[tuple[TreeNode | list[TreeNode], TreeNode | None, str, str]] = [(tree, None, "", "")]
        while pending:
            item, parent, guides, branch = pending.pop()
            margin = _bounded(guides) + branch
            if isinstance(item, list):
                assert parent is not None
                yield self._folded(item, parent, margin)
                continue
            text = [(margin, "quiet"), *self._describe(item, parent)]
            like = self._shown_like(item)
            too_deep = self._focus.depth is not None and item.depth >= self._focus.depth and item.children
            if item.is_failing or (item.error and (like or too_deep)):
                text.append((f"  ✗ raised {item.error}", "error"))
            if like or too_deep:
                text.append((f"  {item.frozen}" if item.frozen else "", "registry"))
                text.append((f"  … laid out like {like.path}" if like else "  …", "quiet"))
            below = guides + {"": "", "├ ": "│ ", "└ ": "  "}[branch]
            own, *further = self._tensor_lines(item, MAX_TEXT - width_of(text))
            text.append((f"  {own}" if own else "", "quiet"))
            yield _Entry(text, output_label(item), f"{item.count:,}" if item.count else "")
            for line in further:
                yield _Entry([(f"{_bounded(below)}{'│' if item.children else ' '}   {line}", "quiet")])
            if like or too_deep:
                continue
            items: list[TreeNode | list[TreeNode]] = []
            for block, hidden in self._runs(item.children):
                items += [*block, hidden] if hidden else block
            pending += [(each, item, below, "└ " if each is items[-1] else "├ ") for each in reversed(items)]

    def _shown_like(self, node: TreeNode) -> TreeNode | None:
        if self._focus.detail != "story" or not self._is_large or len(node.children) < 2 or not node.depth:
            return None
        first = self._shown_layouts.setdefault(self._layouts[node], node)
        return None if first is node or not first.path else first

    def _runs(self, siblings: list[TreeNode]) -> list[tuple[list[TreeNode], list[TreeNode]]]:
        """Blocks of siblings to show, each with the numbered siblings after it that only repeat it."""
        if self._focus.detail == "all":
            return [([node], []) for node in siblings]
        stems = [_NUMBER.sub("#", node.name or self._variable(node)) for node in siblings]
        identical = [(stem, self._twins[node]) for stem, node in zip(stems, siblings, strict=True)]
        layouts = [(stem, self._layouts[node]) for stem, node in zip(stems, siblings, strict=True)]
        runs, index = [], 0
        while index < len(siblings):
            period, end, has_children = 1, index + 1, bool(siblings[index].children)
            for size in range(1, MAX_PERIOD + 1 if siblings[index].depth else 2):
                stop = _repeats_until(identical, index, size)
                if stop - index - size > (0 if has_children else 1):  # else folding saves no line
                    period, end = size, stop
                    break
            if period == 1 and self._is_large and self._focus.detail == "story":
                stop = _repeats_until(layouts, index, 1)
                end = stop if stop - index > (RESIZED_BLOCKS if has_children else RESIZED_LAYERS) else end
            runs.append((siblings[index : index + period], siblings[index + period : end]))
            index = end
        return runs

    def _variable(self, node: TreeNode) -> str:
        return self._modules[node.module].variable or ""

    def _folded(self, hidden: list[TreeNode], parent: TreeNode, margin: str) -> _Entry:
        before = parent.children[: parent.children.index(hidden[0])]
        is_same = {self._twins[node] for node in hidden} <= {self._twins[node] for node in before[-6:]}
        is_resized = len({(node.count, node.shapes) for node in (*before[-1:], *hidden)}) > 1
        words = "of the same" if is_same else "in other sizes" if is_resized else "with other settings"
        names = hidden[0].name if len(hidden) == 1 else f"{hidden[0].name} … {hidden[-1].name}"
        count = sum(node.count for node in hidden)
        text = [(f"{margin}⋯ {len(hidden):,} more {words}: ", "quiet"), (names, "module")]
        frozen = {node.frozen for node in hidden if node.count} - {""}
        text += [(f"  {max(frozen)}", "registry")] if frozen else []
        return _Entry(text, "", f"{count:,}" if count else "")

    def _describe(self, node: TreeNode, parent: TreeNode | None) -> Line:
        cls = self._labels.class_of(node.module)
        name = node.name if parent else self._labels.module(node.module)
        line = [(shorten(name, 40), "module"), ("" if name == cls else f"  {cls}", "")]
        if node.same_as is not None:
            return [*line, (f"  the same module as {node.same_as.path or 'the root'}", "quiet")]
        if not node.registered:
            line.append(("  not registered", "warning"))
        if node.training is not None and node.training != (parent is None or parent.training is not False):
            line.append(("  (train)" if node.training else "  (eval)", "registry"))
        if node.hooks:
            line.append((f"  {plural(node.hooks, 'hook')}", "hook"))
        return line

    def _tensor_lines(self, node: TreeNode, room: int) -> list[str]:
        """A module's own tensors: those that fit on its line, then further lines."""
        tensors = [
            f"{key} tied to {node.tied[key]}"
            if key in node.tied
            else f"{key} {tensor_label(tensor)}{'' if tensor.requires_grad else ' frozen'}"
            for key, tensor in node.parameters.items()
        ]
        if len(node.buffers) > 2 and self._focus.detail == "story":
            tensors.append(plural(len(node.buffers), "buffer"))
        else:
            tensors += [f"buffer {key} {tensor_label(tensor)}" for key, tensor in node.buffers.items()]
        if len(tensors) > MAX_TENSORS and self._focus.detail == "story":
            tensors[MAX_TENSORS - 1 :] = [f"… {len(tensors) - MAX_TENSORS + 1:,} more"]
        lines: list[list[str]] = [[]]
        for tensor in tensors:
            if len(", ".join([*lines[-1], tensor])) > room:
                lines.append([])
                room = MAX_TEXT - min(2 * node.depth, MAX_GUIDES) - 4
            lines[-1].append(tensor)
        return [", ".join(line) for line in lines]


def _repeats_until(keys: list[tuple[str, int]], start: int, period: int) -> int:
    stop = start + period
    while keys[stop : stop + period] == keys[start : start + period] and stop < len(keys):
        stop += period
    return stop


def _bounded(guides: str) -> str:
    return guides if len(guides) <= MAX_GUIDES else "… " + guides[2 - MAX_GUIDES :]
