"""What every scheduler does: count the epochs, and write new learning rates into the optimizer."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from minitorch._tensor import Tensor
from minitorch.optim.optimizer import Optimizer

T = TypeVar("T")


class LRScheduler:
    """Subclass it and write `get_lr`. Call `step` after the optimizer's, once per epoch or per batch.

    `last_epoch` counts the steps, and `base_lrs` holds the rates that the groups started with.
    Most schedulers work from the current rate rather than from the first, so that several can be combined.
    """

    _is_initial = False  # true during the step that __init__ takes

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = _checked(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _number(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(
                    f"last_epoch={last_epoch} resumes a schedule, but group {index} has no 'initial_lr': "
                    "load the optimizer's saved state first"
                )
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count = 0
        self._get_lr_called_within_step = False  # users' subclasses read it
        self._is_initial = True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[float]:
        """The rate of each group for epoch `last_epoch`. To read the rates in use, call `get_last_lr`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr()")

    def _get_closed_form_lr(self) -> list[float]:
        """The same, from `base_lrs` alone: needed after a jump to another epoch."""
        return self.get_lr()

    def get_last_lr(self) -> list[float]:
        """The rates that the latest step set."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Go on to the next epoch, or jump to `epoch`."""
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        rates = self.get_lr() if epoch is None else self._get_closed_form_lr()
        self._get_lr_called_within_step = False
        self._set_rates(rates)

    def state_dict(self) -> dict[str, Any]:
        """Every attribute but the optimizer, which is saved by itself."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def _rates(self) -> list[float]:
        return [_number(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[float]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate)
            else:
                group["lr"] = rate
        self._last_lr: list[float] = self._rates()


class _LRScheduler(LRScheduler):
    """The name that PyTorch 1 gave the base class."""


def _checked(optimizer: object) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"a scheduler needs an Optimizer, but was given a {type(optimizer).__name__}")
    return optimizer


def _number(rate: float | Tensor) -> float:
    return float(rate) if isinstance(rate, Tensor) else rate


def _per_group(name: str, value: T | Sequence[T], optimizer: Optimizer) -> list[T]:
    """An option that is given either once for all groups or as a list with one entry for each."""
    count = len(_checked(optimizer).param_groups)
    if not isinstance(value, Sequence):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} entries, but the optimizer has {count} parameter groups")
    return list(value)
