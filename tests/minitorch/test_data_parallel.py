"""DataParallel on simulated devices. The referee is the same model, run whole on one device."""

import copy
import threading
from collections import namedtuple

import pytest

import minitorch as torch
from minitorch import nn

Pair = namedtuple("Pair", "first second")


@pytest.fixture(autouse=True)
def three_devices():
    torch.manual_seed(0)
    torch.simulate_devices(3)
    yield
    torch.simulate_devices(0)


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.fc = nn.Linear(2, 2)

    def forward(self, *args, **kwargs):
        return self.function(self, *args, **kwargs)


def parallel(function, **options):
    return nn.DataParallel(Calls(function), **options).cuda()


@pytest.mark.parametrize("batch", [1, 2, 4, 6, 7])
def test_outputs_and_gradients_are_those_of_the_whole_batch(batch):
    shared = nn.Linear(2, 2)
    whole = nn.Sequential(shared, nn.Tanh(), shared, nn.Linear(2, 2, bias=False))
    whole[3].weight = shared.weight
    split = nn.DataParallel(copy.deepcopy(whole)).cuda()
    x = torch.randn(batch, 2, requires_grad=True)
    same_x = x.detach().requires_grad_()

    expected, result = whole(x), split(same_x)
    (expected**2).sum().backward()
    (result**2).sum().backward()

    assert str(result.device) == "cuda:0"
    assert torch.allclose(result.cpu(), expected, atol=1e-6)
    assert torch.allclose(same_x.grad, x.grad, atol=1e-6)
    for ours, theirs in zip(split.parameters(), whole.parameters(), strict=True):
        assert str(ours.grad.device) == "cuda:0"
        assert torch.allclose(ours.grad.cpu(), theirs.grad, atol=1e-5)


@pytest.mark.parametrize(("batch", "sizes"), [(7, [3, 3, 1]), (4, [2, 2]), (1, [1])])
def test_each_replica_has_its_own_device_piece_and_thread(batch, sizes):
    seen, everyone = [], threading.Barrier(len(sizes))

    def look(replica, x):
        everyone.wait(timeout=5)
        made_here = torch.ones(1).cuda()
        seen.append((x.device.index, replica.fc.weight.device.index, made_here.device.index, len(x)))
        assert list(replica.parameters()) == []
        return x

    parallel(look)(torch.ones(batch, 2))
    assert sorted(seen) == [(n, n, n, size) for n, size in enumerate(sizes)]


def test_nested_arguments_are_cut_and_nested_outputs_joined():
    def echo(replica, pair, text, *, extra):
        assert text == "whole"
        assert extra["scale"] == 2
        return {"pair": Pair(pair.first, [pair.second[0]]), "mask": extra["mask"], "nothing": None}

    x = torch.arange(5.0)
    result = parallel(echo, output_device=2)(Pair(x, [x + 1]), "whole", extra={"mask": x > 1, "scale": 2})
    assert result["pair"].first.tolist() == x.tolist()
    assert result["pair"].second[0].tolist() == (x + 1).tolist()
    assert result["mask"].tolist() == [False, False, True, True, True]
    assert result["mask"].device.index == 2
    assert result["nothing"] is None


def test_only_keywords_no_arguments_and_another_dim():
    assert parallel(lambda m, x: x * len(x))(x=torch.ones(5)).tolist() == [2, 2, 2, 2, 1]
    assert parallel(lambda m: m.fc.bias)().shape == (2,)
    assert parallel(lambda m, x: x.sum(1, keepdim=True), dim=1)(torch.ones(1, 5)).tolist() == [[2, 2, 1]]


def test_a_loss_from_each_replica_becomes_a_vector():
    with pytest.warns(UserWarning, match="vector"):
        assert parallel(lambda m, x: x.sum())(torch.ones(5)).tolist() == [2, 2, 1]


def test_replicas_follow_the_callers_grad_mode():
    model = parallel(lambda m, x: torch.tensor([torch.is_grad_enabled()]))
    assert model(torch.ones(3)).tolist() == [True] * 3
    with torch.no_grad():
        assert model(torch.ones(3)).tolist() == [False] * 3


def test_an_error_names_its_replica():
    model = parallel(lambda m, x: {0: x}[x.device.index])
    with pytest.raises(KeyError, match="replica 1, on cuda:1"):
        model(torch.ones(3))


def test_only_the_first_piece_updates_running_statistics():
    model = nn.DataParallel(nn.BatchNorm1d(1, momentum=1.0)).cuda()
    model(torch.arange(6.0).view(6, 1))
    assert model.module.running_mean.tolist() == [0.5]
    assert model.module.num_batches_tracked.item() == 1


def test_what_a_replica_assigns_is_lost_but_hooks_see_every_replica():
    def remember(replica, x):
        replica.last = x
        return x

    model, called = parallel(remember), []
    model.module.register_forward_hook(lambda module, args, output: called.append(module))
    model(torch.ones(3))
    assert not hasattr(model.module, "last")
    assert len(set(called) - {model.module}) == 3


def test_moving_a_module_leaves_plain_attributes_behind():
    module = Calls(lambda m, x: m.fc(x) + m.loose)
    module.loose = torch.ones(2)
    module.register_buffer("kept", torch.ones(2))
    weight = module.fc.weight
    module(torch.ones(2)).sum().backward()
    module.to("cuda:1")
    assert module.fc.weight is weight
    assert [str(t.device) for t in (weight, weight.grad, module.kept, module.loose)] == ["cuda:1"] * 3 + [
        "cpu"
    ]
    with pytest.raises(RuntimeError, match="cpu"):
        module(torch.ones(2).to("cuda:1"))


def test_the_module_must_be_on_the_first_device():
    with pytest.raises(RuntimeError, match=r"weight is on cuda:0.*cuda:1"):
        nn.DataParallel(nn.Linear(1, 1).cuda(), device_ids=[1, 2])(torch.ones(2, 1))


def test_one_device_moves_the_module_and_makes_no_replica():
    model = nn.DataParallel(Calls(lambda m, x: (m, m.fc(x))), device_ids=[2])
    caller, result = model(torch.ones(4, 2))
    assert caller is model.module
    assert result.device.index == 2


def test_the_function_form():
    layer, x = nn.Linear(2, 1).cuda(), torch.randn(5, 2)
    assert torch.allclose(nn.parallel.data_parallel(layer, x, [0, 1]), layer(x.cuda()), atol=1e-6)


def test_a_lazy_layer_can_be_moved_before_its_first_call():
    layer = nn.LazyLinear(2).to("cuda:1")
    assert layer(torch.ones(3).to("cuda:1")).device.index == 1
