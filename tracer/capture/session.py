"""What a recording needs of capture, imported in one go before the program starts."""

from collections.abc import Sequence
from types import ModuleType

from tracer.capture import listeners
from tracer.capture.assemble import assemble
from tracer.capture.backends import Backend
from tracer.capture.recorder import Recorder
from tracer.trace.tables import Values

__all__ = ["assemble", "prepare"]


def prepare(
    packages: Sequence[ModuleType], max_events: int, values: Values
) -> tuple[Recorder, listeners.Listener]:
    recorder = Recorder([_backend(package) for package in packages], max_events, values)
    return recorder, listeners.choose_listener(recorder)


def _backend(package: ModuleType) -> Backend:
    if package.__name__ == "torch":
        from tracer.capture.backends.pytorch import PyTorch

        return PyTorch(package)
    from tracer.capture.backends.minitorch import Minitorch

    return Minitorch(package)
