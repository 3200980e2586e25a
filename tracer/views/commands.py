"""The commands that a view suggests. They run the traced program the same way again."""

from tracer.trace import Trace


def command_for(trace: Trace, command: str = "", option: str = "") -> str:
    """`option`, such as `--backend torch`, takes the place of the run's own choice."""
    kept = [flag for flag in trace.flags if flag.partition(" ")[0] != option.partition(" ")[0]]
    return " ".join(filter(None, ("python -m tracer", command, trace.target or "TRACE.json", option, *kept)))
