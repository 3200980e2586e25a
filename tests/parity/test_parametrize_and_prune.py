"""Parametrizations and pruning give PyTorch's values, gradients, keys, registries and order of calls."""

import copy
import io
import pickle

import pytest
import torch
import torch.nn.utils.prune

import minitorch
from tests.parity.programs import assert_agree, assert_same, assert_same_error, observed, with_gradients


def parametrization(torch, forward, right_inverse=None):
    methods = {"forward": staticmethod(forward)}
    if right_inverse:
        methods["right_inverse"] = staticmethod(right_inverse)
    return type("Custom", (torch.nn.Module,), methods)()


def registries(module):
    plain = [name for name in vars(module) if name[0] != "_"]
    hooks = [type(hook).__name__ for hook in module._forward_pre_hooks.values()]
    return type(module).__name__, list(module._parameters), list(module._buffers), sorted(plain), hooks


def called(torch, layer, *shape):
    layer.zero_grad()
    x = torch.randn(*shape, dtype=next(layer.parameters()).dtype, requires_grad=True)
    return copy.deepcopy(registries(layer)), snapshot(observed(torch, layer, layer(x), x))


def snapshot(value):
    if isinstance(value, list | tuple):
        return [snapshot(item) for item in value]
    return value.detach().clone() if hasattr(value, "detach") else value


def not_implemented(value):
    raise NotImplementedError


CHAINS = {
    "no inverse": [(lambda x: x.triu() + x.triu(1).T,)],
    "inverse": [(lambda x: x * 2, lambda x: x / 2)],
    "inverse not implemented": [(lambda x: x * 2, not_implemented)],
    "two": [(lambda x: x * 2, lambda x: x / 2), (lambda x: x + 1, lambda x: x - 1)],
    "rank one": [
        (lambda a, b: a.outer(b), lambda x: (x[0].clone(), x[1].clone())),
        (lambda x: -x, lambda x: -x),
    ],
}


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("leave", [True, False])
def test_register_assign_and_remove(chain, leave):
    def program(torch):
        parametrize, layer = torch.nn.utils.parametrize, torch.nn.Linear(3, 3)
        weight = layer.weight
        for functions in CHAINS[chain]:
            parametrize.register_parametrization(layer, "weight", parametrization(torch, *functions))
        seen = [called(torch, layer, 2, 3), called(torch, copy.deepcopy(layer), 2, 3)]
        seen += [parametrize.is_parametrized(layer, name) for name in (None, "weight", "bias")]
        seen.append(parametrize.type_before_parametrizations(layer).__name__)
        if chain in ("inverse", "two", "rank one"):
            layer.weight = torch.randn(3, 3)
            seen.append(called(torch, layer, 2, 3))
        parametrize.remove_parametrizations(layer, "weight", leave or chain == "rank one")
        return seen, called(torch, layer, 2, 3), layer.weight is weight

    assert_agree(program)


def test_buffers_transfer_and_modes():
    def program(torch):
        parametrize, norm = torch.nn.utils.parametrize, torch.nn.BatchNorm1d(3).eval()
        for name in ("running_var", "weight"):
            parametrize.register_parametrization(norm, name, parametrization(torch, torch.exp))
        other = parametrize.transfer_parametrizations_and_params(norm, torch.nn.BatchNorm1d(3).eval())
        shared = other.parametrizations.weight.original is norm.parametrizations.weight.original
        modes = [module.training for module in norm.modules()]
        seen = called(torch, norm, 2, 3), called(torch, other, 2, 3), shared, modes
        return seen, called(torch, parametrize.remove_parametrizations(norm, "running_var"), 2, 3)

    assert_agree(program)


def test_order_of_calls_and_the_cache():
    def program(torch):
        log, layer = [], torch.nn.Linear(2, 2)
        hooks = torch.nn.modules.module
        handles = [
            hooks.register_module_forward_pre_hook(lambda module, _: log.append(type(module).__name__)),
            hooks.register_module_module_registration_hook(lambda _, name, value: log.append(name)),
            hooks.register_module_parameter_registration_hook(lambda _, name, value: log.append(name)),
            hooks.register_module_buffer_registration_hook(lambda _, name, value: log.append(name)),
        ]
        try:
            for name in ("orthogonal", "spectral_norm"):
                getattr(torch.nn.utils.parametrizations, name)(layer)
            torch.nn.utils.parametrizations.weight_norm(layer, "bias")
            layer(torch.ones(2))
            with torch.nn.utils.parametrize.cached():
                with torch.nn.utils.parametrize.cached():
                    first = layer.weight
                log.append(layer.weight is first)
            log.append(layer.weight is first)
            torch.nn.utils.parametrize.remove_parametrizations(layer, "weight")
            for _ in range(2):
                torch.nn.utils.prune.random_unstructured(layer, "weight", 1)
            torch.nn.utils.prune.remove(layer, "weight")
        finally:
            for handle in handles:
                handle.remove()
        return log

    assert_agree(program)


LAYERS = {
    "wide": (lambda nn: nn.Linear(5, 3), (2, 5)),
    "tall": (lambda nn: nn.Linear(2, 4), (2, 2)),
    "square": (lambda nn: nn.Linear(4, 4).double(), (2, 4)),
    "conv": (lambda nn: nn.Conv2d(2, 3, (3, 2)), (1, 2, 4, 4)),
    "transposed": (lambda nn: nn.ConvTranspose1d(2, 3, 3), (1, 2, 4)),
}
READY_MADE = [
    *(("weight_norm", {"dim": dim}) for dim in (0, 1, None, -1, -2)),
    ("weight_norm", {"name": "bias"}),
    ("spectral_norm", {}),
    ("spectral_norm", {"name": "bias", "dim": 0}),
    ("spectral_norm", {"dim": -1, "n_power_iterations": 2}),
    *(
        ("orthogonal", {"orthogonal_map": name, "use_trivialization": base})
        for name in (None, "matrix_exp", "cayley", "householder")
        for base in (True, False)
    ),
]


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize(("name", "options"), READY_MADE)
def test_ready_made(kind, name, options):
    make, shape = LAYERS[kind]

    def program(torch):
        layer = getattr(torch.nn.utils.parametrizations, name)(make(torch.nn), **options)
        optimizer, seen = torch.optim.SGD(layer.parameters(), lr=0.1), []
        for training in (True, True, False):
            seen.append(called(torch, layer.train(training), *shape))
            optimizer.step()
        return seen

    assert_agree(program, tolerance=3e-5)


@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (4, 2)])
@pytest.mark.parametrize("base", [True, False])
def test_assigning_to_an_orthogonal_weight(shape, base):
    def program(torch):
        layer, seen = torch.nn.Linear(*shape), []
        torch.nn.utils.parametrizations.orthogonal(layer, "weight", "householder", use_trivialization=base)
        for value in (
            torch.eye(*shape).T,
            torch.randn(shape).T,
            torch.nn.init.orthogonal_(torch.empty(shape)).T,
        ):
            layer.weight = value
            seen.append(snapshot([layer.weight, *layer.state_dict().values()]))
        return seen

    assert_agree(program)


def test_weight_norm_reads_the_older_keys():
    def program(torch):
        old = torch.nn.Sequential(torch.nn.utils.weight_norm(torch.nn.Linear(3, 2)))
        new = torch.nn.Sequential(torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(3, 2)))
        new.load_state_dict(old.state_dict())
        return new[0].weight

    assert_agree(program)


@pytest.mark.parametrize(
    ("name", "shapes", "options"),
    [
        *(("matrix_exp", [shape], {}) for shape in [(1, 1), (4, 4), (2, 3, 3)]),
        *(("solve", [(2, 3, 3), shape], {}) for shape in [(3,), (2, 3), (3, 4), (5, 1, 3, 2)]),
        ("solve", [(3, 3), (2, 3)], {"left": False}),
        *(("householder_product", [(2, 4, 3), (2, count)], {}) for count in (1, 3)),
    ],
)
def test_linear_algebra(name, shapes, options):
    def program(torch):
        inputs = [(torch.randn(shape, dtype=torch.float64) * 3).requires_grad_() for shape in shapes]
        return with_gradients(torch, getattr(torch.linalg, name)(*inputs, **options), inputs)

    assert_agree(program, tolerance=1e-10)


PRUNINGS = {
    "identity": lambda torch: {},
    "random_unstructured": lambda torch: {"amount": 0.3},
    "l1_unstructured": lambda torch: {"amount": 5, "importance_scores": torch.randn(4, 3, 3)},
    "random_structured": lambda torch: {"amount": 1, "dim": -1},
    "ln_structured": lambda torch: {"amount": 0.4, "n": 1, "dim": 0},
    "custom_from_mask": lambda torch: {"mask": torch.rand(4, 3, 3) > 0.2},
}


@pytest.mark.parametrize("first", PRUNINGS)
@pytest.mark.parametrize("second", PRUNINGS)
def test_pruning_twice_then_removing(first, second):
    def program(torch):
        prune, layer, seen = torch.nn.utils.prune, torch.nn.Conv1d(3, 4, 3), []
        weight, optimizer = layer.weight, torch.optim.SGD(layer.parameters(), lr=0.1)
        for name in (first, second):
            getattr(prune, name)(layer, "weight", **PRUNINGS[name](torch))
            seen.append(called(torch, layer, 2, 3, 4))
            optimizer.step()
            seen.append(snapshot(layer.weight))  # stale until the next call
        seen.append([type(method).__name__ for method in next(iter(layer._forward_pre_hooks.values()))])
        seen.append(prune.is_pruned(torch.nn.Sequential(layer)))
        prune.remove(layer, "weight")
        return seen, called(torch, layer, 2, 3, 4), layer.weight is weight, prune.is_pruned(layer)

    assert_agree(program)


@pytest.mark.parametrize("method", ["L1Unstructured", "RandomUnstructured"])
def test_global_pruning(method):
    def program(torch):
        prune, net = torch.nn.utils.prune, torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Linear(4, 2))
        places = [(net[0], "weight"), (net[1], "weight"), (net[1], "bias")]
        for scores in (None, {places[0]: torch.randn(4, 3)}):
            prune.global_unstructured(places, getattr(prune, method), scores, amount=0.3)
        return called(torch, net, 2, 3), registries(net[1])

    assert_agree(program)


def test_a_method_of_ones_own_and_pruning_a_bare_tensor():
    def program(torch):
        class EveryOther(torch.nn.utils.prune.BasePruningMethod):
            PRUNING_TYPE = "unstructured"

            def compute_mask(self, t, default_mask):
                mask = default_mask.clone()
                mask.view(-1)[::2] = 0
                return mask

        layer = torch.nn.Linear(3, 3)
        for _ in range(2):
            EveryOther.apply(layer, "weight")
        bare = torch.nn.utils.prune.LnStructured(2, float("inf")).prune(torch.randn(3, 4))
        return called(torch, layer, 2, 3), bare

    assert_agree(program)


@pytest.mark.parametrize(("writer", "reader"), [(torch, minitorch), (minitorch, torch)])
def test_a_whole_pruned_layer_crosses(writer, reader):
    layer, file = writer.nn.Linear(3, 3), io.BytesIO()
    writer.nn.utils.prune.l1_unstructured(layer, "weight", 2)
    writer.nn.utils.prune.ln_structured(layer, "weight", 1, 2, 0)
    writer.save(layer, file)
    file.seek(0)
    loaded = reader.load(file, weights_only=False)
    outputs = {writer: layer(writer.ones(3)), reader: loaded(reader.ones(3))}
    assert_same(outputs[minitorch], outputs[torch])
    assert reader.nn.utils.prune.is_pruned(loaded)


@pytest.mark.parametrize(
    "mistake",
    [
        "add('nothing', torch.abs)",
        "add('weight', torch.sum)",
        "add('weight', torch.Tensor.double)",
        "add('weight', torch.abs, torch.Tensor.double)",
        "add('weight', torch.abs, lambda x: 3)",
        "add('weight', torch.abs); add('weight', torch.t)",
        "add('weight', torch.abs); add('weight', torch.abs, torch.t)",
        "add('weight', torch.abs); layer.weight = torch.ones(2, 3)",
        "add('weight', torch.abs, torch.abs); layer.weight = torch.ones(2, 3).double()",
        "add('weight', torch.abs, torch.abs); layer.weight = torch.nn.Parameter(torch.ones(2, 3))",
        "add('weight', torch.abs, torch.abs); y = layer.weight; layer.weight = y * 2; y.sum().backward()",
        "add('weight', torch.abs); pickle.dumps(layer)",
        "add('weight', torch.abs); prune.identity(layer, 'weight')",
        "parametrize.remove_parametrizations(layer, 'weight')",
        "ready.weight_norm(layer); parametrize.remove_parametrizations(layer, 'weight', False)",
        "ready.spectral_norm(layer, 'nothing')",
        "ready.spectral_norm(layer, dim=2)",
        "ready.spectral_norm(layer, n_power_iterations=0)",
        "ready.orthogonal(layer, 'bias')",
        "ready.spectral_norm(layer); ready.orthogonal(layer); layer.weight",
        "ready.orthogonal(layer, orthogonal_map='qr')",
        "ready.orthogonal(layer); layer.weight = torch.eye(3)",
        "ready.orthogonal(layer, 'weight', 'cayley', use_trivialization=False).weight = torch.eye(2, 3)",
        "torch.linalg.matrix_exp(layer.weight)",
        "torch.linalg.solve(torch.eye(2), torch.ones(3))",
        "torch.linalg.householder_product(layer.weight, layer.bias)",
        "prune.identity(layer, 'nothing')",
        "prune.l1_unstructured(layer, 'weight', 7)",
        "prune.l1_unstructured(layer, 'weight', 1.5)",
        "prune.l1_unstructured(layer, 'weight', -1)",
        "prune.l1_unstructured(layer, 'weight', '1')",
        "prune.l1_unstructured(layer, 'weight', 1, torch.ones(6))",
        "prune.random_structured(layer, 'bias', 1, 0)",
        "prune.ln_structured(layer, 'weight', 1, 2, 2)",
        "prune.custom_from_mask(layer, 'weight', torch.ones(3))",
        "prune.global_unstructured([(layer, 'weight')], prune.RandomStructured, amount=1)",
        "prune.remove(layer, 'weight')",
        "prune.BasePruningMethod()",
        "prune.identity(layer, 'weight'); copy.deepcopy(layer)",
    ],
)  # fmt: skip
def test_errors(mistake):
    def program(torch):
        layer, utils = torch.nn.Linear(3, 2), torch.nn.utils

        def add(name, *functions):
            utils.parametrize.register_parametrization(layer, name, parametrization(torch, *functions))

        tools = {"parametrize": utils.parametrize, "ready": utils.parametrizations, "prune": utils.prune}
        exec(mistake, {"torch": torch, "layer": layer, "add": add, "copy": copy, "pickle": pickle, **tools})

    assert_same_error(program)
