"""Optimizers and schedulers, as users call and extend them."""

import copy
import pickle

import pytest

import minitorch
from minitorch import nn, optim
from minitorch.optim import lr_scheduler
from minitorch.optim.optimizer import required


def parameter(*values):
    return nn.Parameter(minitorch.tensor(values))


def descend(optimizer, steps):
    (point,) = optimizer.param_groups[0]["params"]
    for _ in range(steps):
        optimizer.zero_grad()
        ((point - 3) ** 2).sum().backward()
        optimizer.step()
    return point.tolist()


@pytest.mark.parametrize(
    ("name", "lr"),
    [
        ("SGD", 0.1),
        ("Adam", 0.2),
        ("AdamW", 0.2),
        ("RMSprop", 0.05),
        ("Adagrad", 1),
        ("Adadelta", 30),
        ("Adamax", 0.3),
        ("NAdam", 0.2),
        ("RAdam", 0.5),
        ("Rprop", 0.1),
        ("ASGD", 0.1),
    ],
)
def test_each_finds_the_minimum(name, lr):
    assert descend(getattr(optim, name)([parameter(0.0, 5.0)], lr=lr), 100) == pytest.approx([3, 3], abs=0.1)


@pytest.mark.parametrize("line_search_fn", [None, "strong_wolfe"])
def test_lbfgs_solves_a_bowl_in_one_step(line_search_fn):
    point = parameter(0.0, 5.0)
    optimizer = optim.LBFGS([point], line_search_fn=line_search_fn)

    def closure():
        optimizer.zero_grad()
        loss = ((point - 3) ** 2 * minitorch.tensor([1, 20])).sum()
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == 89
    assert point.tolist() == pytest.approx([3, 3], abs=1e-3)


def test_cyclic_rate_halves_its_triangles():
    scheduler = lr_scheduler.CyclicLR(optim.SGD([parameter(0.0)]), 1, 5, step_size_up=2, mode="triangular2")
    assert [scheduler.step() or scheduler.get_last_lr()[0] for _ in range(8)] == [3, 5, 3, 1, 2, 3, 2, 1]


def test_momentum_adds_the_previous_gradient():
    # The gradients are -6 and -4.8, so the steps are 0.6 and 0.48 + 0.5 * 0.6.
    assert descend(optim.SGD([parameter(0.0)], lr=0.1, momentum=0.5), 2) == pytest.approx([1.38])


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda optimizer: pickle.loads(pickle.dumps(optimizer))]
)
def test_a_copy_goes_on_alike(duplicate):
    optimizer = optim.Adam([parameter(0.0)], lr=0.1)
    descend(optimizer, 3)
    assert descend(duplicate(optimizer), 3) == descend(optimizer, 3)


def test_zero_grad_drops_or_zeroes():
    point = parameter(1.0)
    optimizer = optim.SGD([point])
    descend(optimizer, 1)
    optimizer.zero_grad(set_to_none=False)
    assert point.grad.tolist() == [0]
    optimizer.zero_grad()
    assert point.grad is None


def test_a_step_spoils_a_graph_that_saved_the_parameter():
    point = parameter(1.0)
    loss = (point * point).sum()
    loss.backward(retain_graph=True)
    optim.SGD([point]).step()
    with pytest.raises(RuntimeError, match="in-place"):
        loss.backward()


def test_users_write_their_own_optimizer_and_scheduler():
    class SignDescent(optim.Optimizer):
        def __init__(self, params, lr=required):
            super().__init__(params, {"lr": lr})

        @minitorch.no_grad()
        def step(self):
            for group in self.param_groups:
                for param in group["params"]:
                    self.state[param]["steps"] = self.state[param].get("steps", 0) + 1
                    param -= group["lr"] * param.grad.sign()

    class Harmonic(lr_scheduler._LRScheduler):
        def get_lr(self):
            return [rate / (1 + self.last_epoch) for rate in self.base_lrs]

    with pytest.raises(ValueError, match="'lr' has no default"):
        SignDescent([parameter(0.0)])
    optimizer = SignDescent([parameter(0.0)], lr=1.0)
    scheduler = Harmonic(optimizer)
    descend(optimizer, 1)
    scheduler.step()
    assert descend(optimizer, 1) == [1.5]
    assert optimizer.state_dict()["state"] == {0: {"steps": 2}}


def test_state_saved_by_an_old_pytorch_loads():
    optimizer, resumed = (optim.AdamW([parameter(0.0)], lr=0.1) for _ in range(2))
    resumed.param_groups[0]["params"][0].data = minitorch.tensor(descend(optimizer, 2))
    saved = copy.deepcopy(optimizer.state_dict())
    saved["state"][0]["step"] = 2
    saved["param_groups"] = [
        {"lr": 0.1, "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0.01, "params": [0]}
    ]
    resumed.load_state_dict(saved)
    assert descend(resumed, 2) == descend(optimizer, 2)


def test_no_parameters_points_at_the_plain_list():
    with pytest.raises(ValueError, match="plain list.*ModuleList"):
        optim.SGD(nn.Module().parameters())


def test_what_is_not_covered_says_so():
    with pytest.raises(NotImplementedError, match="differentiable.*--backend torch"):
        optim.Adam([parameter(0.0)], differentiable=True)
    for owner, name in [
        (optim, "SparseAdam"),
        (lr_scheduler, "WarmupLR"),
        (optim.SGD([parameter(0.0)]), "register_step_pre_hook"),
    ]:
        with pytest.raises(AttributeError, match=f"{name}.*--backend torch"):
            getattr(owner, name)
