"""Rprop: steps that use only the gradient's sign (Riedmiller and Braun, 1993)."""

from collections.abc import Callable

from minitorch._creation import full_like, tensor, zeros_like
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
)

__all__ = ["Rprop"]


class Rprop(Optimizer):
    """Each step grows by `etas[1]` if its gradient keeps its sign, and shrinks by `etas[0]` if not."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        _check_options(defaults, non_negative=("lr",))
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"etas must be a factor between 0 and 1, then one above 1; got {etas}")
        super().__init__(params, defaults)

    def step(self, closure: Callable[[], Loss] | None = None) -> Loss | None:
        loss = _evaluate(closure)
        with no_grad():
            for param, grad, group in _gradients(self):
                _update(param, grad, self.state[param], group)
        return loss


def _update(param: Tensor, grad: Tensor, state: State, group: Group) -> None:
    if not state:
        state.update(step=tensor(0.0), prev=zeros_like(param), step_size=full_like(grad, float(group["lr"])))
    state["step"] += 1
    shrink, grow = group["etas"]

    agreement = grad * state["prev"]
    factor = full_like(grad, 1).masked_fill(agreement > 0, grow).masked_fill(agreement < 0, shrink)
    size = state["step_size"].mul_(factor).clamp_(*group["step_sizes"])
    # Where the sign has turned, the last step jumped over a minimum: rest for one step.
    grad = state["prev"].copy_(grad.masked_fill(agreement < 0, 0))
    param.sub_(grad.sign() * size)
