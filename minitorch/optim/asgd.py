"""Averaged SGD (Polyak and Juditsky, 1992)."""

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

__all__ = ["ASGD"]


class ASGD(Optimizer):
    """SGD with a falling rate. `state[param]["ax"]` is the parameter's mean over the steps after `t0`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        _check_options(defaults, non_negative=("lr", "weight_decay"))
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        loss = _evaluate(closure)
        with no_grad():
            for param, grad, group in _gradients(self):
                _update(param, grad, self.state[param], group)
        return loss


def _update(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    lr = float(group["lr"])
    if not state:
        state.update(step=tensor(0.0), eta=tensor(lr), mu=tensor(1.0), ax=zeros_like(param))
    state["step"] += 1
    step, rate = float(state["step"]), float(state["eta"])

    grad = _with_weight_decay(grad, param, group)
    param.mul_(1 - group["lambd"] * rate).sub_(grad, alpha=rate)
    state["ax"].lerp_(param, float(state["mu"]))

    # For the next step: its rate, and its share in the mean.
    state["eta"].copy_(tensor(lr / (1 + group["lambd"] * lr * step) ** group["alpha"]))
    state["mu"].copy_(tensor(1 / max(1, step - group["t0"])))
