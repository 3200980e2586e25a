"""L-BFGS: Newton's method, with the curvature guessed from how the gradient changed in the last steps."""

from collections.abc import Callable
from typing import Any

import minitorch
from minitorch._tensor import Tensor
from minitorch.autograd import no_grad
from minitorch.optim._line_search import Point, strong_wolfe
from minitorch.optim.optimizer import Optimizer, ParamsT, State, _check_options, _evaluate

__all__ = ["LBFGS"]


class LBFGS(Optimizer):
    """One `step(closure)` takes up to `max_iter` steps, and calls the closure for each loss that it needs.

    All the parameters count as one long vector, so there is one group, and one state: the first parameter's.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        _check_options(defaults, non_negative=("lr",))
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError(f"LBFGS takes one group of parameters, not {len(self.param_groups)}")

    @property
    def _params(self) -> list[Tensor]:
        return list(self.param_groups[0]["params"])

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """`closure` clears the gradients, computes the loss, calls backward and returns the loss."""
        if len(self.param_groups) != 1:
            raise AssertionError(f"LBFGS takes one group of parameters, not {len(self.param_groups)}")
        if not callable(closure):
            raise TypeError(f"LBFGS.step needs a function that computes the loss, not {closure!r}")
        state = self.state[self._params[0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        first_loss = _evaluate(closure)
        with no_grad():
            self._descend(closure, first_loss, state)
        return first_loss

    def _descend(self, closure: Callable[[], Any], first_loss: Any, state: State) -> None:
        group = self.param_groups[0]
        lr, tiny = group["lr"], group["tolerance_change"]
        last_evaluation = state["func_evals"] + group["max_eval"]
        loss, grad = self._read(first_loss)

        for remaining in reversed(range(group["max_iter"])):
            if grad.abs().max() <= group["tolerance_grad"]:
                return
            state["n_iter"] += 1
            if state["n_iter"] == 1:  # nothing is known of the curvature: go downhill, with care
                direction, step = -grad, min(1.0, 1.0 / grad.abs().sum()) * lr
                state.update(d=direction, t=step, old_dirs=[], old_stps=[], ro=[], H_diag=1)
            else:
                _remember(state, grad, group["history_size"])
                direction, step = _newton_direction(state, grad, group["history_size"]), lr
            state.update(d=direction, t=step, prev_flat_grad=grad, prev_loss=loss)

            start = Point(0, loss, grad, grad.dot(direction))
            if start.slope > -tiny:
                return
            if group["line_search_fn"] is None:
                self._move(direction, step)
                if remaining:
                    loss, grad = self._read(_evaluate(closure))
            else:
                tries = last_evaluation - state["func_evals"]
                step, loss, grad, _ = self._search(closure, start, direction, step, tries)
                self._move(direction, step)
                state["t"] = step

            stalled = (direction * step).abs().max() <= tiny or abs(loss - start.loss) < tiny
            if stalled or state["func_evals"] >= last_evaluation:
                return

    def _search(
        self, closure: Callable[[], Any], start: Point, direction: Tensor, step: Any, tries: int
    ) -> Point:
        if (name := self.param_groups[0]["line_search_fn"]) != "strong_wolfe":
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', not {name!r}")
        origin = [param.clone() for param in self._params]

        def probe(step: Any) -> Point:
            self._move(direction, step)
            loss, grad = self._read(_evaluate(closure))
            for param, values in zip(self._params, origin, strict=True):
                param.copy_(values)
            return Point(step, loss, grad, grad.dot(direction))

        return strong_wolfe(probe, start, step, direction.abs().max(), tries)

    def _read(self, loss: Any) -> tuple[float, Tensor]:
        """After a call of the closure: the loss, and all the gradients as one vector."""
        if loss is None:
            raise TypeError("the closure returned None: LBFGS needs it to return the loss")
        self.state[self._params[0]]["func_evals"] += 1
        grads = [minitorch.zeros_like(param) if param.grad is None else param.grad for param in self._params]
        return float(loss), minitorch.cat([grad.reshape(-1) for grad in grads])

    def _move(self, direction: Tensor, step: Any) -> None:
        parts = direction.split([param.numel() for param in self._params])
        for param, part in zip(self._params, parts, strict=True):
            param.add_(part.view_as(param), alpha=float(step))


def _remember(state: State, grad: Tensor, history_size: int) -> None:
    """Keep the last move, and the change of gradient that it brought, if the loss curved upwards there."""
    move, change = state["d"] * state["t"], grad - state["prev_flat_grad"]
    curvature = change.dot(move)
    if curvature > 1e-10:
        for name, value in (("old_dirs", change), ("old_stps", move), ("ro", 1.0 / curvature)):
            if len(state[name]) == history_size:
                del state[name][0]
            state[name].append(value)
        state["H_diag"] = curvature / change.dot(change)


def _newton_direction(state: State, grad: Tensor, history_size: int) -> Tensor:
    """-H⁻¹ @ grad, without building the Hessian H: once back through the history, and once forward."""
    history = list(enumerate(zip(state["old_dirs"], state["old_stps"], state["ro"], strict=True)))
    shares = state.setdefault("al", [None] * history_size)
    direction = -grad
    for index, (change, move, weight) in reversed(history):
        shares[index] = move.dot(direction) * weight
        direction -= shares[index] * change
    direction *= state["H_diag"]
    for index, (change, move, weight) in history:
        direction += (shares[index] - change.dot(direction) * weight) * move
    return direction
