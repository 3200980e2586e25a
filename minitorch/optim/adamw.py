"""AdamW: Adam, with weight decay kept out of the running means."""

from typing import Any

from minitorch._tensor import Tensor
from minitorch.optim.adam import Adam
from minitorch.optim.optimizer import ParamsT

__all__ = ["AdamW"]


class AdamW(Adam):
    """Shrinks each parameter by `lr * weight_decay`, then takes Adam's step."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr,
            betas,
            eps,
            weight_decay,
            amsgrad,
            maximize=maximize,
            foreach=foreach,
            capturable=capturable,
            differentiable=differentiable,
            fused=fused,
            decoupled_weight_decay=True,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Stay AdamW, also with options saved by Adam or by a PyTorch that lacked this one."""
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True
