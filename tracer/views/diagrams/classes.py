"""The UML class diagram of the modules that took part, with the methods that ran in each class."""

from collections import Counter

from tracer.analysis.focus import Focused
from tracer.analysis.labels.formatting import plural, shorten
from tracer.analysis.labels.names import Labels
from tracer.analysis.state.tree import module_trees
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.views.diagrams import text
from tracer.views.diagrams.chart import Card, Chart, Entry, Link, at_most

MAX_ACROSS = 7
MAX_CLASSES = {"story": 30, "calls": 60, "all": 300}
MAX_METHODS = {"story": 16, "calls": 40, "all": 200}


def classes_chart(shown: Focused) -> Chart:
    """Counts come from the whole trace: a call that the story folds away has still run."""
    trace, detail = shown.whole, shown.focus.detail
    instances: dict[int, dict[int, None]] = {}
    methods: dict[int, Counter[str]] = {}
    for event in _events(shown):
        assert event.module is not None
        for cls in _classes(trace, event.module):
            instances.setdefault(cls, {})[event.module] = None
        if (owner := _owner(trace, event)) is not None:
            methods.setdefault(owner, Counter())[event.function.rpartition(".")[2]] += 1

    chart = Chart(text.title(trace, "the classes"))
    labels = Labels(trace)
    cards: dict[int, int] = {}
    for cls in instances:
        if len(cards) >= MAX_CLASSES[detail]:
            break
        for each in reversed(dict.fromkeys((cls, *trace.classes[cls].mro))):
            if each in cards:
                continue
            info = trace.classes[each]
            names = [labels.module(module, module) for module in instances.get(each, ())]
            ran: list[Entry] = [
                ((f"{shorten(name, text.MAX_NAME)}()", ""), (f"×{count:,}", "quiet"))
                for name, count in methods.get(each, {}).items()
            ]
            heading = ((shorten(info.name, text.MAX_NAME), "heading"),)
            sections = [
                section for section in (_objects(names), at_most(MAX_METHODS[detail], ran)) if section
            ]
            cards[each] = chart.add(Card(heading, "added" if info.origin == "user" else "module", sections))
    for cls, card in cards.items():
        chart.links += [Link(cards[base], card, "base") for base in trace.classes[cls].bases if base in cards]
    chart.sideways = chart.count_ends() > MAX_ACROSS

    legend = "Each class lists its instances in italics, then its methods that ran, and how often."
    chart.notes.append(legend if cards else "No module took part.")
    if left_out := [trace.classes[cls].name for cls in instances if cls not in cards]:
        chart.notes.append(
            f"Folded: {len(left_out):,} more of the classes ({text.name_range(left_out)}). "
            "See them with --module or --detail all."
        )
    chart.notes += text.gaps(trace)
    return chart


def _events(shown: Focused) -> list[Event]:
    focus, modules = shown.focus, None
    if shown.tops is not None or focus.depth is not None:
        trees = module_trees(shown.whole, shown.history, tops=shown.tops)
        nodes = [node for tree in trees for node in tree.walk()]
        modules = {node.module for node in nodes if focus.depth is None or node.depth <= focus.depth}
    return [
        event
        for event in shown.whole.events
        if event.module is not None
        and (modules is None or event.module in modules)
        and focus.phase in (None, shown.phases[event.step])
    ]


def _classes(trace: Trace, module: int) -> list[int]:
    info = trace.modules[module]
    return [info.cls] if info.first_cls is None else [info.cls, info.first_cls]


def _owner(trace: Trace, event: Event) -> int | None:
    """The class whose body defines the method that ran."""
    if event.module is None or event.kind in ("function", "kernel", "backward"):
        return None
    name = event.function.rpartition(".")[0].rpartition(".")[2]
    chains = (each for cls in _classes(trace, event.module) for each in (cls, *trace.classes[cls].mro))
    namesakes = [each for each in chains if trace.classes[each].name == name]
    # As in `class Linear(nn.Linear)`: then the file tells them apart.
    source = trace.files.get(event.file or "")
    at_home = [each for each in namesakes if source and trace.classes[each].origin == source.origin]
    return next(iter(at_home or namesakes), None)


def _objects(names: list[str]) -> list[Entry]:
    if not names:
        return []
    words = ", ".join(names)
    if len(words) > 28:
        words = shorten(names[0], 28) + (f" and {plural(len(names) - 1, 'other')}" if names[1:] else "")
    return [((words, "source"),)]
