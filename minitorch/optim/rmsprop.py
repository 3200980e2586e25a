"""RMSprop: steps scaled by the recent size of the gradient."""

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

__all__ = ["RMSprop"]


class RMSprop(Optimizer):
    """`param -= lr * grad / (sqrt(mean_square) + eps)`. With `centered`, it divides by the deviation."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        _check_options(defaults, non_negative=("lr", "momentum", "alpha", "eps", "weight_decay"))
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        loss = _evaluate(closure)
        with no_grad():
            for param, grad, group in _gradients(self):
                _update(param, grad, self.state[param], group)
        return loss


def _update(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    if not state:
        state.update(step=tensor(0.0), square_avg=zeros_like(param))
        if group["momentum"]:
            state["momentum_buffer"] = zeros_like(param)
        if group["centered"]:
            state["grad_avg"] = zeros_like(param)
    state["step"] += 1
    grad = _with_weight_decay(grad, param, group)
    keep = group["alpha"]

    spread = state["square_avg"].mul_(keep).add_(grad * grad, alpha=1 - keep)
    if group["centered"]:
        mean = state["grad_avg"].mul_(keep).add_(grad, alpha=1 - keep)
        spread = spread - mean * mean

    change = grad / (spread.sqrt() + group["eps"])
    if group["momentum"]:
        change = state["momentum_buffer"].mul_(group["momentum"]).add_(change)
    param.sub_(change, alpha=float(group["lr"]))
