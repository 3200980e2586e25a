"""Follows the outermost calls of the recording's own thread, also in thinned rounds."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable
from functools import partial
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from tracer.capture import names
from tracer.capture.backends import Backend
from tracer.capture.inspection import (
    WeakTable,
    class_attribute,
    class_name,
    dict_items,
    first_to_run,
    instance_dict,
    is_subclass,
    mro,
)
from tracer.capture.logger.functions.arguments import positional_arguments, variables_at_entry
from tracer.capture.logger.functions.callee import Callee, Role
from tracer.capture.logger.loops.metrics import Metrics
from tracer.capture.logger.loops.rounds import RoundCounter
from tracer.capture.logger.loops.thinning import ThinnedRange, Thinner

if TYPE_CHECKING:
    from tracer.capture.logger.recorder import Recorder

AtReturn = Callable[[Any], object]

_MAX_SHOWN_DATASETS = 16
_MAX_INPUTS = 8
_NEAR = 6  # frames: a library may stand between the user's line and the call
_OF_ROUNDS: frozenset[Role] = frozenset(
    ("call", "loss", "scale", "backward", "clear", "step", "fetch", "sample")
)
_IN_FETCH: frozenset[Role] = frozenset(("sample",))
_NONE: frozenset[Role] = frozenset()


class LoopFollower:
    def __init__(self, recorder: Recorder) -> None:
        self.frame: FrameType | None = None  # the innermost one whose return we wait for
        self.metrics = Metrics(recorder)
        self.rounds = RoundCounter(
            recorder.calls, self._live_optimizers, self.metrics.note_round, recorder.settings.on_boundary
        )
        self.thinner = Thinner(recorder, self.rounds)
        self.sample: FrameType | None = None  # the one in which a Dataset is at work
        self.had_gradients: bool | None = None  # in the latest call of a model
        self.last_thinned: tuple[int, CodeType] | None = None  # the id and the code of such a call's frame
        self._recorder = recorder
        self._roles: frozenset[Role] = _OF_ROUNDS | {"between_rounds"}
        self._followed: list[tuple[FrameType, frozenset[Role], AtReturn | None]] = []
        self._serials: WeakTable[int] = WeakTable()  # of models, optimizers and datasets
        self._next_serial = itertools.count(1).__next__
        self._optimizers: dict[int, weakref.ref[Any]] = {}
        self._shown_datasets: set[int] = set()

    def enter(self, frame: FrameType, callee: Callee) -> None:
        if callee.role in self._roles:
            getattr(self, f"_enter_{callee.role}")(frame, callee)
        if callee.kind == "forward" and (thinned := self.thinner.thinned):
            self._note_module(thinned, _subject(frame, callee))

    def follow(
        self, frame: FrameType, at_return: AtReturn | None, roles: frozenset[Role] | None = None
    ) -> None:
        """Until `frame` returns, only the roles in `roles` count."""
        self._followed.append((frame, self._roles, at_return))
        self.frame, self._roles = frame, self._roles if roles is None else self._roles & roles

    def leave(self, result: object) -> None:
        """`self.frame` has returned, or raised."""
        frame = self.frame
        if frame is not None and self._recorder.is_thinning:
            self.last_thinned = id(frame), frame.f_code
        while frame is not None and self.frame is frame:
            _, self._roles, at_return = self._followed.pop()
            self.frame = self._followed[-1][0] if self._followed else None
            if at_return is not None:
                at_return(result)

    def refers_to(self, step: int) -> bool:
        """Whether a round or a thinned range began or ended since the latest step, which must then stay."""
        ranges, part = self.thinner.ranges, self.rounds.part
        return step <= max(part.after or 0, part.until, ranges[-1].until if ranges else 0)

    def stop(self) -> None:
        self.frame, self.sample, self._roles = None, None, _NONE
        self._followed.clear()

    # ---- Models and losses

    def _enter_call(self, frame: FrameType, callee: Callee) -> None:
        variables = variables_at_entry(frame, callee)
        module, *given = positional_arguments(callee, variables)
        if (backend := self._recorder.registries.backend_of(module)) is None:
            return
        if any(class_name(cls) == names.LOSS_BASE for cls in mro(type(module))):
            self._enter_loss(frame, callee)
            return
        state, parameters = _state_of(module, backend)
        has_parameters = bool(parameters)
        is_transform_or_metric = not has_parameters and self._is_from_a_library(module)
        if is_transform_or_metric or _computes_a_weight(frame, backend):
            self.follow(frame, None, _NONE)
            return
        has_grad, is_training = backend.is_grad_enabled(), instance_dict(module).get("training") is True
        site, serial = self._site(frame), self._serial(module)
        # A module without parameters may be made anew in each round.
        model = serial if has_parameters else id(type(module))
        found = self._recorder.describer.find_tensors([given, variables.get(callee.star_kwargs or "")], 4)
        tensors = [each for each in found[:_MAX_INPUTS] if is_subclass(backend.tensor_class, type(each))]
        is_fed = any(backend.grad_fn(tensor) is not None for tensor in tensors)
        self.rounds.call(
            (site, model, has_grad, is_training), has_grad, is_training, is_fed, backend.next_node_number()
        )
        self.metrics.note_model(serial, parameters)
        shapes = tuple([backend.form(tensor, 0).shape for tensor in tensors])
        self.had_gradients, self.last_thinned = has_grad, None
        self.thinner.meet((site, has_grad, is_training), class_name(type(module)), (model, state), shapes)
        self.follow(frame, self._extend if has_parameters else self._note_loss, _NONE)

    def _note_module(self, thinned: ThinnedRange, module: object) -> None:
        if (snapshot := self._recorder.registries.met(module)) is not None:
            thinned.modules.add(snapshot.number)

    def _enter_loss(self, frame: FrameType, callee: Callee) -> None:
        self.follow(frame, self._note_loss, _NONE)

    def _note_loss(self, result: object) -> None:
        if self.rounds.part.places and not self.rounds.part.has_backward:
            self.metrics.note_loss(self.rounds.part, result)
            self.rounds.extend()

    def _extend(self, result: object) -> None:
        self.rounds.extend()

    # ---- Learning

    def _enter_backward(self, frame: FrameType, callee: Callee) -> None:
        site = self._site(frame)
        self.last_thinned = None
        outputs = frame.f_locals[callee.positional[0]]
        self.rounds.backward(site, partial(self._recorder.graphs.oldest_node, outputs))
        self.thinner.meet(site, callee.function)
        self.metrics.note_loss(self.rounds.part, outputs)
        self.follow(frame, partial(self._end_backward, site), _NONE)

    def _end_backward(self, site: Hashable, result: object) -> None:
        self.rounds.extend()
        self.metrics.look_at_parameters(self.rounds.part, site, is_kept=self.thinner.thinned is None)

    def _enter_scale(self, frame: FrameType, callee: Callee) -> None:
        """A GradScaler multiplies the loss, and later divides the gradients."""
        self.follow(frame, partial(self.metrics.note_scaling, _subject(frame, callee)), _NONE)

    def _enter_clear(self, frame: FrameType, callee: Callee) -> None:
        self.rounds.clear(site := self._site(frame))
        self.thinner.meet(site, callee.function)
        self.follow(frame, None, _NONE)

    def _enter_step(self, frame: FrameType, callee: Callee) -> None:
        """A step may be given a closure, which calls the model and goes backward."""
        subject = _subject(frame, callee)
        if (
            self._recorder.holds_parameters(subject)
            and (optimizer := self._meet_optimizer(subject)) is not None
        ):
            site = self._site(frame)
            self.rounds.begin_step(optimizer)
            self.thinner.meet(site, callee.function)
            end = partial(self._end_step, site, optimizer)
            self.follow(frame, end, frozenset(("call", "loss", "scale", "backward")))

    def _end_step(self, site: Hashable, optimizer: int, result: object) -> None:
        self.rounds.end_step(site, optimizer)

    def _meet_optimizer(self, candidate: Any) -> int | None:
        if not self._recorder.is_optimizer(candidate):
            return None
        self._optimizers[serial := self._serial(candidate)] = weakref.ref(candidate)
        return serial

    def _live_optimizers(self) -> set[int]:
        self._optimizers = {n: each for n, each in self._optimizers.items() if each() is not None}
        return set(self._optimizers)

    # ---- Data

    def _enter_fetch(self, frame: FrameType, callee: Callee) -> None:
        self.rounds.fetch()
        self.thinner.meet(self._site(frame), "")
        self.follow(frame, self._end_fetch, _IN_FETCH)

    def _end_fetch(self, batch: object) -> None:
        if batch is None and self.thinner.thinned is not None:  # the pass is over
            self.thinner.thinned.batches -= 1

    def _enter_sample(self, frame: FrameType, callee: Callee) -> None:
        is_fetching, thinner = self._roles == _IN_FETCH, self.thinner
        if (
            is_fetching and self._recorder.is_thinning and thinner.thinned
        ):  # a speed trick: this is the usual case
            thinner.thinned.samples += 1
            self.follow(frame, None, _NONE)
            return
        dataset = _subject(frame, callee)
        if not any(class_name(cls) == names.DATASET_BASE for cls in mro(type(dataset))) and not is_fetching:
            return
        was_recording, serial = thinner.thinned is None, self._serial(dataset)
        if (
            was_recording
            and serial not in self._shown_datasets
            and len(self._shown_datasets) < _MAX_SHOWN_DATASETS
        ):
            self._shown_datasets.add(serial)
        else:
            thinner.begin_range().samples += 1
        self.sample = frame
        self.follow(frame, partial(self._end_sample, was_recording), _NONE)

    def _end_sample(self, was_recording: bool, result: object) -> None:
        self.sample = None
        if was_recording:
            self.thinner.end_range(catch_up=False)

    # ---- Between loops

    def _enter_between_rounds(self, frame: FrameType, callee: Callee) -> None:
        subject = _subject(frame, callee)
        is_optimizers = self._meet_optimizer(subject) is not None
        if is_optimizers or callee.backend or self._recorder.registries.backend_of(subject):
            self.rounds.between_rounds(is_optimizers or callee.name in names.BETWEEN_LOOPS)
            self.thinner.meet_between_rounds((self._site(frame), callee), callee.function)
            if not callee.is_generator:
                self.follow(frame, None, _OF_ROUNDS)

    def _site(self, frame: FrameType) -> Hashable:
        site: list[object] = []
        while len(site) < 2 * _NEAR and frame.f_back is not None:
            frame = frame.f_back
            caller = self._recorder.callee_of(frame)
            site += caller, frame.f_lasti
            if caller.origin == "user":
                break
        return tuple(site)

    def _serial(self, subject: object) -> int:
        if (serial := self._serials.get(subject)) is None:
            try:
                self._serials.put(subject, serial := self._next_serial())
            except TypeError:  # its class has __slots__
                return -id(type(subject))
        return serial

    def _is_from_a_library(self, module: object) -> bool:
        code: Any = first_to_run(class_attribute(type(module), "forward"))[0]
        return self._recorder.classifier.origins.of(getattr(code, "co_filename", "")) == "library"


def _subject(frame: FrameType, callee: Callee) -> object:
    return next(iter(positional_arguments(callee, variables_at_entry(frame, callee))), None)


def _computes_a_weight(frame: FrameType, backend: Backend) -> bool:
    """A parametrization is called whenever its tensor is read, and on trial when it is registered."""
    return frame.f_back is not None and frame.f_back.f_globals is backend.namespace(names.PARAMETRIZE)


def _state_of(model: object, backend: Backend) -> tuple[int, list[object]]:
    """A hash of its tree, modes, hooks and frozen parts; and its parameters."""
    facts: list[object] = []
    modules, seen, all_parameters = [model], {id(model)}, list[object]()
    for module in modules:
        attributes = instance_dict(module)
        parameters = [each for _, each in dict_items(attributes.get("_parameters")) if each is not None]
        hooks = [
            len(dict_items(attributes.get(names.HOOK_DICTS[kind]))) for kind in ("forward_pre", "forward")
        ]
        facts += id(type(module)), attributes.get("training") is True, *hooks
        facts += map(backend.requires_grad, parameters)
        all_parameters += parameters
        for _, child in dict_items(attributes.get("_modules")):
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                modules.append(child)
    return hash(tuple(facts)), all_parameters
