"""Which stretches of a run only repeat what is recorded already.

They are marked from the start. While the run is short they are recorded all the same; once it is long they
are skimmed, and those that were recorded are dropped at the end.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import TYPE_CHECKING

from tracer.capture.loops.rounds import RoundCounter, Turn
from tracer.trace.tables import Repeat, Thinned

if TYPE_CHECKING:
    from tracer.capture.recorder import Recorder

KEPT_ROUNDS = 3  # of each kind
_MAX_SHAPES = 8  # for one model in one state: sentences come in every length
_MAX_MODELS = 32  # or states of one, for one line
_MAX_INTERLUDES = 50  # for one line between loops, such as each epoch's `eval()`
_MAX_LAP = 20_000  # events, if a loop keeps turning and no round ends


class Stretch:
    def __init__(self, after: int) -> None:
        self.after = self.until = after
        self.turns: list[Turn] = []  # the first and the last
        self.batches = self.samples = 0
        self.repeats: dict[tuple[str, int | None], int] = {}  # the latest last
        self.modules: set[int] = set()

    def frozen(self, last_step: int) -> Thinned:
        first, last = (self.turns[0].number, self.turns[-1].number) if self.turns else (None, None)
        repeats = tuple(
            [
                Repeat(function, times, like if (like or 0) <= last_step else None)
                for (function, like), times in self.repeats.items()
            ]
        )
        return Thinned(
            self.after, first, last, self.batches, self.samples, repeats, tuple(sorted(self.modules))
        )


class Thinner:
    def __init__(self, recorder: Recorder, rounds: RoundCounter) -> None:
        self.stretches: list[Stretch] = []
        self.stretch: Stretch | None = None  # the one that we are in
        self.is_on = False
        self._recorder, self._calls, self._rounds = recorder, recorder.calls, rounds
        self._spared = 0  # the events in the stretches that are over
        self._met: dict[Hashable, tuple[int, int]] = {}  # a kind's count of laps, and the latest of them
        self._variants: Counter[Hashable] = Counter()
        self._twins: dict[Hashable, int] = {}  # the latest step of each sort that will stay
        self._interludes: dict[Hashable, tuple[int, int, int]] = {}
        # A lap is a round as far as can be told when it begins.
        self._lap = self._lap_start = self._rounds_before_lap = 0
        self._lap_places: set[Hashable] = set()
        self._keeps_lap = self._wants_next_lap = self._is_overlong = False

    @property
    def kept_events(self) -> int:
        return (self.stretch.after if self.stretch else len(self._calls)) - self._spared

    def switch_on(self) -> None:
        self.is_on = True
        self._recorder.set_skimming(self.stretch is not None)

    def meet(self, place: Hashable, function: str, model: Hashable = None, shapes: Hashable = None) -> None:
        """A call that is part of a round is about to begin. Without a `function`, it fetches a batch."""
        self._follow_laps(place, is_idle=not function and not self._rounds.turn.places)
        is_tight = self.kept_events > self._recorder.max_events // 2
        family, wanted = (place, model), 1 if is_tight else KEPT_ROUNDS
        if self._admit(family, place, _MAX_MODELS) and self._admit(
            (family, shapes), family, 1 if is_tight else _MAX_SHAPES
        ):
            count, lap = self._met[family, shapes]
            count += lap != self._lap
            self._met[family, shapes] = count, self._lap
            self._keeps_lap |= count <= wanted or self._is_sampled(count)
            self._wants_next_lap |= count < wanted or self._is_sampled(count + 1)
        if self._keeps_lap:
            self.wake()
            self._twins[family] = self._twins[place] = len(self._calls) + 1
            return
        stretch = self.sleep()
        if function:
            stretch.turns[1:] = [self._rounds.turn] * (1 if stretch.turns else 2)
            self._count(stretch, function, self._twins.get(family) or self._twins.get(place))
        else:
            stretch.batches += 1

    def meet_interlude(self, place: Hashable, function: str) -> None:
        """It is recorded, unless it comes with every round or has interrupted many loops."""
        now = self._rounds.finished
        before, streak, wakings = self._interludes.get(place, (now, 0, 0))
        streak = streak + 1 if now - before <= 2 else 1
        is_routine = streak > KEPT_ROUNDS or wakings >= _MAX_INTERLUDES
        self._interludes[place] = now, streak, wakings + (self.stretch is not None)
        if self.stretch is not None and is_routine:
            self._count(self.stretch, function, self._twins.get(place))
        else:
            self.wake()
            self._twins[place] = len(self._calls) + 1

    def sleep(self) -> Stretch:
        if self.stretch is None:
            if not self.stretches or self.stretches[-1].until < len(self._calls):
                self.stretches.append(Stretch(len(self._calls)))
            self.stretch = self.stretches[-1]
            self._spared -= self.stretch.until - self.stretch.after
            self._recorder.set_skimming(self.is_on)
        return self.stretch

    def wake(self, catch_up: bool = True) -> None:
        if (stretch := self.stretch) is not None:
            stretch.until, self.stretch = len(self._calls), None
            self._spared += stretch.until - stretch.after
            if self.is_on and catch_up:
                self._recorder.catch_up()
            self._recorder.set_skimming(False)

    def frozen(self) -> tuple[Thinned, ...]:
        """Without those that began at the cap: from there on, all is missing."""
        last = len(self._calls) - self._recorder.was_cut
        return tuple([each.frozen(last) for each in self.stretches if self.is_on and each.after <= last])

    def _follow_laps(self, place: Hashable, is_idle: bool) -> None:
        has_turned = place in self._lap_places
        if self._rounds_before_lap != self._rounds.finished:
            self._rounds_before_lap, self._is_overlong = self._rounds.finished, False
            self._begin_lap()
        elif has_turned:
            budget = min(_MAX_LAP, self._recorder.max_events // 10)
            self._is_overlong |= len(self._calls) - self._lap_start > budget
            if self._is_overlong or is_idle:
                self._begin_lap()
        self._lap_places.add(place)

    def _begin_lap(self) -> None:
        """A round's kind shows only at its model's call. To have its start, expect the last one's kind."""
        self._lap, self._lap_start, self._lap_places = self._lap + 1, len(self._calls), set()
        self._keeps_lap, self._wants_next_lap = self._wants_next_lap, False

    def _is_sampled(self, count: int) -> bool:
        """Laps 4, 6, 8, 12, 16, ...: so one in the last third of any run, for `values` and `check`."""
        has_room = self.kept_events < self._recorder.max_events // 2
        settings = self._recorder.settings
        return (
            (settings.follows_numbers or settings.finds_non_finite)
            and has_room
            and count // (count & -count) <= 3
        )

    def _admit(self, kind: Hashable, family: Hashable, most: int) -> bool:
        if kind not in self._met and self._variants[family] < most:
            self._variants[family] += 1
            self._met[kind] = 0, -1
        return kind in self._met

    @staticmethod
    def _count(stretch: Stretch, function: str, like: int | None) -> None:
        stretch.repeats[function, like] = stretch.repeats.pop((function, like), 0) + 1
