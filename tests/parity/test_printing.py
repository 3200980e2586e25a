"""The printed form of tensors, character for character."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import minitorch

options = st.fixed_dictionaries(
    {},
    optional={
        "precision": st.integers(0, 9),
        "threshold": st.integers(0, 50),
        "edgeitems": st.integers(0, 4),
        "linewidth": st.integers(5, 120),
        "profile": st.sampled_from(["short", "full"]),
        "sci_mode": st.booleans(),
    },
)


@st.composite
def arrays(draw):
    shape = draw(
        st.lists(st.integers(0, 9), max_size=4) | st.sampled_from([[40], [1001], [35, 35], [2, 600]])
    )
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    values = np.asarray(
        random.uniform(0.1, 1, shape) * random.choice(draw(st.sampled_from([[1], [1, -1]])), shape)
    )
    values *= 10.0 ** random.integers(0, draw(st.integers(1, 5)), shape) * 10.0 ** draw(st.integers(-6, 9))
    if draw(st.booleans()):
        values = values.round()
    special = draw(st.sampled_from([None, 0.0, -0.0, np.nan, np.inf, -np.inf]))
    if special is not None:
        values = np.where(random.random(shape) < 0.3, special, values)
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(
            draw(st.sampled_from(["f4", "f4", "f8", "f2", "i8", "i4", "u1", "?"]))
        )


@settings(max_examples=settings.default.max_examples * 12)
@given(arrays(), st.just({}) | options, st.sampled_from(["plain", "leaf", "result", "parameter"]))
def test_repr(array, options, kind):
    def printed(library):
        tensor = library.tensor(array)
        if array.dtype.kind == "f" and kind != "plain":
            tensor.requires_grad_()
            tensor = {"leaf": tensor, "result": tensor * 1, "parameter": library.nn.Parameter(tensor)}[kind]
        library.set_printoptions(**options)
        try:
            return repr(tensor)
        finally:
            library.set_printoptions(profile="default")

    assert printed(minitorch) == printed(torch)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_default_dtype_goes_unsaid(dtype):
    def printed(library):
        library.set_default_dtype(library.float64)
        try:
            return repr(library.ones(2, dtype=getattr(library, dtype)))
        finally:
            library.set_default_dtype(library.float32)

    assert printed(minitorch) == printed(torch)
