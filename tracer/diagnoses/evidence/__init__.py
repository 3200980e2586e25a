"""What every rule is given: one trace, with indexes of it and the means to locate and word a finding."""

from functools import cached_property
from typing import TYPE_CHECKING

from tracer.analysis.axes import Axes
from tracer.analysis.dataflow.lineage import Lineage
from tracer.analysis.labels.names import Labels
from tracer.analysis.origins import Place
from tracer.analysis.state.registries import RegistryHistory
from tracer.diagnoses.evidence.events import EventIndex
from tracer.diagnoses.evidence.modules import ModuleIndex
from tracer.diagnoses.evidence.places import Places
from tracer.diagnoses.evidence.text import Text
from tracer.diagnoses.evidence.training import TrainingIndex
from tracer.diagnoses.finding import Mistake, Severity
from tracer.trace import Trace
from tracer.trace.events import Event
from tracer.trace.values import Summary, tensors_in

if TYPE_CHECKING:
    from tracer.analysis.numbers.health import Health
    from tracer.diagnoses.evidence.run import RunIndex
    from tracer.diagnoses.evidence.source import Source


class Evidence:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.history, self.labels = trace, RegistryHistory(trace), Labels(trace)
        self.lineage, self.events = Lineage(trace), EventIndex(trace)
        self.axes = Axes(trace)
        self.modules = ModuleIndex(trace, self.history, self.labels, self.events)
        self.training = TrainingIndex(trace, self.events, self.lineage)
        self.places = Places(trace, self.events, self.modules, self.training)
        self.text = Text(trace, self.labels, self.modules, self.places)
        # Under --batches, what a loop does only every so many batches may never have come.
        self.ran_in_full = trace.complete and trace.failure is None and trace.batches_per_pass is None

    @cached_property
    def health(self) -> "Health":
        from tracer.analysis.numbers.health import Health

        return Health(self.trace, self.history, self.labels)

    @cached_property
    def source(self) -> "Source":
        from tracer.diagnoses.evidence.source import Source

        return Source(self.trace, self.labels)

    @cached_property
    def run(self) -> "RunIndex":
        from tracer.diagnoses.evidence.run import RunIndex

        return RunIndex(self.trace, self.events, self.training, self.lineage, self.source)

    def result_summary(self, op: Event) -> Summary | None:
        """Of the first tensor that an op returned."""
        return next(map(self.trace.summary, tensors_in(op.result)), None)

    def mistake(
        self,
        severity: Severity,
        event: Event,
        message: str,
        why: str,
        fix: str,
        place: Place | None = None,
    ) -> Mistake:
        file, line = place or self.places.of(event)
        return Mistake(severity, event.step, file, line, message, why, fix)
