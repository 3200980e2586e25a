"""Follows the outermost calls of the recording's own thread, also in thinned rounds."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable
from functools import partial
from types import FrameType
from typing import TYPE_CHECKING, Any

from tracer.capture import names
from tracer.capture.backends import Backend
from tracer.capture.inspection import (
    WeakTable,
    class_attribute,
    class_name,
    dict_items,
    dict_size,
    first_to_run,
    instance_dict,
    is_subclass,
    modules_in,
    mro,
)
from tracer.capture.logger.functions.arguments import first_argument, positional_arguments, variables_at_entry
from tracer.capture.logger.functions.callee import Callee, Role
from tracer.capture.logger.loops.metrics import Metrics
from tracer.capture.logger.loops.returns import NO_ROLES, OF_ROUNDS
from tracer.capture.logger.loops.rounds import RoundPart
from tracer.capture.logger.recorder import Recorder
from tracer.capture.syntax import instruction_at

if TYPE_CHECKING:
    from tracer.capture.logger.keeping import Keeper
    from tracer.capture.logger.loops.nonfinite import NonFiniteWatch
    from tracer.capture.logger.training.watcher import TrainingWatcher

_MAX_SHOWN_DATASETS = 16
_MAX_INPUTS = 8
_NEAR = 6  # frames: a library may stand between the user's line and the call
_FORWARD_HOOKS = names.HOOK_DICTS["forward_pre"], names.HOOK_DICTS["forward"]
_IN_FETCH: frozenset[Role] = frozenset(("sample",))
_IN_STEP: frozenset[Role] = frozenset(("call", "loss", "scale", "backward"))


class LoopFollower:
    def __init__(self, recorder: Recorder, keeper: Keeper | None) -> None:
        self.metrics = Metrics(recorder)
        self.sample: FrameType | None = None  # the one in which a Dataset is at work
        self.had_gradients: bool | None = None  # in the latest call of a model
        self.watch: NonFiniteWatch | None = None
        self._recorder, self._keeper = recorder, keeper
        self._rounds, self._thinner, self._returns = recorder.rounds, recorder.thinner, recorder.returns
        self._rounds.on_round.append(self._note_round)
        self._serials: WeakTable[int] = WeakTable()  # of models, optimizers and datasets
        self._next_serial = itertools.count(1).__next__
        self._shown_datasets: set[int] = set()
        self._outermost = {role: getattr(self, f"_enter_{role}") for role in self._returns.roles}
        self._at_any_depth: dict[Role | None, Callable[[FrameType, Callee], None]] = {}
        self.training: TrainingWatcher | None = None
        if recorder.settings.follows_training and recorder.settings.values != "none":
            from tracer.capture.logger.training import watcher

            self.training = watcher.TrainingWatcher(recorder)
            self._at_any_depth = self.training.handlers

    def enter(self, frame: FrameType, callee: Callee) -> None:
        if (role := callee.role) in self._returns.roles:
            self._outermost[role](frame, callee)
        if role in self._at_any_depth:
            self._at_any_depth[role](frame, callee)
        if self._keeper is not None:
            self._keeper.enter(frame, callee)
        if (thinned := self._thinner.thinned) and callee.kind == "forward":
            snapshot = self._recorder.registries.met(first_argument(frame, callee))
            if snapshot is not None:
                thinned.modules.add(snapshot.number)

    def _note_round(self, part: RoundPart) -> None:
        self.metrics.note_round(part)
        if self.watch is not None and self.metrics.fatal_cause is not None:
            self.watch.stop()
        if self.training is not None:
            self.training.note_round(part)

    # ---- Models and losses

    def _enter_call(self, frame: FrameType, callee: Callee) -> None:
        variables = variables_at_entry(frame, callee)
        module, *given = positional_arguments(callee, variables)
        if (backend := self._recorder.registries.backend_of(module)) is None:
            return
        if _inherits(module, names.LOSS_BASE):
            self._enter_loss(frame, callee)
            return
        state, parameters = _state_of(module, backend)
        has_parameters = bool(parameters)
        is_transform_or_metric = not has_parameters and self._is_from_a_library(module)
        if is_transform_or_metric or _computes_a_weight(frame, backend):
            self._returns.follow(frame, None, NO_ROLES)
            return
        has_grad, is_training = backend.is_grad_enabled(), instance_dict(module).get("training") is True
        site, serial = self._site(frame), self._serial(module)
        # A module without parameters may be made anew in each round.
        model = serial if has_parameters else id(type(module))
        found = self._recorder.describer.find_tensors([given, variables.get(callee.star_kwargs or "")], 4)
        tensors = [each for each in found[:_MAX_INPUTS] if is_subclass(backend.tensor_class, type(each))]
        is_fed = any(backend.grad_fn(tensor) is not None for tensor in tensors)
        self._rounds.call(
            (site, model, has_grad, is_training), has_grad, is_training, is_fed, backend.next_node_number()
        )
        self.metrics.idle.note_model(serial, parameters)
        shapes = tuple([backend.form(tensor, 0).shape for tensor in tensors])
        self.had_gradients, self._returns.last_thinned = has_grad, None
        self._thinner.meet((site, has_grad, is_training), class_name(type(module)), (model, state), shapes)
        self._returns.follow(frame, self._extend if has_parameters else self._note_loss, NO_ROLES)
        if self.training is not None and has_parameters and not is_fed:
            self.training.enter_model(frame, module, serial, tensors, has_grad)
        if self._keeper is not None:
            self._keeper.enter_model(frame, module, has_parameters)

    def _enter_loss(self, frame: FrameType, callee: Callee) -> None:
        self._returns.follow(frame, self._note_loss, NO_ROLES)

    def _note_loss(self, result: object) -> None:
        if self._rounds.part.places and not self._rounds.part.has_backward:
            self.metrics.note_loss(self._rounds.part, result, self.watch)
            self._rounds.extend()

    def _extend(self, result: object) -> None:
        self._rounds.extend()

    # ---- Learning

    def _enter_backward(self, frame: FrameType, callee: Callee) -> None:
        site = self._site(frame)
        self._returns.last_thinned = None
        outputs = frame.f_locals[callee.positional[0]]
        self._rounds.backward(site, partial(self._recorder.graphs.oldest_node, outputs))
        self._thinner.meet(site, callee.function)
        self.metrics.note_loss(self._rounds.part, outputs, self.watch)
        self._returns.follow(frame, partial(self._end_backward, site), NO_ROLES)

    def _end_backward(self, site: Hashable, result: object) -> None:
        self._rounds.extend()
        self.metrics.look_at_parameters(self._rounds.part, site, is_kept=self._thinner.thinned is None)

    def _enter_scale(self, frame: FrameType, callee: Callee) -> None:
        """A GradScaler multiplies the loss, and later divides the gradients."""
        scaler = first_argument(frame, callee)
        self._returns.follow(frame, partial(self.metrics.note_scaling, scaler), NO_ROLES)

    def _enter_clear(self, frame: FrameType, callee: Callee) -> None:
        self._rounds.clear(site := self._site(frame))
        self._thinner.meet(site, callee.function)
        self._returns.follow(frame, None, NO_ROLES)

    def _enter_step(self, frame: FrameType, callee: Callee) -> None:
        """A step may be given a closure, which calls the model and goes backward."""
        if not self._recorder.holds_parameters(optimizer := first_argument(frame, callee)):
            return
        site, serial = self._site(frame), self._meet_optimizer(optimizer)
        self._rounds.begin_step(serial)
        self._thinner.meet(site, callee.function)
        self._returns.follow(frame, lambda _: self._rounds.end_step(site, serial), _IN_STEP)
        if self.training is not None:
            self.training.enter_step(frame, optimizer)

    def _meet_optimizer(self, optimizer: object) -> int:
        self._rounds.optimizers[serial := self._serial(optimizer)] = weakref.ref(optimizer)
        return serial

    # ---- Data

    def _enter_fetch(self, frame: FrameType, callee: Callee) -> None:
        self._rounds.fetch()
        self._thinner.meet(site := self._site(frame), "")
        self._returns.follow(frame, partial(self._end_fetch, site), _IN_FETCH)
        if self.training is not None:
            self.training.enter_fetch(frame, first_argument(frame, callee))

    def _end_fetch(self, site: Hashable, batch: object) -> None:
        if batch is None and self._thinner.thinned is not None:  # the pass is over
            self._thinner.thinned.batches -= 1
            if self.training is not None:
                self._thinner.meet_end_of_pass(site)

    def _enter_sample(self, frame: FrameType, callee: Callee) -> None:
        is_fetching, thinner = self._returns.roles == _IN_FETCH, self._thinner
        if is_fetching and self._recorder.is_thinning and thinner.thinned:  # a speed trick: the usual case
            thinner.thinned.samples += 1
            self._returns.follow(frame, None, NO_ROLES)
            return
        dataset = first_argument(frame, callee)
        if not (is_fetching or _inherits(dataset, names.DATASET_BASE)):
            return
        was_recording, serial = thinner.thinned is None, self._serial(dataset)
        shown = self._shown_datasets
        if was_recording and serial not in shown and len(shown) < _MAX_SHOWN_DATASETS:
            shown.add(serial)
        else:
            thinner.begin_range().samples += 1
        self.sample = frame
        self._returns.follow(frame, partial(self._end_sample, was_recording), NO_ROLES)

    def _end_sample(self, was_recording: bool, result: object) -> None:
        self.sample = None
        if was_recording:
            self._thinner.end_range(catch_up=False)

    # ---- Between loops

    def _enter_between_rounds(self, frame: FrameType, callee: Callee) -> None:
        arguments = positional_arguments(callee, variables_at_entry(frame, callee))
        subject = arguments[0] if arguments else None
        if is_optimizers := self._recorder.is_optimizer(subject):
            self._meet_optimizer(subject)
        if is_optimizers or callee.backend or self._recorder.registries.backend_of(subject):
            self._rounds.between_rounds(is_optimizers or callee.name in names.BETWEEN_LOOPS)
            self._thinner.meet_between_rounds((self._site(frame), callee), callee.function)
            if not callee.is_generator:
                self._returns.follow(frame, None, OF_ROUNDS)
        if self.training is not None and arguments:
            self.training.enter_between_rounds(frame, callee, arguments, is_optimizers)

    def _site(self, frame: FrameType) -> Hashable:
        site: list[object] = []
        while len(site) < 2 * _NEAR and frame.f_back is not None:
            frame = frame.f_back
            caller = self._recorder.callee_of(frame)
            site += caller, instruction_at(caller.code, frame.f_lasti)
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
        return self._recorder.origins.of(getattr(code, "co_filename", "")) == "library"


def _inherits(subject: object, base: str) -> bool:
    return base in map(class_name, mro(type(subject)))


def _computes_a_weight(frame: FrameType, backend: Backend) -> bool:
    """A parametrization is called whenever its tensor is read, and on trial when it is registered."""
    return frame.f_back is not None and frame.f_back.f_globals is backend.namespace(names.PARAMETRIZE)


def _state_of(model: object, backend: Backend) -> tuple[int, list[object]]:
    """A hash of its tree, modes, hooks and frozen parts; and its parameters."""
    facts: list[object] = []
    parameters: list[object] = []
    for _, module, attributes in modules_in(model):
        facts += id(type(module)), attributes.get("training") is True, len(parameters)
        facts += map(dict_size, map(attributes.get, _FORWARD_HOOKS))
        parameters += [each for _, each in dict_items(attributes.get("_parameters")) if each is not None]
    return hash((*facts, *map(backend.requires_grad, parameters))), parameters
