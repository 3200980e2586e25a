"""Adagrad: steps that shrink where the gradient has been large."""

from collections.abc import Callable

from minitorch._creation import full_like, tensor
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
    _params_of,
    _with_weight_decay,
)

__all__ = ["Adagrad"]


class Adagrad(Optimizer):
    """`param -= lr * grad / (sqrt(sum of every grad² so far) + eps)`."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        _check_options(
            defaults, non_negative=("lr", "lr_decay", "eps", "weight_decay", "initial_accumulator_value")
        )
        super().__init__(params, defaults)
        # Unlike the other optimizers, Adagrad has its state before the first step.
        for param in _params_of(self.param_groups):
            self._state_of(param)

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        loss = _evaluate(closure)
        with no_grad():
            for param, grad, group in _gradients(self):
                _update(param, grad, self._state_of(param), group)
        return loss

    def _state_of(self, param: Tensor) -> State:
        state = self.state[param]
        if not state:
            state.update(step=tensor(0.0), sum=full_like(param, self.defaults["initial_accumulator_value"]))
        return state


def _update(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    lr = float(group["lr"]) / (1 + float(state["step"]) * group["lr_decay"])
    state["step"] += 1
    grad = _with_weight_decay(grad, param, group)
    total = state["sum"].add_(grad * grad)
    param.sub_(grad / (total.sqrt() + group["eps"]), alpha=lr)
