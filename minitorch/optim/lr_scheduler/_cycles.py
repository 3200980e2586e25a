"""Schedules that follow a cosine down, or up and then down."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from minitorch.optim.lr_scheduler._base import LRScheduler, _checked, _per_group
from minitorch.optim.optimizer import Group, Optimizer


def _along_cosine(start: float, end: float, progress: float) -> float:
    """The value on half a cosine wave that is `start` at progress 0 and `end` at progress 1."""
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _along_line(start: float, end: float, progress: float) -> float:
    return start + (end - start) * progress


class CosineAnnealingLR(LRScheduler):
    """Falls to `eta_min` in `T_max` epochs. After that the wave goes on, so the rate rises again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self._is_initial:
            return self._rates()
        if self._step_count == 1 and self.last_epoch > 0:
            return self._get_closed_form_lr()
        height = _along_cosine(1, 0, self.last_epoch / self.T_max)
        previous_epoch = self.last_epoch - 1
        if previous_epoch % (2 * self.T_max) == self.T_max:
            # At the bottom of the wave there is nothing left to scale.
            pairs = zip(self._rates(), self.base_lrs, strict=True)
            return [rate + (base - self.eta_min) * height for rate, base in pairs]
        ratio = height / _along_cosine(1, 0, previous_epoch / self.T_max)
        return [self.eta_min + (rate - self.eta_min) * ratio for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[float]:
        return [_along_cosine(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls to `eta_min` in `T_0` epochs and starts again, each round `T_mult` times as long as the last."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if not all(isinstance(value, int) and value >= 1 for value in (T_0, T_mult)):
            raise ValueError(f"T_0 and T_mult must be whole numbers from 1 up, not {T_0} and {T_mult}")
        self.T_0 = T_0
        self.T_i = T_0  # the length of this round
        self.T_mult = T_mult
        self.eta_min = eta_min
        self.T_cur: float = last_epoch  # how far into this round we are
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [_along_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Go on to the next epoch, or jump to `epoch`, which may have a fraction."""
        if epoch is None:
            self.last_epoch += 1
            self.T_cur += 1
            if self.T_cur >= self.T_i:
                self.T_cur %= self.T_i
                self.T_i *= self.T_mult
        elif epoch < 0:
            raise ValueError(f"epoch must be zero or more, not {epoch}")
        else:
            self.last_epoch, self.T_cur, self.T_i = math.floor(epoch), epoch, self.T_0
            while self.T_cur >= self.T_i:
                self.T_cur -= self.T_i
                self.T_i *= self.T_mult
        self._set_rates(self.get_lr())


class OneCycleLR(LRScheduler):
    """Climbs to `max_lr` and falls far below its start; momentum does the opposite. Step it per batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        defaults = _checked(optimizer).defaults
        if total_steps is None and epochs is not None and steps_per_epoch is not None:
            total_steps = epochs * steps_per_epoch
        if not isinstance(total_steps, int) or total_steps <= 0:
            raise ValueError("give total_steps, or both epochs and steps_per_epoch, as whole numbers above 0")
        if not (isinstance(pct_start, float) and 0 <= pct_start <= 1):
            raise ValueError(f"pct_start must be a float between 0.0 and 1.0, not {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', not {anneal_strategy!r}")
        if cycle_momentum and "momentum" not in defaults and "betas" not in defaults:
            raise ValueError(
                f"{type(optimizer).__name__} has no momentum to cycle: pass cycle_momentum=False"
            )

        self.total_steps = total_steps
        self._schedule_phases = _phases(total_steps, pct_start, three_phase)
        self._anneal_func_type = anneal_strategy
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = "betas" in defaults

        if last_epoch == -1:
            peaks: list[float] = _per_group("max_lr", max_lr, optimizer)
            highs: list[float] = _per_group("max_momentum", max_momentum, optimizer)
            lows: list[float] = _per_group("base_momentum", base_momentum, optimizer)
            for group, peak, high, low in zip(optimizer.param_groups, peaks, highs, lows, strict=True):
                start = peak / div_factor
                group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
                if cycle_momentum:
                    group.update(max_momentum=high, base_momentum=low)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"this is step {self.last_epoch} of a cycle that was planned for {self.total_steps}"
            )
        groups = self.optimizer.param_groups
        for group in groups if self.cycle_momentum else []:
            momentum = self._current("momentum", group)
            if self.use_beta1:
                group["betas"] = (momentum, *group["betas"][1:])
            else:
                group["momentum"] = momentum
        return [self._current("lr", group) for group in groups]

    def _current(self, quantity: str, group: Group) -> float:
        """The group's "lr" or "momentum" at this step."""
        phase, *later = self._schedule_phases
        first_step = 0.0
        while later and self.last_epoch > phase["end_step"]:
            first_step, phase = phase["end_step"], later.pop(0)
        progress = (self.last_epoch - first_step) / (phase["end_step"] - first_step)
        along = _along_cosine if self._anneal_func_type == "cos" else _along_line
        return along(group[phase[f"start_{quantity}"]], group[phase[f"end_{quantity}"]], progress)


def _phases(total_steps: int, pct_start: float, three_phase: bool) -> list[dict[str, Any]]:
    """Where each phase ends, and the keys of the group entries that it moves between."""
    climb = pct_start * total_steps - 1
    corners = [(0.0, "initial_lr", "max_momentum"), (climb, "max_lr", "base_momentum")]
    if three_phase:
        corners.append((2 * climb, "initial_lr", "max_momentum"))
    corners.append((total_steps - 1, "min_lr", "max_momentum"))
    return [
        {
            "end_step": step,
            "start_lr": lr,
            "end_lr": end_lr,
            "start_momentum": momentum,
            "end_momentum": end_momentum,
        }
        for (_, lr, momentum), (step, end_lr, end_momentum) in pairwise(corners)
    ]
