"""Elementwise functions, reductions, sorting and products, against PyTorch."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parity.tensor_checks import DTYPES, arrays, distinct, same, seeds, shapes, sizes

NUMERIC = ["float32", "float64", "int64", "int32"]
UNARY = """abs neg relu sigmoid tanh exp expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan
    asin acos atan sinh cosh atanh erf erfinv floor ceil trunc round sign square""".split()  # noqa: SIM905
numbers = st.sampled_from([2, 0, 1, 3, -1, 0.5, -1.5, 0.0, True])
dims = st.integers(-3, 3)


@st.composite
def broadcastable(draw, count=2, dtypes=DTYPES, special=False):
    shape = draw(shapes())
    variants = st.sampled_from([shape, shape, shape[1:], (), tuple(1 if n == 3 else n for n in shape)])
    return [draw(arrays(draw(variants), dtypes, special)) for _ in range(count)]


@given(arrays(dtypes=NUMERIC, special=True))
def test_unary(x):
    for name in UNARY:
        same(f"torch.{name}(x)", x)
        same(f"x.clone().{name}_()", x, grads=name != "atanh")  # PyTorch has no gradient for atanh_
    same("x.isnan(), x.isinf(), x.isfinite(), x.logical_not(), x.nan_to_num()", x, layout=False)


@pytest.mark.parametrize(
    "operator", ["+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&", "|", "^"]
)
@given(broadcastable(), numbers)
def test_operators_broadcast_and_promote(operator, pair, number):
    same(f"x {operator} y", *pair, layout=False)
    same(f"x {operator} n", pair[0], n=number)
    same(f"n {operator} x", pair[0], n=number, grads=operator != "%")


@pytest.mark.parametrize("name", ["add_", "sub_", "mul_", "div_", "copy_", "remainder_", "clamp_min_"])
@given(broadcastable(dtypes=NUMERIC))
def test_in_place_arithmetic(name, pair):
    same(f"x.clone().{name}(y)", *pair)


@given(broadcastable(dtypes=NUMERIC), numbers)
def test_binary_functions(pair, number):
    for code in [
        "torch.add(x, y, alpha=2)", "x.sub(other=y, alpha=3)", "x.div(y, rounding_mode='floor')",
        "x.div(y, rounding_mode='trunc')", "torch.fmod(x, y)", "x ** y", "x ** n", "2 ** x", "x.atan2(y)",
        "torch.maximum(x, y)", "torch.min(x, y)", "x.clamp(n)", "x.clamp(max=n)", "x.clamp(-1, 1)",
        "x.clamp(min=y)", "x.clamp(y, y + 1)", "torch.where(x > 0, x, y)", "torch.where(x > 0, n, y)",
        "x.where(y > 0, y)", "x.masked_fill(y > 0, n)", "x.logical_and(y)", "x.logical_xor(y)", "x.equal(y)",
        "x.isclose(y, atol=1)", "torch.allclose(x, y, atol=9)", "str(torch.result_type(x, y))",
    ]:  # fmt: skip
        same(code, *pair, n=number, layout=False)
    same("x // y", *pair, grads=False, layout=False)
    same("x.clone().ge_(y)", *pair, grads=False)


@given(broadcastable(count=3, dtypes=["float32"]))
def test_fused_arithmetic(three):
    for code in [
        "x.addcmul(y, z, value=0.5)",
        "x.addcdiv(y, z + 5, value=2)",
        "x.lerp(y, z)",
        "x.lerp(y, 0.3)",
        "x.logaddexp(y)",
        "x.exp2()",
        "(x / 5 + 0.5).logit()",
        "(x / 7).round(decimals=2)",
    ]:
        same(code, *three, layout=False)


@given(broadcastable(dtypes=["float32"], special=True))
def test_nan_and_infinity(pair):
    for code in ["x.maximum(y)", "x.minimum(y)", "x.clamp(-1, 1)", "x.relu() * y", "x / y", "x * y"]:
        same(code, *pair, layout=False)


@given(arrays(dtypes=[*DTYPES, "float16"]), st.sampled_from([*DTYPES, "float16", "int8", "int16"]))
def test_casts(x, name):
    same(f"x.abs().to(torch.{name})" if x.dtype.kind == "f" else f"x.to(torch.{name})", x)
    same(f"x.type(), str(torch.promote_types(x.dtype, torch.{name})), x.tolist(), x.element_size()", x)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "amax", "amin", "var", "std", "logsumexp", "all", "any", "norm"]
)
@given(arrays(dtypes=["float32", "float64", "int32"]), dims | st.tuples(dims, dims), st.booleans())
def test_reductions(name, x, dim, keepdim):
    if name in ("var", "std", "norm") and x.dtype.kind != "f":
        x = x.astype(np.float32)
    if (name == "mean" and x.dtype.kind != "f") or (name in ("amax", "amin") and not x.size):
        dim = 0  # with two mistakes at once, either error would be right
    same(f"x.{name}(dim=d, keepdim=k)", x, d=dim, k=keepdim, layout=name != "logsumexp")
    if name != "logsumexp":
        same(f"torch.{name}(x)", x)


@given(arrays(dtypes=DTYPES, special=True), dims, st.booleans())
def test_reductions_along_one_dimension(x, dim, keepdim):
    for code in ["x.max(d, k)", "x.min(dim=d, keepdim=k)", "x.max()", "x.min()", "x.sum(axis=d, keepdims=k)"]:
        same(code, x, d=dim, k=keepdim, layout=False)
    if x.dtype != bool:
        same("x.argmax(d, k), x.argmin(d, k), x.argmax(), x.argmin(keepdim=k)", x, d=dim, k=keepdim)
    same("x.sort(dim=d, descending=k, stable=True)", x, d=dim, k=keepdim, layout=False)
    same("x.argsort(d, k)", x, d=dim, k=keepdim, layout=False)


@given(arrays(dtypes=NUMERIC), dims, st.booleans())
def test_products_and_running_totals(x, dim, keepdim):
    for code in ["x.prod()", "x.prod(d, k)", "x.cumsum(d)", "x.cumprod(d)", "x.count_nonzero(d)"]:
        same(code, x, d=dim, k=keepdim)
    if x.size or x.dtype.kind == "f":  # PyTorch's median of no integers is arbitrary
        same("x.median()", x)
    same("x.unique(return_inverse=True, return_counts=True)", x, grads=False, layout=False)
    same("x.long().flatten().abs().bincount(minlength=3), x.nonzero()", x, layout=False)


@given(arrays(special=True), dims)
def test_softmax(x, dim):
    same("x.softmax(d), torch.log_softmax(x, dim=d)", x, d=dim)


@given(
    arrays(shape=(3, 4)),
    st.sampled_from([0, 1, 2, 3, 0.5, -1, np.inf, -np.inf]),
    st.sampled_from([0, -1, None]),
)
def test_norms(x, p, dim):
    same("x.norm(p, d)", x, p=p, d=dim)
    same(
        "torch.linalg.vector_norm(x, p, d, True), torch.linalg.norm(x), torch.linalg.norm(x, 1)",
        x,
        p=p,
        d=dim,
    )
    same("x.var(d, False), x.std(d, correction=2), x.var(False), *torch.var_mean(x, d)", x, d=dim)


@given(shapes(1), seeds, dims, st.integers(1, 4), st.booleans())
def test_order_statistics(shape, seed, dim, k, flag):
    for code in ["x.topk(k, d, largest=f)", "x.kthvalue(k, d, f)", "x.median(d, f)"]:
        same(code, distinct(shape, seed), k=k, d=dim, f=flag)


@given(st.data(), shapes(0, 2), sizes, sizes, sizes)
def test_matmul(data, batch, n, k, m):
    left = data.draw(st.sampled_from([(*batch, n, k), (n, k), (k,), (1, n, k), (n, k + 1)]))
    right = data.draw(st.sampled_from([(*batch, k, m), (k, m), (k,), (2, 1, k, m)]))
    x, y = distinct(left, 1), distinct(right, 2)
    for code in [
        "x @ y",
        "x.mm(y)",
        "x.bmm(y)",
        "x.dot(y)",
        "x.outer(y)",
        "x.float() @ y",
        "x.long() @ y.long()",
    ]:
        if x.size and y.size or "float" not in code:
            same(code, x, y)
    same("torch.addmm(z, x, y, beta=0.5, alpha=2)", distinct((n, k)), distinct((k, m)), distinct((m,)))
    same("torch.baddbmm(z, x, y, beta=0)", distinct((2, n, k)), distinct((2, k, m)), distinct((n, 1)))


@given(st.lists(st.text("abc", max_size=3), min_size=1, max_size=3), st.text("abc", max_size=2), st.data())
def test_einsum(terms, result, data):
    dots = data.draw(st.sampled_from(["", "..."]))
    equation = ",".join(dots + term for term in terms) + data.draw(st.sampled_from([f"->{dots}{result}", ""]))
    size = {"a": 2, "b": 3, "c": 4}
    batches = st.sampled_from([(), (2,), (3, 1)] if dots else [()])
    operands = [
        distinct((*data.draw(batches), *map(size.get, term)), seed) for seed, term in enumerate(terms)
    ]
    same(lambda torch, *tensors: torch.einsum(equation, *tensors), *operands, layout=False)


def test_large_integers_are_not_close_without_a_tolerance():
    same("x.isclose(y, rtol=0, atol=0)", np.array([2**60, 2**60]), np.array([2**60, 2**60 + 1]), layout=False)


def test_broadcasting_returns_the_tensor_that_fits():
    same("[each is x for each in torch.broadcast_tensors(x, y)]", np.ones((2, 3)), np.ones(3))
