"""Creation functions and random streams, against PyTorch."""

import collections
import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import minitorch

pytestmark = pytest.mark.filterwarnings("ignore")

# Each line gives the same printed result in both libraries, or an error of the same type.
EXPRESSIONS = """
tensor([1, 2.0])
tensor([True, 2])
tensor([])
tensor([[], []])
tensor([np.float64(1), 2])
tensor(np.float64(1))
tensor([np.float32(1), 2.0])
tensor([np.float16(1), 2.0])
tensor([np.float16(1), 2])
tensor([np.int32(1), 2])
tensor([np.int32(1), True])
tensor([np.zeros(2), np.zeros(2, "f4")])
tensor([tensor(1), tensor(2.0, dtype=float64)])
tensor([tensor([1]), tensor([2])])
tensor([tensor([1, 2]), tensor([2, 3])])
tensor([[1], [1, 2]])
tensor([[1], 2])
tensor([1, [2]])
tensor("a")
tensor(["a"])
tensor(None)
tensor([None])
tensor({1: 2})
tensor({1, 2})
tensor(range(3))
tensor(i for i in [1])
tensor(2**63)
tensor([300], dtype=uint8)
tensor([-1], dtype=uint8)
tensor([1.7], dtype=int64)
tensor([nan], dtype=int64)
tensor(1e50)
tensor([1], requires_grad=True)
tensor(np.array(["a"]))
tensor(np.array([1], object))
tensor(np.arange(3)[::-1])
tensor(np.ones((2, 3)).T).stride()
tensor(ones(2, 3).T).stride()
tensor(b"ab")
tensor(bytearray(b"ab"))
tensor(collections.deque([1, 2]))
tensor([1], dtype=int)
tensor([1], dtype=float)
tensor([1], dtype=np.float32)
tensor(ones(1, requires_grad=True))
tensor([ones((), requires_grad=True)])
as_tensor(ones(1, requires_grad=True), dtype=float64)
from_numpy([1])
from_numpy(np.arange(3)[::-1])
from_numpy(np.ones(2, ">f4"))
from_numpy(np.float32(1))
from_numpy(np.ones(2, "u2"))
zeros()
zeros(())
zeros(-1)
zeros(2.0)
zeros(2, 2.0)
zeros(size=(2,))
zeros(tensor(2), np.int64(1))
zeros(tensor([2, 3]))
zeros(np.array([2, 3]))
zeros((2,), 3)
zeros(2, out=ones(3, dtype=int64))
zeros(2, dtype=float32, out=ones(2, dtype=int64))
zeros(2, out=ones(2, requires_grad=True))
zeros(2, out=ones(2), requires_grad=True)
full((2,), 1)
full((2,), True)
full(2, 1)
full((2,), tensor(1.0, dtype=float64))
full((2,), np.float64(1))
full((2,), np.float32(1))
full((2,), np.int32(1))
full((2,), 300, dtype=uint8)
full((2,), -1, dtype=uint8)
full((2,), 1e50)
full((2,), 1e6, dtype=float16)
full((2,), 1.7, dtype=int64)
full((2,), inf, dtype=int64)
full_like(ones(2, dtype=int64), 1.7)
eye(2, 3)
eye(-1)
eye(2, dtype=torch.bool)
arange(0)
arange(-1)
arange(1, 5, 0)
arange(1, 0, -0.25)
arange(True)
arange(tensor(3))
arange(tensor(3.0, dtype=float64))
arange(0, 2.5, dtype=int64)
arange(0.5, 3.5, 1.5, dtype=int64)
arange(0, 2, 0.5, dtype=int64)
arange(0, 2, 0.5, dtype=int32)
arange(0.5, 5, 1.5, dtype=int32)
arange(-0.5, 3, dtype=int64)
arange(inf)
arange(3, dtype=torch.bool)
arange(end=3)
arange(start=1, end=3)
arange(1, end=3)
arange(np.float32(2))
linspace(0, 1, 0)
linspace(3, 1, 1)
linspace(0, 1, -1)
linspace(0, 10, 4, dtype=int64)
linspace(-0.5, 10.7, 5, dtype=int64)
linspace(-4, 3, 6, dtype=int64)
linspace(0, 1)
linspace(0, 1, 2.0)
linspace(tensor(0.0, dtype=float64), tensor(1), 2)
logspace(0, 2, 3)
logspace(0, 2, 4, 2, dtype=int64)
rand(2, dtype=int64)
randn(2, dtype=int64)
rand_like(ones(2, dtype=int64))
rand(())
randint(3, (2,))
randint(3, 3, (2,))
randint(3, 2)
randint(0, 3, 2)
randint(3.0, (2,))
randint(0, 300, (2,), dtype=uint8)
randint(3, size=(2,))
randint(1, 3, size=(2,))
randint(high=3, size=(2,))
randint(low=1, high=3, size=(2,))
randint(1, high=3, size=(2,))
randint(2, (2,), dtype=torch.bool)
randint(3, (2,), dtype=float32)
randint(tensor(3), (2,))
randint_like(ones(2), 3)
randint_like(ones(2), 1, 3)
randperm(-1)
randperm(0)
randperm(3, dtype=float32)
randperm(300, dtype=uint8).shape
normal(0, 1)
normal(0, -1, (2,))
normal(ones(2))
normal(ones(2), -ones(2))
normal(ones(2, 1), ones(3)).shape
normal(ones(2), ones(2, dtype=float64))
normal(1.0, ones(2, dtype=float64))
normal(ones(2, requires_grad=True), 1.0)
normal(ones(2, dtype=int64), 1.0)
normal(ones(2), 1.0, (2,))
normal(mean=0, std=1, size=(2,), dtype=float64)
bernoulli(ones(2) * 2)
bernoulli(ones(2, dtype=int64))
bernoulli(ones(2, dtype=int64), 0.5)
bernoulli(ones(2, requires_grad=True))
multinomial(ones(2), 3)
multinomial(ones(2), 0)
multinomial(zeros(2), 1)
multinomial(zeros(2), 2, True)
multinomial(tensor([0, 1.0, 0, 0]), 4)[0]
multinomial(-ones(2), 1)
multinomial(ones(2, 2, 2), 1)
multinomial(ones(2, dtype=int64), 1)
multinomial(ones(0, 2), 1)
multinomial(ones(0), 1, True)
zeros_like(ones(2, 3).T).stride()
zeros_like(ones(4, 6).T[::2]).stride()
zeros_like(ones(3).expand(2, 3)).stride()
zeros_like([1])
zeros_like(ones(2, 3).T, memory_format=torch.contiguous_format).stride()
FloatTensor()
FloatTensor(2, 3).shape
FloatTensor([1, 2])
FloatTensor((1, 2))
FloatTensor(Size([1, 2])).shape
FloatTensor(2.0)
FloatTensor(np.arange(2))
LongTensor(np.ones(2))
LongTensor([1.5])
FloatTensor(tensor([1]))
LongTensor(tensor([1]))
Tensor(tensor([1]))
FloatTensor(ones(1, requires_grad=True)).requires_grad
FloatTensor
FloatTensor.dtype
FloatTensor.is_cuda
isinstance(ones(1), FloatTensor)
torch.cuda.FloatTensor([1])
torch.cuda.FloatTensor
FloatTensor([1], device="cpu")
FloatTensor(np.array(2.0))
zeros(1, device="cuda")
scalar_tensor(1)
issubclass(FloatTensor, Tensor)
""".strip().splitlines()

seeds = st.integers(0, 2**64 - 1)
shapes = st.lists(st.integers(0, 7), max_size=3).map(tuple)
floats = st.sampled_from(["float32", "float64", "float16"])
TOLERANCE = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


def outcome(library, expression):
    names = {name: value for name, value in vars(library).items() if name not in ("int", "float", "range")}
    names |= {"torch": library, "np": np, "collections": collections, "nan": math.nan, "inf": math.inf}
    library.manual_seed(0)
    try:
        return repr(eval(expression, names))
    except Exception as error:
        return type(error)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(expression):
    expected = outcome(torch, expression)
    assert expected not in (NameError, SyntaxError)
    assert outcome(minitorch, expression) == expected


def same_draws(seed, draw, tolerance=0.0):
    """Twice, and then once more from the stream, to see that both libraries have spent as much of it."""
    results = []
    for library in (minitorch, torch):
        library.manual_seed(seed)
        results.append([each.numpy() for each in (draw(library), draw(library), library.randn(3))])
    for got, expected in zip(*results, strict=True):
        np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, strict=True)


@given(seeds, shapes, floats)
def test_rand(seed, shape, dtype):
    same_draws(seed, lambda t: t.rand(shape, dtype=getattr(t, dtype)))


@given(seeds, shapes, st.floats(-5, 5), st.floats(0, 5))
def test_uniform_is_exact_to_the_bit(seed, shape, low, width):
    same_draws(seed, lambda t: t.empty(shape).uniform_(low, low + width))


@given(seeds, shapes, floats, st.sampled_from(["size", "mean", "std", "both"]))
def test_normal(seed, shape, dtype, form):
    def draw(t):
        kind = getattr(t, dtype)
        if form == "size":
            return t.normal(1, 0.5, shape, dtype=kind)
        mean = t.full(shape, 1.0, dtype=kind) if form != "std" else 1.0
        return t.normal(mean, t.full(shape, 0.5, dtype=kind) if form != "mean" else 0.5)

    same_draws(seed, draw, TOLERANCE[dtype])


@given(
    seeds, st.permutations([0, 1, 2]), st.sampled_from([1, 5]), st.sampled_from(["rand_like", "randn_like"])
)
def test_like_follows_the_memory_order(seed, order, size, name):
    same_draws(seed, lambda t: getattr(t, name)(t.zeros(3, size, 7).permute(order)), 1e-5)


@given(seeds, shapes, st.integers(-100, 100), st.sampled_from([1, 10, 2**28 - 1, 2**28, 2**32, 2**60]))
def test_randint(seed, shape, low, span):
    same_draws(seed, lambda t: t.randint(low, low + span, shape))


@given(seeds, st.integers(0, 700))
def test_randperm(seed, n):
    same_draws(seed, lambda t: t.randperm(n))


@given(seeds, shapes, floats, st.none() | st.floats(0, 1))
def test_bernoulli(seed, shape, dtype, p):
    same_draws(seed, lambda t: t.bernoulli(t.rand(shape, dtype=getattr(t, dtype)), *[p] * (p is not None)))


@given(seeds, st.sampled_from([(9,), (1, 9), (4, 50)]), st.integers(1, 9), st.booleans(), st.booleans())
def test_multinomial(seed, shape, count, replacement, double):
    def draw(t):
        return t.multinomial(t.rand(shape, dtype=t.float64 if double else t.float32), count, replacement)

    same_draws(seed, draw)


@given(seeds, st.integers(0, 700), st.booleans())
def test_random_states_cross(seed, spent, from_pytorch):
    source, target = (torch, minitorch) if from_pytorch else (minitorch, torch)
    source.manual_seed(seed)
    source.rand(spent)
    source.randn(spent % 3)
    target.set_rng_state(target.from_numpy(source.get_rng_state().numpy()))
    assert target.initial_seed() == seed
    assert (
        target.randn(3).tolist() + target.rand(3).tolist()
        == source.randn(3).tolist() + source.rand(3).tolist()
    )


@given(st.floats(-9, 9), st.floats(-9, 9), st.integers(0, 40), floats)
def test_linspace_and_arange(start, end, steps, dtype):
    tolerance = 10 * TOLERANCE[dtype]
    same_draws(0, lambda t: t.linspace(start, end, steps, dtype=getattr(t, dtype)), tolerance)
    same_draws(0, lambda t: t.arange(start, start + steps, 0.3, dtype=getattr(t, dtype)), tolerance)


def test_short_and_long_draws_continue_one_stream():
    def draws(library):
        library.manual_seed(5)
        return [library.rand(count).numpy() for count in (3, 70_001, 5, 2**16, 2**16 - 1)]

    for ours, theirs in zip(draws(minitorch), draws(torch), strict=True):
        assert (ours == theirs).all()
