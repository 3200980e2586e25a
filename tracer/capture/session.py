"""What a recording needs of capture, imported in one go before the program starts."""

import re
from collections.abc import Sequence
from types import ModuleType

from tracer.capture.backends import Backend
from tracer.capture.build import build
from tracer.capture.logger import listeners
from tracer.capture.logger.recorder import Recorder, Settings
from tracer.errors import TracerError
from tracer.trace import Trace

__all__ = ["Settings", "conclude", "prepare"]


def prepare(packages: Sequence[ModuleType], settings: Settings) -> tuple[Recorder, listeners.Listener]:
    recorder = Recorder([_backend(package) for package in packages], settings)
    listener = listeners.choose_listener(recorder)
    if (settings.finds_non_finite or settings.watched_ops) and settings.values != "none":
        from tracer.capture.logger.loops.nonfinite import NonFiniteWatch

        recorder.watch = NonFiniteWatch(recorder.stacks[0])
    return recorder, listener


def conclude(recorder: Recorder, listener: listeners.Listener, error: BaseException | None) -> Trace:
    """Once the listener has stopped. `error` is the program's failure."""
    rebuilt_after = None
    if not recorder.was_cut:
        if error is not None:
            from tracer.capture.logger.listeners.replay import replay_failure

            recorder.stacks[0].note_failure(error)
            rebuilt_after = replay_failure(listener.thread, error)
        recorder.registries.compare_all()
    recorder.loops.rounds.close()
    recorder.loops.thinner.end_range(catch_up=False)
    return build(recorder, error, rebuilt_after)


def _backend(package: ModuleType) -> Backend:
    if package.__name__ == "torch":
        return _pytorch(package)
    from tracer.capture.backends.minitorch import Minitorch

    return Minitorch(package)


def _pytorch(package: ModuleType) -> Backend:
    from tracer.capture.backends.pytorch import PyTorch
    from tracer.capture.backends.pytorch_2_1 import PyTorch21

    version, instead = package.__version__, "or use --backend minitorch (in Python: record('minitorch'))"
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if release < (2, 1):
        raise TracerError(f"PyTorch {version} is too old to record. Install 2.1 or later, {instead}.")
    try:
        return PyTorch21(package) if release == (2, 1) else PyTorch(package)
    except (AttributeError, KeyError) as error:
        raise TracerError(
            f"PyTorch {version} lacks what the recorder needs: {error}. Update the tracer, {instead}."
        ) from None
