"""Adadelta: steps scaled by the size of recent steps over the size of recent gradients."""

from collections.abc import Callable

from minitorch._creation import tensor, zeros_like
from minitorch._tensor import Tensor
from minitorch.autograd import no_grad
from minitorch.optim.optimizer import (
    Group,
    Loss,
    Optimizer,
    ParamsT,
    State,
    _check_options,
    _evaluate,
    _gradients,
    _with_weight_decay,
)

__all__ = ["Adadelta"]


class Adadelta(Optimizer):
    """`param -= lr * grad * rms(recent changes) / rms(recent gradients)`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        _check_options(defaults, non_negative=("lr", "eps", "weight_decay"))
        if not 0 <= rho <= 1:
            raise ValueError(f"rho must be between 0 and 1, not {rho}")
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        loss = _evaluate(closure)
        with no_grad():
            for param, grad, group in _gradients(self):
                _update(param, grad, self.state[param], group)
        return loss


def _update(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    if not state:
        state.update(step=tensor(0.0), square_avg=zeros_like(param), acc_delta=zeros_like(param))
    state["step"] += 1
    grad = _with_weight_decay(grad, param, group)
    keep, eps = group["rho"], group["eps"]

    square_grad = state["square_avg"].mul_(keep).add_(grad * grad, alpha=1 - keep)
    square_change = state["acc_delta"]
    change = (square_change + eps).sqrt() / (square_grad + eps).sqrt() * grad
    square_change.mul_(keep).add_(change * change, alpha=1 - keep)
    param.sub_(change, alpha=float(group["lr"]))
