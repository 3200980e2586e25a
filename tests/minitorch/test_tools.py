"""Parametrizations, pruning, distributions, gradcheck and assert_close, without PyTorch to compare with."""

import math
import subprocess
import sys

import pytest

import minitorch as torch
from minitorch import linalg, nn
from minitorch.autograd import gradcheck
from minitorch.distributions import Categorical, Distribution, Normal, kl, kl_divergence, register_kl
from minitorch.nn.utils import parametrizations, parametrize, prune
from minitorch.testing import assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_they_load_on_use_by_pytorchs_paths(tmp_path):
    (tmp_path / "uses.py").write_text(
        "import sys, torch, torch.nn, torch.optim\n"
        "rare = 'parametriz prune distrib gradcheck testing lbfgs adamax nadam radam rprop asgd cyclic'\n"
        "assert not [m for m in sys.modules for word in rare.split() if 'torch' in m and word in m]\n"
        "torch.nn.utils.prune.remove, torch.distributions.normal.Normal, torch.testing.assert_close\n"
        "import torch.nn.utils.parametrize as P\n"
        "from torch.nn.utils.parametrizations import weight_norm\n"
        "from torch.autograd import gradcheck\n"
        "from torch.distributions.kl import kl_divergence\n"
        "from torch.optim.lbfgs import LBFGS\n"
        "from torch.optim.lr_scheduler import CyclicLR\n"
        "assert LBFGS is torch.optim.LBFGS and weight_norm is not torch.nn.utils.weight_norm\n"
        "from torch.distributions import Beta\n"
    )
    command = [sys.executable, "-m", "minitorch", "uses.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "minitorch has no torch.distributions.Beta" in result.stderr.splitlines()[-1]


class Symmetric(nn.Module):
    def forward(self, x):
        return x.triu() + x.triu(1).T


def test_a_parametrization_moves_the_parameter_and_changes_one_layers_class():
    layer, other = nn.Linear(2, 2), nn.Linear(2, 2)
    weight = layer.weight
    parametrize.register_parametrization(layer, "weight", Symmetric())
    assert dict(layer.named_parameters())["parametrizations.weight.original"] is weight
    assert (type(layer).__name__, type(other)) == ("ParametrizedLinear", nn.Linear)
    assert layer.weight.equal(layer.weight.T) and not weight.equal(weight.T)
    parametrize.remove_parametrizations(layer, "weight")
    assert type(layer) is nn.Linear and layer.weight is weight and weight.equal(weight.T)


@pytest.mark.parametrize("orthogonal_map", ["matrix_exp", "cayley", "householder"])
def test_a_weight_stays_orthogonal_while_it_learns(orthogonal_map):
    layer = parametrizations.orthogonal(nn.Linear(4, 2), orthogonal_map=orthogonal_map)
    before = layer.weight
    layer(torch.randn(3, 4)).sum().backward()
    torch.optim.SGD(layer.parameters(), lr=0.5).step()
    assert_close(layer.weight @ layer.weight.T, torch.eye(2))
    assert (layer.weight - before).abs().max() > 0.1


def test_spectral_norm_divides_by_the_largest_singular_value():
    layer = nn.Linear(2, 2)
    layer.weight.data = torch.tensor([[0.0, -4], [1, 0]])
    assert_close(parametrizations.spectral_norm(layer).weight, torch.tensor([[0, -1], [0.25, 0]]))


def test_matrix_exp_turns_and_solve_refuses_a_singular_matrix():
    cos, sin = math.cos(30), math.sin(30)
    assert_close(
        torch.matrix_exp(torch.tensor([[0.0, -30], [30, 0]])), torch.tensor([[cos, -sin], [sin, cos]])
    )
    with pytest.raises(linalg.LinAlgError, match="singular"):
        linalg.solve(torch.ones(2, 2), torch.ones(2))


def test_pruning_adds_up_and_a_failed_attempt_changes_nothing():
    layer = nn.Linear(4, 1, bias=False)
    layer.weight.data = torch.tensor([[3.0, -1, 2, -4]])
    for keys, left in [(["weight"], [3, 0, 2, -4]), (["weight_orig", "weight_mask"], [3, 0, 0, -4])]:
        with pytest.raises(ValueError, match="cannot prune 5"):
            prune.l1_unstructured(layer, "weight", 5)
        assert list(layer.state_dict()) == keys
        prune.l1_unstructured(layer, "weight", 1)
        assert layer(torch.eye(4)).flatten().tolist() == left
    assert len(layer._forward_pre_hooks) == 1


def test_only_rsample_carries_a_gradient():
    loc = torch.zeros(3, requires_grad=True)
    assert not Normal(loc, 2).sample().requires_grad
    Normal(loc, 2).rsample((5,)).sum().backward()
    assert loc.grad.tolist() == [5, 5, 5]


def test_what_is_computed_lazily_under_no_grad_still_has_a_graph():
    choice = Categorical(logits=torch.zeros(2, requires_grad=True))
    with torch.no_grad():
        choice.sample()
    assert choice.probs.requires_grad


def test_validation_names_the_cause_and_can_be_turned_off(monkeypatch):
    with pytest.raises(ValueError, match="Normal, loc must be in Real.*holds nan"):
        Normal(math.nan, 1)
    monkeypatch.setattr(Distribution, "_validate_args", True)
    Distribution.set_default_validate_args(False)
    assert Normal(0, -1).scale == -1


def test_users_write_their_own_distribution_and_formula(monkeypatch):
    class Standard(Normal):
        def __init__(self):
            super().__init__(0, 1)

    class Bare(Distribution):
        pass

    monkeypatch.setattr(kl, "_KL_REGISTRY", dict(kl._KL_REGISTRY))
    assert kl_divergence(Standard(), Normal(2, 1)) == 2
    register_kl(Standard, Normal)(lambda p, q: "left")
    register_kl(Normal, Standard)(lambda p, q: "right")
    assert kl_divergence(Normal(0, 1), Standard()) == "right"
    with pytest.warns(RuntimeWarning, match="two formulas"):
        assert kl_divergence(Standard(), Standard()) == "left"
    with pytest.raises(NotImplementedError, match="its own expand"):
        Standard().expand((2,))
    with pytest.warns(UserWarning, match="Bare has no arg_constraints"):
        Bare()


def test_gradcheck_says_which_gradient_is_wrong():
    x, y = (torch.rand(2, dtype=torch.float64, requires_grad=True) for _ in range(2))
    assert gradcheck(torch.mul, (x, y))
    with pytest.raises(RuntimeError, match="output 0 with respect to input 1 is wrong"):
        gradcheck(lambda a, b: a * b.detach(), (x, y))
    with pytest.warns(UserWarning, match="not float64"):
        assert not gradcheck(torch.exp, x.float(), raise_exception=False)
    with pytest.raises(NotImplementedError, match="forward-mode.*--backend torch"):
        gradcheck(torch.exp, x, check_forward_ad=True)


def test_assert_close_says_where_and_by_how_much():
    actual, expected = {"w": [torch.tensor([1.0, 2.5, 7])]}, {"w": [torch.tensor([1.0, 2, 3])]}
    with pytest.raises(AssertionError, match=r"at \['w'\]\[0\]: 2 of 3 .* at \(2,\), is 7.0 instead of 3.0"):
        assert_close(actual, expected)
    with pytest.raises(AssertionError, match="^step 3: got 1 instead of 2"):
        assert_close(1, 2, msg=lambda problem: f"step 3: {problem}")
    with pytest.raises(ValueError, match="both rtol and atol"):
        assert_close(actual, expected, atol=1)
    with pytest.raises(TypeError, match="bool with int"):
        assert_close(True, 1)
