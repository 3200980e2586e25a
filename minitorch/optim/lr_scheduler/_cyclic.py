"""A rate that goes up and down in triangles (Smith, 2017)."""

import math
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from minitorch._tensor import Tensor
from minitorch.optim.lr_scheduler._base import LRScheduler, _checked, _per_group
from minitorch.optim.optimizer import Optimizer


class CyclicLR(LRScheduler):
    """Climbs from `base_lr` to `max_lr` and back, over and over; momentum does the opposite. Step per batch.

    The triangles keep their height ("triangular"), halve it each cycle ("triangular2"), shrink by `gamma`
    each step ("exp_range"), or follow a `scale_fn` of your own.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | Sequence[float],
        max_lr: float | Sequence[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.8,
        max_momentum: float | Sequence[float] = 0.9,
        last_epoch: int = -1,
    ) -> None:
        defaults = _checked(optimizer).defaults
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError(f"mode must be 'triangular', 'triangular2' or 'exp_range', not {mode!r}")
        if cycle_momentum and "momentum" not in defaults and "betas" not in defaults:
            raise ValueError(
                f"{type(optimizer).__name__} has no momentum to cycle: pass cycle_momentum=False"
            )
        base_lrs: list[float] = _per_group("base_lr", base_lr, optimizer)
        self.max_lrs: list[float] = _per_group("max_lr", max_lr, optimizer)
        self.total_size = float(step_size_up + (step_size_up if step_size_down is None else step_size_down))
        self.step_ratio = step_size_up / self.total_size
        self.mode = mode
        self.gamma = gamma
        self._scale_fn_custom = scale_fn
        self.scale_mode = scale_mode if scale_fn else "iterations" if mode == "exp_range" else "cycle"
        self.cycle_momentum = cycle_momentum
        if cycle_momentum:
            self.use_beta1 = "betas" in defaults
            self.base_momentums: list[float] = _per_group("base_momentum", base_momentum, optimizer)
            self.max_momentums: list[float] = _per_group("max_momentum", max_momentum, optimizer)

        for index, group in enumerate(optimizer.param_groups if last_epoch == -1 else []):
            rate = base_lrs[index]
            group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate
            if cycle_momentum:
                group.update(max_momentum=self.max_momentums[index], base_momentum=self.base_momentums[index])
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """The triangle's height, from 0 to 1. `x` counts cycles or steps, as `scale_mode` says."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return float(self.gamma**x)
        return float(0.5 ** (x - 1)) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[float]:
        cycle = math.floor(1 + self.last_epoch / self.total_size)
        progress, peak = 1 + self.last_epoch / self.total_size - cycle, self.step_ratio
        height = progress / peak if progress <= peak else (1 - progress) / (1 - peak)
        height *= self.scale_fn(cycle if self.scale_mode == "cycle" else self.last_epoch)

        for index, group in enumerate(self.optimizer.param_groups if self.cycle_momentum else []):
            low, high = self.base_momentums[index], self.max_momentums[index]
            momentum = high - (high - low) * height
            if self.use_beta1:
                group["betas"] = (momentum, *group["betas"][1:])
            else:
                group["momentum"] = momentum
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs, strict=True)]

    def state_dict(self) -> dict[str, Any]:
        """A `scale_fn` is not saved. If it is an object rather than a function, its attributes are."""
        custom = self._scale_fn_custom
        saved = None if custom is None or isinstance(custom, FunctionType) else dict(vars(custom))
        return {**super().state_dict(), "_scale_fn_custom": saved}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({**state_dict, "_scale_fn_custom": self._scale_fn_custom})
        if state_dict["_scale_fn_custom"] is not None:
            vars(self._scale_fn_custom).update(state_dict["_scale_fn_custom"])
