"""See what nn.Module does, on minitorch or on PyTorch.

    with tracer.record() as recording:
        net = LeNet(2)
        net(x)
    recording.trace.show()

The names in `__all__` are the public API. Everything in the submodules may change.
"""

import os
from typing import TYPE_CHECKING

from tracer.capture.own_modules import as_module
from tracer.errors import TracerError
from tracer.running.recording import Recording, record
from tracer.trace import Trace
from tracer.trace.events import Event, Load, SavedEntry
from tracer.trace.values import Argument, GroupValue, ModuleValue, PlainValue, Summary, TensorValue

if TYPE_CHECKING:
    from tracer.ui.notebook import Shell

__all__ = [
    "Argument", "Event", "GroupValue", "Load", "ModuleValue", "PlainValue", "Recording", "SavedEntry",
    "Summary", "TensorValue", "Trace", "TracerError", "as_module", "load", "record",
]  # fmt: skip


def load(path: str | os.PathLike[str]) -> Trace:
    """Read a saved trace. Raises TracerError, naming the cause, for anything else."""
    from tracer.trace import file  # with json, which showing a run does without

    return file.load(path)


def load_ipython_extension(shell: "Shell") -> None:
    """IPython calls this for `%load_ext tracer`, which adds `%%trace` and the other cell magics."""
    from tracer.ui.notebook import register

    register(shell)
