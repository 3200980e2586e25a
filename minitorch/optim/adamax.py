"""Adamax: Adam, scaled by the largest recent gradient instead of the mean square (Kingma and Ba, 2015)."""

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

__all__ = ["Adamax"]


class Adamax(Optimizer):
    """`param -= lr * mean / peak`, where `peak` is the largest |grad| so far, fading by `betas[1]` a step."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        _check_options(defaults, non_negative=("lr", "eps", "weight_decay"))
        if not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"betas must lie from 0 up to, but not including, 1; got {betas}")
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        loss = _evaluate(closure)
        with no_grad():
            for param, grad, group in _gradients(self):
                _update(param, grad, self.state[param], group)
        return loss


def _update(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    if not state:
        state.update(step=tensor(0.0), exp_avg=zeros_like(param), exp_inf=zeros_like(param))
    state["step"] += 1
    step, lr = float(state["step"]), float(group["lr"])
    beta1, beta2 = (float(beta) for beta in group["betas"])

    grad = _with_weight_decay(grad, param, group)
    mean = state["exp_avg"].lerp_(grad, 1 - beta1)
    peak = state["exp_inf"]
    peak.copy_((peak * beta2).maximum(grad.abs() + group["eps"]))
    param.sub_(mean / peak, alpha=lr / (1 - beta1**step))
