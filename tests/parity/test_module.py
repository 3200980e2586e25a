"""nn.Module, its containers and nn.init, side by side with PyTorch's."""

import inspect
import json
import operator
import sys
import warnings

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import minitorch
from tests.minitorch.module_scenarios import (
    RECORDING,
    SCENARIOS,
    assert_same,
    attempt,
    observe,
    plain,
    registries,
    tree,
)

many = settings(max_examples=4 * settings.default.max_examples)


def compare(steps):
    """`steps(library)` yields observations."""

    def run(library):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return [plain(seen, library) for seen in steps(library)]

    assert_same(run(minitorch), run(torch))


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_and_its_recording(name):
    theirs = observe(name, torch)
    assert_same(observe(name, minitorch), theirs)
    assert_same(json.loads(RECORDING.read_text(encoding="utf-8"))[name], theirs)


@pytest.mark.parametrize(
    "path",
    "Module Sequential ModuleList ModuleDict ParameterList ParameterDict Linear Bilinear Identity Flatten "  # noqa: SIM905
    "Unflatten LazyLinear DataParallel init parallel".split(),
)
def test_public_names_and_signatures(path):
    def signature(function):
        return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]

    theirs, ours = getattr(torch.nn, path), getattr(minitorch.nn, path)
    names = (
        ours.__all__
        if inspect.ismodule(ours)
        else [n for n in vars(theirs) if n[0] != "_" or n == "__init__"]
    )
    for name in set(names) - {"ipu", "xpu", "mtia"}:
        if inspect.isfunction(getattr(theirs, name)) and (path, name) != ("Module", "forward"):
            assert signature(getattr(ours, name)) == signature(getattr(theirs, name)), name
    if inspect.isclass(theirs):
        chain = [base.__name__ for base in theirs.__mro__ if base.__name__ != "Generic"]
        assert [base.__name__ for base in ours.__mro__] == chain


STEPS = {
    "__setattr__", "__delattr__", "add_module", "register_parameter", "register_buffer", "reset_parameters",
    "_wrapped_call_impl", "_call_impl", "forward", "train", "apply", "_apply", "state_dict",
    "_save_to_state_dict", "_load_from_state_dict", "get_submodule", "_infer_parameters",
}  # fmt: skip


@pytest.mark.parametrize(
    "action",
    [
        tree,
        lambda lib, nn: nn.Bilinear(1, 1, 1),
        lambda lib, nn: nn.Sequential(nn.Flatten(), nn.LazyLinear(1), nn.Unflatten(1, (1,)))(lib.ones(1, 1)),
        lambda lib, nn: nn.DataParallel(nn.Identity())(1),
        lambda lib, nn: tree(lib, nn).eval().double().apply(id).get_parameter("body.0.bias"),
        lambda lib, nn: tree(lib, nn).load_state_dict(tree(lib, nn).state_dict(), assign=True),
        lambda lib, nn: (nn.Sequential(nn.Tanh()) * 2 + nn.Sequential()).insert(0, nn.Tanh())[1:].pop(0),
        lambda lib, nn: (nn.ModuleList([nn.Tanh()]) + [nn.Tanh()]).pop(0),
        lambda lib, nn: nn.ModuleDict(
            {"a": nn.ParameterList([lib.ones(1)]), "b": nn.ParameterDict({"c": 1})}
        ),
    ],
)
def test_the_same_methods_run_in_the_same_order(action):
    def steps(library):
        calls = []

        def listen(frame, event, _):
            if event == "call" and frame.f_code.co_name in STEPS:
                owner = frame.f_locals.get("self")
                if isinstance(owner, library.nn.Module):
                    calls.append((type(owner).__name__, frame.f_code.co_name, frame.f_locals.get("name")))

        sys.setprofile(listen)
        try:
            action(library, library.nn)
        finally:
            sys.setprofile(None)
        return calls

    compare(steps)


VALUES = {
    "parameter": lambda lib: lib.nn.Parameter(lib.ones(1)),
    "tensor": lambda lib: lib.zeros(1),
    "buffer": lambda lib: lib.nn.Buffer(lib.ones(2)),
    "unsaved buffer": lambda lib: lib.nn.Buffer(lib.ones(3), persistent=False),
    "module": lambda lib: lib.nn.Tanh(),
    "none": lambda lib: None,
    "number": lambda lib: 3,
}
ATTRIBUTE_OPERATIONS = {
    "assign": setattr,
    "assign again": setattr,
    "delete": lambda module, name, _: delattr(module, name),
    "register_parameter": lambda module, name, value: module.register_parameter(name, value),
    "register_buffer": lambda module, name, value: module.register_buffer(name, value),
    "register_unsaved": lambda module, name, value: module.register_buffer(name, value, persistent=False),
    "add_module": lambda module, name, value: module.add_module(name, value),
}


def one_of(choices):
    return st.sampled_from(list(choices))


@many
@given(
    st.lists(
        st.tuples(one_of(ATTRIBUTE_OPERATIONS), one_of(["a", "a", "b", "eval"]), one_of(VALUES)), min_size=8
    )
)
def test_any_sequence_of_attribute_operations(operations):
    def steps(library):
        module = library.nn.Module()
        for operation, name, value in operations:
            yield attempt(ATTRIBUTE_OPERATIONS[operation], module, name, VALUES[value](library))
            yield registries(module), attempt(getattr, module, "a"), module.state_dict()

    compare(steps)


LIST_OPERATIONS = {
    "get": lambda layers, index, new: layers[index],
    "set": operator.setitem,
    "delete": lambda layers, index, new: operator.delitem(layers, index),
    "pop": lambda layers, index, new: layers.pop(index),
    "insert": lambda layers, index, new: layers.insert(index, new),
    "append": lambda layers, index, new: layers.append(new),
    "extend": lambda layers, index, new: layers.extend([new, new]),
    "slice": lambda layers, index, new: layers[index::2],
    "delete slice": lambda layers, index, new: operator.delitem(layers, slice(index, index + 2)),
}


@many
@given(one_of(["Sequential", "ModuleList"]), st.lists(st.tuples(one_of(LIST_OPERATIONS), st.integers(-4, 4))))
def test_any_sequence_of_list_operations(kind, operations):
    def steps(library):
        nn = library.nn
        layers = getattr(nn, kind)().extend([nn.Flatten(n) for n in range(3)])
        for number, (operation, index) in enumerate(operations, start=3):
            yield attempt(LIST_OPERATIONS[operation], layers, index, nn.Flatten(number))
            yield layers, list(layers._modules)

    compare(steps)


INITIALISERS = st.one_of(
    st.tuples(one_of(["uniform_", "normal_"]), st.tuples(st.floats(-1, 0), st.floats(0.5, 2))),
    st.tuples(
        one_of(["xavier_uniform_", "xavier_normal_", "orthogonal_", "constant_"]),
        st.tuples(st.floats(0.5, 2)),
    ),
    st.tuples(
        one_of(["kaiming_uniform_", "kaiming_normal_"]),
        st.tuples(
            st.floats(0, 3), one_of(["fan_in", "FAN_OUT"]), one_of(["leaky_relu", "relu", "tanh", "no"])
        ),
    ),
    st.tuples(
        st.just("trunc_normal_"),
        st.tuples(one_of([0, 1]), one_of([0.02, 1, 3]), one_of([-2, -0.3, 0]), one_of([1, 2, 6])),
    ),
    st.tuples(st.just("trunc_normal_"), st.tuples(st.just(0), st.just(1), one_of([0.6, 2]), one_of([3, 5]))),
    st.tuples(st.just("sparse_"), st.tuples(st.floats(0, 1))),
    st.tuples(st.just("dirac_"), st.tuples(st.integers(1, 3))),
    st.tuples(one_of(["eye_", "ones_", "zeros_"]), st.just(())),
)


@settings(max_examples=12 * settings.default.max_examples)
@given(
    INITIALISERS,
    st.lists(st.integers(0, 6), min_size=1, max_size=4),
    one_of(["float32", "float64"]),
    st.integers(0, 999),
)
def test_a_seed_gives_pytorchs_weights(initialiser, shape, dtype, seed):
    name, arguments = initialiser

    def steps(library):
        library.manual_seed(seed)
        weight = library.nn.Parameter(library.zeros(shape, dtype=getattr(library, dtype)))
        yield attempt(getattr(library.nn.init, name), weight, *arguments)
        yield weight.grad_fn, library.rand(1)

    compare(steps)
