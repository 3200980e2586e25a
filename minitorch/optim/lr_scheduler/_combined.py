"""Schedulers made of other schedulers."""

from collections.abc import Sequence
from typing import Any

from minitorch.optim.lr_scheduler._base import LRScheduler
from minitorch.optim.lr_scheduler._plateau import ReduceLROnPlateau
from minitorch.optim.optimizer import Optimizer


class _CombinedLR(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        if not schedulers:
            raise ValueError(f"{type(self).__name__} needs at least one scheduler")
        self.optimizer = optimizer or schedulers[0].optimizer
        for index, scheduler in enumerate(schedulers):
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError("ReduceLROnPlateau cannot be combined, since its step needs a metric")
            if scheduler.optimizer is not self.optimizer:
                raise ValueError(f"scheduler {index} belongs to another optimizer")
        self._schedulers = schedulers
        self._last_lr = self._rates()

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "_schedulers": [part.state_dict() for part in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({**state_dict, "_schedulers": self._schedulers})
        for part, saved in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            part.load_state_dict(saved)


class ChainedScheduler(_CombinedLR):
    """Steps all of its schedulers at each step, so that their factors multiply."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)

    def step(self) -> None:  # type: ignore[override]
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = self._rates()


class SequentialLR(_CombinedLR):
    """Runs one scheduler at a time, and hands over to the next at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} milestones, not {len(milestones)}"
            )
        self._milestones = milestones
        self.last_epoch = last_epoch + 1

        # Each scheduler took a step when it was made. Undo them all, and let only the first take it again.
        self._set_rates(group["initial_lr"] for group in optimizer.param_groups)
        for scheduler in schedulers:
            _rewind(scheduler)
        schedulers[0]._initial_step()
        self._last_lr = self._rates()

    def step(self) -> None:  # type: ignore[override]
        self.last_epoch += 1
        current = self._schedulers[sum(milestone <= self.last_epoch for milestone in self._milestones)]
        if self.last_epoch in self._milestones:
            current._update_lr(0)
        else:
            current.step()
        self._last_lr = self._rates()


def _rewind(scheduler: LRScheduler) -> None:
    if isinstance(scheduler, _CombinedLR):
        for part in scheduler._schedulers:
            _rewind(part)
    else:
        scheduler.last_epoch -= 1
