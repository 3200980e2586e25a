"""What the rules could look at in a trace, and what they could not. An all-clear is worth no more."""

from tracer.analysis.origins import is_own_module
from tracer.trace import Trace


def coverage(trace: Trace) -> tuple[list[str], list[str]]:
    """What was checked; and what was not, each with its reason."""
    kinds = {event.kind for event in trace.events}
    no_call = None if "forward" in kinds else "no module was called"
    no_pass = None if "backward" in kinds else "there was no backward pass"
    no_flow = "this older trace has no data flow" if trace.values is None else None
    no_numbers = no_flow or ("no numbers were recorded" if trace.values == "none" else None)
    is_own = any(is_own_module(trace, module) for module in range(len(trace.modules)))
    own_way = "the program has a Module class of its own" if is_own else None
    obstacles = {
        "registration": own_way if trace.modules else "no module was built",
        "modes": no_call,
        "the loop's order": no_pass or no_numbers,
        "the gradient's path": no_pass or no_flow,
        "the loss's input": no_pass or no_flow,
        "the batch axis": no_pass or no_flow,
        "dead and non-finite numbers": no_pass or no_numbers,
    }
    reasons: dict[str, list[str]] = {}
    for topic, obstacle in obstacles.items():
        reasons.setdefault(obstacle or "", []).append(topic)
    checked = reasons.pop("", [])
    unchecked = [f"{', '.join(topics)} ({reason})" for reason, topics in reasons.items()]
    return checked, [*unchecked, "code that did not run, and whether the data and the model suit the task"]
