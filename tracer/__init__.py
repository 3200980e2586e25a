"""See what nn.Module does, on minitorch or on PyTorch.

    with tracer.record() as recording:
        net = LeNet(2)
        net(x)
    recording.trace.show()

The names in `__all__` are the public API. Everything in the submodules may change.
"""

from tracer.errors import TracerError
from tracer.recording import Recording, record
from tracer.trace import Event, Trace
from tracer.tracefile import load

__all__ = ["Event", "Recording", "Trace", "TracerError", "load", "record"]
