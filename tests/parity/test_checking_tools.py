"""`gradcheck` and `assert_close` reach PyTorch's verdict."""

import collections
import itertools
import warnings

import numpy as np
import pytest
import torch

import minitorch


def verdicts(action):
    for library in (minitorch, torch):
        library.manual_seed(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                yield action(library)
        except Exception as error:
            yield type(error).__name__


def doubling(torch, backward, materialize=True):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.set_materialize_grads(materialize)
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            return backward(grad)

    return Double.apply


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ("torch.sin, x", True),
        ("torch.matmul, [x, y.T]", True),
        ("lambda a, b, n: (a * n, b.max(0).indices), (x, y, 3)", True),
        ("lambda a: a.view(-1), x * 2", True),
        ("lambda w: layer(x), layer.weight", True),
        ("torch.argmax, x", True),
        ("torch.exp, x, fast_mode=True", True),
        ("double(lambda g: g * 2), x", True),
        ("double(lambda g: g * 2.1), x", "GradcheckError"),
        ("double(lambda g: g * 2.1), x, rtol=0.1", True),
        ("double(lambda g: g * 2.1), x, raise_exception=False", False),
        ("double(lambda g: None), x", "GradcheckError"),
        ("double(lambda g: g * torch.nan), x", "GradcheckError"),
        ("double(lambda g: torch.full_like(g, 2)), x.sum()", "GradcheckError"),
        ("double(lambda g: g * (2 + torch.rand(()).double() / 1e6)), x", "GradcheckError"),
        ("double(lambda g: g * (2 + torch.rand(()).double() / 1e6)), x, nondet_tol=1e-5", True),
        ("double(lambda g: g * 2, materialize=False), x", "TypeError"),
        ("double(lambda g: g * 2, materialize=False), x, check_undefined_grad=False", True),
        ("lambda a: a.detach() * 2, x", "GradcheckError"),
        ("torch.exp, x.float()", "GradcheckError"),
        ("torch.exp, x.detach()", "ValueError"),
        ("torch.exp, x[:1].expand(2, 3)", "RuntimeError"),
    ],
)
def test_gradcheck(arguments, verdict):
    def action(torch):
        x, y = (torch.randn(2, 3, dtype=torch.float64, requires_grad=True) for _ in range(2))
        names = {"torch": torch, "x": x, "y": y, "layer": torch.nn.Linear(3, 2).double()}
        names["double"] = lambda *args, **kwargs: doubling(torch, *args, **kwargs)
        before = x.tolist()
        result = eval(f"torch.autograd.gradcheck({arguments})", names)
        assert (x.tolist(), x.grad) == (before, None)
        return result

    assert list(verdicts(action)) == [verdict, verdict]


SCALARS = ["1", "1.0", "1 + 1e-8", "1 + 1e-6", "np.float32(1)", "torch.nan", "None", "t(1.0)"]
TENSORS = [
    "t(1)", "t(True)", "t(1.0)", "t(1 + 5e-6)", "t(1.0001)", "t(1.0).double()", "t(1.001).half()",
    "t(torch.inf)", "t(torch.nan)", "torch.nn.Parameter(t(1.0))",
]  # fmt: skip
OTHERS = [
    ["t(2**60)", "t(2**60 + 1)"],
    ["True", "False", "np.True_", "'1'"],
    ["torch.eye(2)", "torch.eye(2).T", "t([1.0])", "np.ones(1)", "np.ones(1, np.float32)"],
    ["[1.0]", "(1.0,)", "[1.0, 2]", "{'a': t(1.0)}", "OrderedDict(a=t(2.0))", "{'b': t(1.0)}"],
]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"check_dtype": False, "allow_subclasses": False},
        {"rtol": 0, "atol": 0.01, "equal_nan": True, "check_stride": True},
    ],
)
@pytest.mark.parametrize("values", [SCALARS, TENSORS, *OTHERS])
def test_assert_close_on_every_pair(values, options):
    for pair in itertools.product(values, repeat=2):

        def action(torch, pair=pair):
            names = {"torch": torch, "t": torch.tensor, "np": np, "OrderedDict": collections.OrderedDict}
            return torch.testing.assert_close(*(eval(value, names) for value in pair), **options)

        ours, theirs = verdicts(action)
        assert ours == theirs, pair
