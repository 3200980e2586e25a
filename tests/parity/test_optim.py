"""Optimizers and schedulers follow PyTorch step by step, and their saved state crosses both ways."""

import copy
import io

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import minitorch
from tests.parity.programs import assert_agree, assert_same, assert_same_error


def one_of(*values):
    return st.sampled_from(values)


def options(**choices):
    return st.fixed_dictionaries({}, optional=choices)


COMMON = {
    "lr": one_of(0.1, 0.01),
    "weight_decay": one_of(0.1),
    "maximize": st.booleans(),
}
MOMENTS = {"betas": one_of((0.5, 0.9), (0.0, 0.99)), "eps": one_of(1e-3)}
ADAM = {"foreach": st.booleans(), **MOMENTS, "amsgrad": st.booleans()}
OPTIMIZERS = {
    "SGD": options(**COMMON, momentum=one_of(0.9), dampening=one_of(0.3))
    | st.fixed_dictionaries({"momentum": one_of(0.9), "nesterov": one_of(True)}, optional=COMMON),
    "Adam": options(**COMMON, **ADAM, decoupled_weight_decay=st.booleans()),
    "AdamW": options(**COMMON, **ADAM),
    "RMSprop": options(
        **COMMON, alpha=one_of(0.8), eps=one_of(1e-3), momentum=one_of(0.5), centered=st.booleans()
    ),
    "Adagrad": options(
        **COMMON, lr_decay=one_of(0.2), initial_accumulator_value=one_of(0.5), eps=one_of(1e-3)
    ),
    "Adadelta": options(**COMMON, rho=one_of(0.5), eps=one_of(1e-3)),
    "Adamax": options(**COMMON, **MOMENTS),
    "NAdam": options(**COMMON, **MOMENTS, momentum_decay=one_of(0.5), decoupled_weight_decay=st.booleans()),
    "RAdam": options(**COMMON, **MOMENTS, decoupled_weight_decay=st.booleans()),
    "Rprop": options(
        lr=COMMON["lr"], maximize=st.booleans(), etas=one_of((0.3, 2.0)), step_sizes=one_of((0.02, 0.15))
    ),
    "ASGD": options(**COMMON, lambd=one_of(0.5), alpha=one_of(0.3), t0=one_of(0, 2)),
}


def make_optimizer(torch, name, **options):
    params = [torch.nn.Parameter(torch.randn(shape)) for shape in [(2, 3), (), (4,)]]
    groups = [{"params": params[:2]}, {"params": params[2], "lr": 0.05}]
    return getattr(torch.optim, name)(groups, **options), params


def descend(torch, optimizer, params, steps):
    for step in range(steps):

        def closure(used=params[step % 2 :]):
            optimizer.zero_grad()
            loss = sum(((param - torch.randn(param.shape)) ** 2).sum() for param in used)
            loss.backward()
            return loss

        loss = optimizer.step(closure)
    return loss, params, [param.grad for param in params], optimizer.state_dict()


def through_a_file(value, writer, reader):
    file = io.BytesIO()
    writer.save(value, file)
    file.seek(0)
    return reader.load(file)


@pytest.mark.parametrize("name", OPTIMIZERS)
@given(data=st.data())
def test_optimizer(name, data):
    chosen = data.draw(OPTIMIZERS[name])

    def program(torch):
        optimizer, params = make_optimizer(torch, name, **chosen)
        fresh = copy.deepcopy(optimizer.state_dict())
        return repr(optimizer), fresh, descend(torch, optimizer, params, steps=8 if name == "RAdam" else 5)

    assert_agree(program)


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("writer", [torch, minitorch])
def test_saved_state_crosses(name, writer):
    optimizer, params = make_optimizer(writer, name, lr=0.2, **({"momentum": 0.9} if name == "SGD" else {}))
    descend(writer, optimizer, params, steps=3)

    def program(torch):
        resumed, params = make_optimizer(torch, name)
        resumed.load_state_dict(through_a_file(optimizer.state_dict(), writer, torch))
        return descend(torch, resumed, params, steps=3)

    assert_agree(program)


def rosenbrock(torch, **options):
    """LBFGS on a curved valley, and a step that also returns every loss that it asked for."""
    x, y, unused = (torch.randn(3, dtype=torch.float64, requires_grad=True) for _ in range(3))
    optimizer = torch.optim.LBFGS([x, unused, y], **options)

    def step():
        losses = []

        def closure():
            optimizer.zero_grad()
            losses.append(((1 - x) ** 2 + 10 * (y - x**2) ** 2).sum())
            losses[-1].backward()
            return losses[-1]

        return optimizer.step(closure), losses, x.detach().clone(), y.detach().clone()

    return optimizer, step


@given(
    options(
        lr=one_of(0.01, 0.3, 8.0),
        max_eval=one_of(1, 3, 30),
        history_size=one_of(1, 3),
        tolerance_grad=one_of(5.0),
        tolerance_change=one_of(0.1),
    ),
    one_of(1, 2, 5),
    one_of(None, "strong_wolfe"),
    st.integers(0, 20),
)
def test_lbfgs(chosen, max_iter, line_search_fn, seed):
    def program(torch):
        torch.manual_seed(seed)
        optimizer, step = rosenbrock(torch, max_iter=max_iter, line_search_fn=line_search_fn, **chosen)
        steps = [step() for _ in range(2)]
        state = optimizer.state_dict()
        if "prev_loss" in state["state"][0]:  # floats would have to agree to the last digits
            state["state"][0]["prev_loss"] = torch.tensor(state["state"][0]["prev_loss"])
        return repr(optimizer), steps, state

    assert_agree(program)


@pytest.mark.parametrize("writer", [torch, minitorch])
def test_saved_lbfgs_crosses(writer):
    writer.manual_seed(0)
    optimizer, step = rosenbrock(writer, max_iter=4, line_search_fn="strong_wolfe")
    step()

    def program(torch):
        resumed, step = rosenbrock(torch)
        resumed.load_state_dict(through_a_file(optimizer.state_dict(), writer, torch))
        return step(), resumed.state_dict()["state"][0]["old_dirs"]

    assert_agree(program)


def test_named_parameters_tensor_rate_and_loading_into_another_dtype():
    def program(torch):
        model = torch.nn.Linear(2, 2)
        optimizer = torch.optim.Adam(model.named_parameters(), lr=torch.tensor(0.1))
        scheduler = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        descend(torch, optimizer, list(model.parameters()), steps=2)
        scheduler.step()
        wider = torch.optim.AdamW(copy.deepcopy(model).double().parameters())
        wider.load_state_dict(optimizer.state_dict())
        wider.param_groups[0].pop("initial_lr")
        return list(model.parameters()), wider.state_dict()

    assert_agree(program)


def combined(kind):
    def make(lr, optimizer):
        parts = [
            lr.LinearLR(optimizer, 0.1, total_iters=3),
            lr.CosineAnnealingLR(optimizer, 5),
            lr.CosineAnnealingWarmRestarts(optimizer, 2),
        ]
        return (
            lr.SequentialLR(optimizer, parts, [3, 8]) if kind == "sequential" else lr.ChainedScheduler(parts)
        )

    return make


EPOCHS, FACTORS = st.integers(1, 6), one_of(0.1, 0.5, 1.0)
SCHEDULERS = {
    "StepLR": {"step_size": EPOCHS, "gamma": FACTORS},
    "MultiStepLR": {"milestones": st.lists(st.integers(0, 8), max_size=4), "gamma": FACTORS},
    "ExponentialLR": {"gamma": FACTORS},
    "ConstantLR": {"factor": FACTORS, "total_iters": EPOCHS},
    "LinearLR": {"start_factor": FACTORS, "end_factor": FACTORS | one_of(0.0), "total_iters": EPOCHS},
    "PolynomialLR": {"total_iters": EPOCHS, "power": one_of(0.5, 1.0, 2.0)},
    "LambdaLR": {
        "lr_lambda": one_of(lambda epoch: 1 / (2 + epoch), [lambda epoch: 0.9**epoch, lambda epoch: 2])
    },
    "MultiplicativeLR": {"lr_lambda": one_of(lambda epoch: 1 / (2 + epoch))},
    "CosineAnnealingLR": {"T_max": EPOCHS, "eta_min": one_of(0.0, 0.01)},
    "CosineAnnealingWarmRestarts": {"T_0": EPOCHS, "T_mult": one_of(1, 2), "eta_min": one_of(0.0, 0.01)},
    "CyclicLR": {
        "base_lr": one_of(0.01, [0.1, 0.02]),
        "max_lr": one_of(1.0, [0.5, 0.2]),
        "step_size_up": EPOCHS,
        "step_size_down": st.none() | EPOCHS,
        "mode": one_of("triangular", "triangular2", "exp_range"),
        "gamma": one_of(0.9),
        "scale_fn": one_of(None, None, lambda x: 1 / (1 + x)),
        "scale_mode": one_of("cycle", "iterations"),
        "cycle_momentum": st.booleans(),
        "max_momentum": one_of(0.9, [0.95, 0.85]),
    },
    "OneCycleLR": {
        "max_lr": one_of(1.0, [0.5, 0.2]),
        "epochs": one_of(5),
        "steps_per_epoch": one_of(3, 4),
        "pct_start": one_of(0.3, 0.4),
        "anneal_strategy": one_of("cos", "linear"),
        "cycle_momentum": st.booleans(),
        "three_phase": st.booleans(),
    },
}


def follow(optimizer, scheduler, arguments):
    history = []
    for argument in arguments:
        scheduler.step(*argument)
        history.append(copy.deepcopy((scheduler.get_last_lr(), optimizer.state_dict()["param_groups"])))
    return history


@pytest.mark.parametrize("name", SCHEDULERS)
@given(data=st.data(), optimizer_name=one_of("SGD", "Adam"), jump=st.integers(0, 9))
def test_scheduler(name, data, optimizer_name, jump):
    chosen = data.draw(st.fixed_dictionaries(SCHEDULERS[name]))

    def program(torch):
        optimizer, _ = make_optimizer(torch, optimizer_name, lr=0.3)
        kind = getattr(torch.optim.lr_scheduler, name)
        scheduler = kind(optimizer, **chosen)
        history = [scheduler.get_last_lr(), follow(optimizer, scheduler, [()] * 13 + [(jump,), ()])]
        resumed = kind(optimizer, **chosen, last_epoch=3)
        return history, scheduler.state_dict(), follow(optimizer, resumed, [()] * 3)

    assert_agree(program)


@pytest.mark.parametrize(
    "make",
    [
        combined("sequential"),
        combined("chained"),
        lambda lr, optimizer: lr.MultiStepLR(optimizer, [2, 7]),
        lambda lr, optimizer: lr.OneCycleLR(optimizer, 1.0, 20),
        lambda lr, optimizer: lr.CyclicLR(optimizer, 0.1, 1.0, 3, mode="triangular2"),
    ],
)
@pytest.mark.parametrize(("writer", "reader"), [(torch, minitorch), (minitorch, torch)])
@pytest.mark.filterwarnings("ignore")
def test_schedule_resumes_in_the_other_library(make, writer, reader):
    first, second = (make_optimizer(library, "SGD", lr=0.3)[0] for library in (writer, reader))
    scheduler, resumed = make(writer.optim.lr_scheduler, first), make(reader.optim.lr_scheduler, second)
    follow(first, scheduler, [()] * 2)
    saved = through_a_file([first.state_dict(), scheduler.state_dict()], writer, reader)
    second.load_state_dict(saved[0])
    resumed.load_state_dict(saved[1])
    assert_same(follow(second, resumed, [()] * 10), follow(first, scheduler, [()] * 10))


@pytest.mark.parametrize("kind", ["sequential", "chained"])
def test_combined_schedule(kind):
    def program(torch):
        optimizer, _ = make_optimizer(torch, "SGD", lr=0.3)
        scheduler = combined(kind)(torch.optim.lr_scheduler, optimizer)
        return scheduler.get_last_lr(), follow(optimizer, scheduler, [()] * 12), scheduler.state_dict()

    assert_agree(program)


@given(
    options(
        mode=one_of("max"),
        factor=one_of(0.5),
        threshold=one_of(0.2),
        threshold_mode=one_of("abs"),
        cooldown=one_of(2),
        min_lr=one_of(0.01, [0.1, 0]),
        eps=one_of(0.02),
    ),
    st.integers(0, 2),
    st.lists(one_of(-1.0, 0.9, 1.0, 1.1, 2.0, float("nan")), min_size=10, max_size=15),
)
def test_plateau(chosen, patience, metrics):
    def program(torch):
        optimizer, _ = make_optimizer(torch, "SGD", lr=0.3)
        scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=patience, **chosen)
        return follow(
            optimizer, scheduler, [(torch.tensor(metric),) for metric in metrics]
        ), scheduler.state_dict()

    assert_agree(program)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda optim, p: optim.SGD(p),
        lambda optim, p: optim.SGD([]),
        lambda optim, p: optim.SGD([3]),
        lambda optim, p: optim.SGD([p * 2]),
        lambda optim, p: optim.SGD([{"params": {p}}]),
        lambda optim, p: optim.SGD([{"params": p}, {"params": p}]),
        lambda optim, p: optim.SGD([("a", p), p.detach()]),
        lambda optim, p: optim.SGD([p], lr=-1),
        lambda optim, p: optim.SGD([p], nesterov=True),
        lambda optim, p: optim.SGD([p]).load_state_dict(optim.SGD([p, p.detach()]).state_dict()),
        lambda optim, p: optim.Adam([p], betas=(0.9, 1.0)),
        lambda optim, p: optim.Adadelta([p], rho=2),
        lambda optim, p: optim.Adamax([p], betas=(1.0, 0.9)),
        lambda optim, p: optim.NAdam([p], momentum_decay=-1),
        lambda optim, p: optim.RAdam([p], eps=-1),
        lambda optim, p: optim.Rprop([p], etas=(1.2, 0.5)),
        lambda optim, p: optim.ASGD([p], weight_decay=-1),
        lambda optim, p: optim.LBFGS([{"params": p}, {"params": p.detach()}]),
        lambda optim, p: optim.LBFGS([p]).step(),
        lambda optim, p: optim.LBFGS([p]).step(lambda: p.sum().backward()),
        lambda optim, p: optim.LBFGS([p], line_search_fn="armijo").step(lambda: p.sum().backward() or 1),
        lambda optim, p: optim.lr_scheduler.CyclicLR(optim.SGD([p]), 0.1, 1, mode="square"),
        lambda optim, p: optim.lr_scheduler.CyclicLR(optim.SGD([p]), [0.1, 0.2], 1),
        lambda optim, p: optim.lr_scheduler.CyclicLR(optim.Adagrad([p]), 0.1, 1),
        lambda optim, p: optim.Optimizer([p], {}).step(),
        lambda optim, p: optim.Optimizer([p], {"lr": 1}).add_param_group([p]),
        lambda optim, p: optim.lr_scheduler.StepLR(p, 2),
        lambda optim, p: optim.lr_scheduler.StepLR(optim.SGD([p]), 2, last_epoch=3),
        lambda optim, p: optim.lr_scheduler.LambdaLR(optim.SGD([p]), [abs, abs]),
        lambda optim, p: optim.lr_scheduler.OneCycleLR(optim.SGD([p]), 1.0),
        lambda optim, p: optim.lr_scheduler.OneCycleLR(optim.Adagrad([p]), 1.0, 10),
        lambda optim, p: optim.lr_scheduler.ReduceLROnPlateau(optim.SGD([p]), factor=1),
    ],
)
def test_errors(mistake):
    assert_same_error(lambda torch: mistake(torch.optim, torch.ones(2, requires_grad=True)))
