"""NAdam: Adam with Nesterov's momentum (Dozat, 2016)."""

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

__all__ = ["NAdam"]


class NAdam(Optimizer):
    """Adam that looks ahead: it steps along the gradient and the momentum that the next step will have."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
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
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        _check_options(defaults, non_negative=("lr", "eps", "weight_decay", "momentum_decay"))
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
        state.update(step=tensor(0.0), mu_product=tensor(1.0))
        state.update(exp_avg=zeros_like(param), exp_avg_sq=zeros_like(param))
    state["step"] += 1
    step, lr = float(state["step"]), float(group["lr"])
    beta1, beta2 = (float(beta) for beta in group["betas"])

    grad = _decayed(param, grad, group)
    mean = state["exp_avg"].lerp_(grad, 1 - beta1)
    mean_square = state["exp_avg_sq"].mul_(beta2).add_(grad * grad, alpha=1 - beta2)
    scale = (mean_square / (1 - beta2**step)).sqrt() + group["eps"]

    # The momentum warms up from beta1 / 2 to beta1, so its product so far stands in for Adam's beta1**step.
    now, ahead = (beta1 * (1 - 0.96 ** (at * group["momentum_decay"]) / 2) for at in (step, step + 1))
    state["mu_product"] *= now
    product = float(state["mu_product"])
    param.sub_(grad / scale, alpha=lr * (1 - now) / (1 - product))
    param.sub_(mean / scale, alpha=lr * ahead / (1 - product * ahead))
