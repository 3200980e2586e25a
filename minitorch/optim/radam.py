"""RAdam: Adam with a warm-up built in (Liu et al., 2020)."""

from collections.abc import Callable

from minitorch._creation import tensor, zeros_like
from minitorch._tensor import Tensor
from minitorch.autograd import no_grad
from minitorch.optim.adam import _decayed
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

__all__ = ["RAdam"]


class RAdam(Optimizer):
    """Plain momentum while the mean square rests on too few gradients; after that, Adam with damped steps."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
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
        state.update(step=tensor(0.0), exp_avg=zeros_like(param), exp_avg_sq=zeros_like(param))
    state["step"] += 1
    step, lr = float(state["step"]), float(group["lr"])
    beta1, beta2 = (float(beta) for beta in group["betas"])

    grad = _decayed(param, grad, group)
    mean = state["exp_avg"].lerp_(grad, 1 - beta1)
    mean_square = state["exp_avg_sq"].mul_(beta2).add_(grad * grad, alpha=1 - beta2)
    change = mean / (1 - beta1**step) * lr

    # The running mean is worth a plain mean of `count` gradients, which grows towards `limit`.
    limit = 2 / (1 - beta2) - 1
    count = limit - 2 * step * beta2**step / (1 - beta2**step)
    if count > 5:
        damping = ((count - 4) * (count - 2) * limit / ((limit - 4) * (limit - 2) * count)) ** 0.5
        change = change * ((1 - beta2**step) ** 0.5 / (mean_square.sqrt() + group["eps"])) * damping
    param.sub_(change)
