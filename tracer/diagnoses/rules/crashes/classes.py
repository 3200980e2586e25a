"""The class itself: an `__init__` or a `forward` that Python cannot find, or that gives nothing back."""

from collections.abc import Iterator

from tracer.analysis.events import failing_calls
from tracer.diagnoses.evidence import Evidence
from tracer.diagnoses.failures import says
from tracer.diagnoses.finding import Mistake
from tracer.diagnoses.registry import rule
from tracer.trace.tables import MisspelledMethod
from tracer.trace.values import NONE

_FOUND_BY_NAME = (
    "Python calls __init__, and Module calls forward, by exactly those names, among the class's own methods."
)


@rule("misplaced-method", lesson=12)
def misplaced_method(evidence: Evidence) -> Iterator[Mistake]:
    trace, failure = evidence.trace, evidence.trace.failure
    if failure is None or not trace.events:
        return
    calls = failing_calls(trace)
    last, place = calls[-1] if calls else trace.events[-1], (failure.file, failure.line)
    for module, info in enumerate(trace.modules):
        for found in (each for cls in trace.classes[info.cls].mro for each in trace.classes[cls].lookalikes):
            was_needed = failure.type == "NotImplementedError" and last.module == module
            is_empty = not evidence.history.children(module) and not evidence.modules.tensors_below(
                module, "_parameters"
            )
            was_run = any(event.module == module for event in evidence.events.methods(found.name))
            if was_needed if found.wanted == "forward" else is_empty and not was_run:
                words, fix = _told(found, evidence.labels.class_of(module))
                mistake = evidence.mistake("error", last, words, _FOUND_BY_NAME, fix, place)
                yield mistake.caused_at((found.file, found.line))
    forwards = [
        e for e in evidence.events.of_kind("forward") if e.result == NONE and evidence.places.is_users(e.file)
    ]
    if forwards and says(evidence, r"None"):
        yield evidence.mistake(
            "error",
            forwards[-1],
            f"{forwards[-1].function} returned None, and the program then failed on a None.",
            "A function that ends without `return` gives None, and calling a module gives what its "
            "forward gives.",
            "End it with `return` and the result.",
            place,
        ).caused_at((forwards[-1].file, forwards[-1].return_line))


def _told(found: MisspelledMethod, cls: str) -> tuple[str, str]:
    missing = f"{cls} has no {found.wanted} of its own"
    if found.where == "nested":
        return (
            f"{missing}: that function is indented into another method.",
            "Indent it like the class's other methods.",
        )
    if found.where == "outside":
        return f"{missing}: that function stands outside the class.", "Indent it into the class."
    underscores = ", with two underscores on each side" * (found.wanted == "__init__")
    return (
        f"{missing}, only a method {found.name}, which nothing calls.",
        f"Spell it {found.wanted}{underscores}.",
    )
