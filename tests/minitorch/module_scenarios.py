"""Things to do with nn.Module. Each scenario takes a library, and yields what it observes.

module_scenarios.json holds what PyTorch observes, so minitorch can be checked without it. After changing a
scenario, record it again with a Python that has PyTorch:  python -m tests.minitorch.module_scenarios
"""

import copy
import json
import math
import pickle
import warnings
from collections import OrderedDict, namedtuple
from contextlib import ExitStack
from pathlib import Path

RECORDING = Path(__file__).with_suffix(".json")
SCENARIOS = {}
Pair = namedtuple("Pair", "first second")


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def observe(name, torch):
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [plain(seen, torch) for seen in SCENARIOS[name](torch, torch.nn)]


def plain(value, torch):
    """The value as JSON data that does not depend on the library."""
    if isinstance(value, torch.nn.Module) or torch.nn.parameter.is_lazy(value):
        return repr(value)
    if isinstance(value, torch.Tensor):
        numbers = [float(f"{number:.7g}") for number in value.detach().reshape(-1).tolist()]
        return [f"{type(value).__name__} {value.dtype} {list(value.shape)} {value.requires_grad}", *numbers]
    if isinstance(value, dict):
        return [[key, plain(item, torch)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [plain(item, torch) for item in value]
    assert value is None or isinstance(value, str | int | float), value
    return value


def same(ours, theirs):
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-4, abs_tol=1e-5)
    return ours == theirs


def assert_same(ours, theirs):
    for number, (our, their) in enumerate(zip(ours, theirs, strict=True)):
        assert same(our, their), f"observation {number}:\n minitorch {our}\n PyTorch   {their}"


def attempt(function, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except Exception as error:
        return f"raises {type(error).__name__}"


def warned(function, *args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*args, **kwargs)
    return sorted({warning.category.__name__ for warning in caught})


def registries(module):
    own = [name for name in vars(module) if not name.startswith("_")]
    return (
        module._parameters,
        module._buffers,
        module._modules,
        sorted(module._non_persistent_buffers_set),
        own,
    )


def noting(log, text, result=None):
    def hook(*args):
        log.append(text)
        return result

    return hook


def wrap(nn, forward):
    return type(
        "Wrapped", (nn.Module,), {"forward": lambda self, *args, **kwargs: forward(*args, **kwargs)}
    )()


def tree(torch, nn):
    """A shared child, a tied weight, empty places, and both kinds of buffer."""
    root, shared = nn.Module(), nn.Linear(1, 1)
    root.body = nn.Sequential(shared, nn.Linear(1, 1, bias=False), shared)
    root.again = shared
    root.tied = shared.weight
    root.add_module("absent", None)
    root.register_buffer("count", torch.tensor(3))
    root.register_buffer("nothing", None)
    root.body.register_buffer("scratch", torch.ones(2), persistent=False)
    root.loose = torch.ones(1)
    return root


# ---- Building


@scenario
def a_fresh_module(torch, nn):
    yield {name: type(value).__name__ for name, value in sorted(vars(nn.Module()).items())}
    yield nn.Module.__call__ is nn.Module._wrapped_call_impl, nn.Module.__call__.__name__
    yield attempt(nn.Module, 1), attempt(nn.Module, size=1), attempt(nn.Module(), 1)

    class Other:
        def __init__(self, size=0):
            self.size = size

    class Both(nn.Module, Other):
        call_super_init = True

    yield Both(size=3).size


@scenario
def before_init(torch, nn):
    bare = nn.Module.__new__(nn.Module)
    for value in (nn.Parameter(torch.ones(1)), nn.ReLU(), nn.Buffer(torch.ones(1)), torch.ones(1)):
        yield attempt(setattr, bare, "x", value)
    for register in (bare.register_parameter, bare.register_buffer, bare.add_module):
        yield attempt(register, "y", None)
    yield attempt(bare), attempt(repr, bare), attempt(bare.state_dict)


@scenario
def refused_registrations(torch, nn):
    module = tree(torch, nn)
    for register in (module.register_parameter, module.register_buffer, module.register_module):
        yield [attempt(register, name, None) for name in ("", "a.b", 3, "forward", "loose")]
        yield [attempt(register, "new", value) for value in (3, [nn.ReLU()], nn.ReLU)]
    yield attempt(module.register_parameter, "new", torch.ones(1))


@scenario
def parameters_and_buffers(torch, nn):
    data = torch.ones(2)
    parameter = nn.Parameter(data)
    data.add_(1)
    yield parameter, repr(parameter), parameter * 2, parameter.data, parameter.detach(), data
    yield nn.Parameter(), nn.Parameter(parameter * 2).is_leaf, nn.Parameter(data=data, requires_grad=False)
    yield attempt(nn.Parameter, [1.0]), attempt(nn.Parameter, torch.tensor([1]))
    parameter.sum().backward()
    parameter.note = "mine"
    for twin in (copy.deepcopy(parameter), pickle.loads(pickle.dumps(parameter))):
        yield twin, twin.grad, hasattr(twin, "note")
    buffer = nn.Buffer(data, persistent=False)
    yield buffer, buffer.persistent, isinstance(buffer, nn.Buffer), isinstance(data, nn.Buffer)
    yield isinstance(buffer + 1, nn.Buffer), isinstance(copy.deepcopy(buffer), nn.Buffer)


@scenario
def registration_hooks(torch, nn):
    hooks, log, module = nn.modules.module, [], nn.Module()

    def note(owner, name, value):
        log.append((name, type(value).__name__))

    with ExitStack() as stack:
        stack.enter_context(hooks.register_module_parameter_registration_hook(note))
        stack.enter_context(hooks.register_module_buffer_registration_hook(note))
        stack.enter_context(hooks.register_module_module_registration_hook(note))
        module.layer = nn.Linear(1, 1, bias=False)
        module.layer.weight = module.layer = None
        module.register_buffer("empty", None)
        module.empty = torch.ones(1)
        nn.Sequential(nn.ReLU()).insert(0, nn.Tanh())
        stack.enter_context(hooks.register_module_module_registration_hook(lambda *_: nn.Tanh()))
        stack.enter_context(hooks.register_module_buffer_registration_hook(lambda m, n, b: b * 5))
        stack.enter_context(
            hooks.register_module_parameter_registration_hook(lambda m, n, p: nn.Parameter(-p))
        )
        module.add_module("added", nn.ReLU())
        module.layer = None
        module.empty = torch.ones(1)
        module.weight = nn.Parameter(torch.ones(1))
    yield log, registries(module)


# ---- Calling


@scenario
def forward_hook_order(torch, nn):
    hooks, log = nn.modules.module, []
    layer = wrap(nn, noting(log, "forward"))
    layer.register_forward_hook(noting(log, "post"))
    layer.register_forward_hook(noting(log, "post, prepended"), prepend=True)
    layer.register_forward_pre_hook(noting(log, "pre"))
    layer.register_forward_pre_hook(noting(log, "pre, prepended"), prepend=True)
    once = layer.register_forward_pre_hook(lambda *_: (log.append("once"), once.remove())[1])
    with (
        hooks.register_module_forward_pre_hook(noting(log, "global pre")),
        hooks.register_module_forward_hook(lambda *args: log.append(len(args)), with_kwargs=True),
    ):
        layer()
    layer()
    yield log
    with layer.register_forward_pre_hook(lambda m, args: setattr(m, "forward", lambda: "replaced")):
        yield layer(), layer()
    layer._compiled_call_impl = lambda x: "compiled"
    yield layer(1), "_compiled_call_impl" in layer.__getstate__()


@scenario
def hooks_replace_values(torch, nn):
    layer = wrap(nn, lambda *args, **kwargs: (args, kwargs))
    for returned in (None, 5, (5, 6), [5, 6], ()):
        with layer.register_forward_pre_hook(noting([], "", returned)):
            yield layer(1, k=2)
    for returned in (None, ((3,), {"j": 4}), (3,), [(3,), {}]):
        with layer.register_forward_pre_hook(noting([], "", returned), with_kwargs=True):
            yield attempt(layer, 1, k=2)
    with layer.register_forward_hook(lambda m, *seen: seen, with_kwargs=True, always_call=True):
        yield layer(1, k=2)
    with layer.register_forward_hook(lambda *_: 0):
        yield layer(1)
    yield [len(value) for name, value in vars(layer).items() if name.startswith("_forward")]


@scenario
def always_called_hooks(torch, nn):
    def fail(*_):
        raise KeyError("on purpose")

    for failing in ("pre", "forward", "post", "always"):
        log = []
        layer = wrap(nn, fail if failing == "forward" else lambda x: x + 1)
        layer.register_forward_pre_hook(lambda m, args: args[0] * 10)
        layer.register_forward_pre_hook(fail if failing == "pre" else noting(log, "pre"))
        layer.register_forward_hook(fail if failing == "always" else noting(log, "first"), always_call=True)
        layer.register_forward_hook(fail if failing == "post" else noting(log, "post"))
        layer.register_forward_hook(
            lambda m, *seen, log=log: log.append(seen), always_call=True, with_kwargs=True
        )
        with nn.modules.module.register_module_forward_hook(noting(log, "global"), always_call=True):
            yield attempt(layer, 1), log
    layer = wrap(nn, lambda: 1 / 0)
    layer.register_forward_hook(fail, always_call=True)
    yield attempt(layer), warned(attempt, layer)


@scenario
def backward_hooks_see(torch, nn):
    weight = torch.tensor([3.0], requires_grad=True)
    forwards = (
        lambda a, n, b: a * b * weight,
        lambda a, n, b: (a * weight, "text", b * 2, a.long()),
        lambda a, n, b: Pair(a * weight, a + 1),
        lambda a, n, b: [a * b * weight],
    )
    for forward in forwards:
        for needs in ((True, True), (True, False), (False, True), (False, False)):
            log, layer = [], wrap(nn, forward)
            layer.register_full_backward_pre_hook(lambda m, *seen, log=log: log.append(seen))
            layer.register_full_backward_hook(lambda m, *seen, log=log: log.append(seen))
            a, b = (torch.tensor([2.0], requires_grad=need) for need in needs)
            result = layer(a, 7 if needs[0] else torch.tensor([7]), b)
            yield type(result).__name__, warned(result[0].sum().backward), log, a.grad, b.grad


@scenario
def backward_hooks_replace(torch, nn):
    def run(pre=None, post=None, needs_grad=True):
        layer, x = nn.Linear(1, 1), torch.ones(1, requires_grad=needs_grad)
        if pre:
            layer.register_full_backward_pre_hook(pre)
        if post:
            layer.register_full_backward_hook(post)
        y = layer(x)
        y.backward(retain_graph=True)
        y.backward()
        return x.grad, layer.weight.grad, y.grad_fn.name()

    yield run(pre=lambda m, out: (out[0] * 10,))
    yield run(pre=lambda m, out: (out[0] * 10,), needs_grad=False)
    yield run(post=lambda m, into, out: (into[0] * 0 + 7,))
    yield run(pre=lambda m, out: (out[0] * 10,), post=lambda m, into, out: out)
    yield attempt(run, pre=lambda m, out: out * 2), attempt(run, post=lambda m, into, out: ())
    yield attempt(run, post=lambda m, into, out: out, needs_grad=False)
    yield run(post=lambda m, into, out: into, needs_grad=False)


@scenario
def backward_hook_order(torch, nn):
    hooks, log = nn.modules.module, []
    net = nn.Sequential(nn.Linear(1, 1), nn.Tanh())
    for name, module in net.named_modules():
        module.register_full_backward_hook(noting(log, f"post {name}"))
        module.register_full_backward_pre_hook(noting(log, f"pre {name}"))
    net.register_full_backward_hook(noting(log, "post, prepended"), prepend=True)
    net.register_full_backward_pre_hook(noting(log, "pre, prepended"), prepend=True)
    try:
        with (
            hooks.register_module_full_backward_pre_hook(noting(log, "global pre")),
            hooks.register_module_full_backward_hook(noting(log, "global post")),
        ):
            result = net(torch.ones(1, requires_grad=True))
        yield attempt(hooks.register_module_backward_hook, print), attempt(net.register_backward_hook, print)
    finally:
        hooks._global_is_full_backward_hook = None
    result.backward()
    yield log
    yield attempt(net(torch.ones(1)).relu_)
    with torch.no_grad():
        yield net(torch.ones(1)).relu_()


@scenario
def legacy_backward_hooks(torch, nn):
    hooks, log, x = nn.modules.module, [], torch.tensor([0.5], requires_grad=True)
    for layer in (
        nn.Tanh(),
        wrap(nn, lambda x: {"n": 1, "y": (x * 2).exp()}),
        wrap(nn, lambda x: (x * 2).exp()),
    ):
        layer.register_backward_hook(lambda m, into, out: log.append((into, out)) or (into[0] * 2,))
        result = layer(x)
        (result["y"] if isinstance(result, dict) else result).backward()
        yield log, x.grad, attempt(layer.register_full_backward_hook, print), warned(layer, x)
    try:
        layer = nn.Tanh()
        with hooks.register_module_backward_hook(noting(log, "global")):
            layer(x).backward()
    finally:
        hooks._global_is_full_backward_hook = None
    yield log[-1]


# ---- Walking and changing


@scenario
def walking(torch, nn):
    root = tree(torch, nn)
    yield [name for name, _ in root.named_children()], len(list(root.children()))
    for options in ({}, {"prefix": "p"}, {"remove_duplicate": False}):
        for walk in (root.named_modules, root.named_parameters, root.named_buffers):
            yield [name for name, _ in walk(**options)]
    yield list(root.parameters(recurse=False)), list(root.buffers(recurse=False))
    yield len(list(root.modules())), len(list(root.modules(remove_duplicate=False)))
    yield [name for name, _ in root.named_modules(memo={root.body})]
    visits = []
    yield root.apply(lambda module: visits.append(type(module).__name__)) is root, visits
    yield [name for name in dir(root) + dir(root.body) if name in ("body", "tied", "count", "loose", "0")]


@scenario
def paths(torch, nn):
    root = tree(torch, nn)
    for path in (
        "",
        "body.1",
        "body.1.weight",
        "body.1.bias",
        "body.scratch",
        "nothing",
        "absent",
        "loose",
        "x.y",
    ):
        yield [attempt(get, path) for get in (root.get_submodule, root.get_parameter, root.get_buffer)]
    for path in ("", "body.1", "body.new", "tied", "x.y", "absent"):
        yield [attempt(root.set_submodule, path, nn.Tanh(), strict) for strict in (True, False)]
    yield attempt(root.set_submodule, "again", 3), root


@scenario
def modes_and_gradients(torch, nn):
    root = tree(torch, nn)
    yield [module.training for module in root.eval().modules()], attempt(root.train, 1)
    root.body.train()
    yield [module.training for module in root.modules()]
    root.body(torch.ones(1)).backward()
    root.zero_grad(set_to_none=False)
    yield [parameter.grad for parameter in root.parameters()]
    root.zero_grad()
    yield [(parameter.grad, parameter.requires_grad) for parameter in root.requires_grad_(False).parameters()]


@scenario
def casts(torch, nn):
    root = tree(torch, nn)
    root.body(torch.ones(1)).backward()
    weight, grad = root.tied, root.tied.grad
    for cast in (
        root.double,
        root.half,
        root.float,
        root.cpu,
        lambda: root.to(torch.float64),
        lambda: root.to("cpu", torch.float32, True),
        lambda: root.to(torch.zeros(1, dtype=torch.float64)),
        lambda: root.to(device=torch.device("cpu"), dtype=torch.float32, non_blocking=True),
        lambda: root.type(torch.float64),
        lambda: root.to_empty(device="cpu"),
    ):
        yield cast() is root, root.again.weight is weight, weight.grad is grad, weight.is_leaf
        yield [str(tensor.dtype) for tensor in (weight, grad, root.count, root.body.scratch, root.loose)]
    yield attempt(root.to, torch.int64), attempt(root.to, "cpu", copy=True), attempt(root.to, "nowhere")
    yield attempt(root.type, torch.int64)


# ---- Saving


@scenario
def saving(torch, nn):
    root = tree(torch, nn)
    state = root.state_dict()
    yield type(state).__name__, state, state._metadata
    state["tied"].fill_(5)
    yield root.tied, root.state_dict(keep_vars=True)["tied"] is root.tied
    yield root.again.state_dict(destination={"x": 1}, prefix="a."), root.again.state_dict(None, "b.", True)
    yield warned(root.state_dict, None)


@scenario
def loading(torch, nn):
    edits = (
        {},
        {"tied": None, "body.1.weight": None},
        {
            "extra": 1,
            "body.9.weight": 1,
            "again.x": 1,
            "absent.x": 1,
            "body.scratch": 1,
            "tied.x": 1,
            "nothing": 1,
        },
        {"body.1.weight": torch.ones(2, 2)},
        {"count": 7},
        {"count": torch.tensor([7])},
        {"count": torch.tensor([7, 8])},
        {"body.1.weight": torch.ones(1, 1).double(), "_extra_state": 1},
    )
    for edit in edits:
        for strict in (True, False):
            root = tree(torch, nn)
            state = {key: value + 1 for key, value in root.state_dict().items()} | edit
            state = {key: value for key, value in state.items() if value is not None}
            result = attempt(root.load_state_dict, state, strict)
            yield str(result), root.tied, root.count, root.body[1].weight
    yield attempt(root.load_state_dict, [1]), attempt(root.load_state_dict, root)


@scenario
def loading_by_assignment(torch, nn):
    for keep_vars in (False, True):
        root, source = tree(torch, nn).requires_grad_(False), tree(torch, nn).double()
        root.load_state_dict(source.state_dict(keep_vars=keep_vars), assign=True)
        source.count.add_(1)
        yield root.tied, root.count, root.tied is root.again.weight, root.tied is source.tied


@scenario
def a_state_dict_that_was_assigned_keeps_assigning(torch, nn):
    state, first, second = nn.Linear(1, 1).double().state_dict(), nn.Linear(1, 1), nn.Linear(1, 1)
    first.load_state_dict(state, assign=True)
    second.load_state_dict(state)
    yield str(second.weight.dtype), dict(state._metadata)


@scenario
def state_hooks(torch, nn):
    log, net = [], nn.Sequential(nn.Linear(1, 1))

    def noting_arguments(text):
        return lambda *args: log.append(
            (text, [list(a) if isinstance(a, dict) else copy.copy(a) for a in args])
        )

    for module in net.modules():
        module.register_state_dict_pre_hook(noting_arguments("before saving"))
        module.register_state_dict_post_hook(noting_arguments("after saving"))
        module.register_load_state_dict_pre_hook(noting_arguments("before loading"))
        module._register_load_state_dict_pre_hook(noting_arguments("before loading, no module"))
        module.register_load_state_dict_post_hook(noting_arguments("after loading"))
    net.load_state_dict(net.state_dict())
    yield from log

    net = nn.Linear(1, 1)
    with net._register_state_dict_hook(lambda *_: {"other": 1}):
        yield net.state_dict()
    with net.register_state_dict_post_hook(lambda *_: {"other": 1}):
        yield attempt(net.state_dict)
    with net.register_load_state_dict_post_hook(lambda *_: 1):
        yield attempt(net.load_state_dict, net.state_dict())
    with net.register_load_state_dict_post_hook(lambda module, keys: keys.missing_keys.clear()):
        yield str(net.load_state_dict({}))
    old = {"w": torch.ones(1, 1), "bias": torch.ones(1)}
    with net.register_load_state_dict_pre_hook(lambda module, state, *_: state.update(weight=state.pop("w"))):
        yield str(net.load_state_dict(old)), list(old), net.weight


@scenario
def extra_state_and_versions(torch, nn):
    class Counter(nn.Module):
        _version = 4
        steps = 0

        def get_extra_state(self):
            return {"steps": self.steps}

        def set_extra_state(self, state):
            self.steps = state["steps"]

        def _load_from_state_dict(self, state, prefix, metadata, *rest):
            self.saw = dict(metadata)
            super()._load_from_state_dict(state, prefix, metadata, *rest)

    source, target = nn.Sequential(Counter()), nn.Sequential(Counter())
    source[0].steps = 9
    yield (
        source.state_dict(),
        str(target.load_state_dict(source.state_dict())),
        target[0].steps,
        target[0].saw,
    )
    yield str(target.load_state_dict({}, strict=False)), target[0].saw
    yield attempt(source.get_extra_state), attempt(source.set_extra_state, 1)


@scenario
def copying(torch, nn):
    root = tree(torch, nn)
    for twin in (copy.deepcopy(root), pickle.loads(pickle.dumps(root)), copy.copy(root)):
        yield (
            twin,
            twin.tied,
            twin.tied is twin.again.weight,
            twin.tied is root.tied,
            twin.body[0] is twin.again,
        )
    seen = []
    root.handle = root.register_forward_hook(print)
    root.register_load_state_dict_pre_hook(lambda module, *_: seen.append(module))
    twin = copy.deepcopy(root)
    twin.handle.remove()
    twin.load_state_dict(root.state_dict())
    yield len(root._forward_hooks), len(twin._forward_hooks), seen[0] is twin

    old = nn.ReLU.__new__(nn.ReLU)
    state = vars(nn.ReLU())
    old.__setstate__({k: v for k, v in state.items() if "kwargs" not in k and "state_dict" not in k})
    yield sorted(vars(old)) == sorted(state)


@scenario
def printing(torch, nn):
    for settings in ("", "a=1", "a=1\nb=2", "a=1\n"):
        module = type("Own", (nn.Module,), {"extra_repr": lambda self, text=settings: text})()
        yield module
        module.child = nn.Sequential(nn.Identity(3), nn.Sequential())
        yield nn.Sequential(module)
    yield nn.Bilinear(1, 2, 3), nn.Flatten(), nn.Unflatten(1, [2, 3]), nn.DataParallel(nn.Linear(1, 2, False))
    block = nn.Sequential(nn.ReLU())
    yield nn.ModuleList(), nn.ModuleList([block, block, nn.Tanh(), None, None, block])
    yield nn.ParameterList([torch.ones(2, 3).double(), 3, torch.ones(())]), nn.ParameterList()
    yield nn.ParameterDict({"b": torch.ones(2), "a": "text"}), nn.ParameterDict({"only": torch.ones(1)})


# ---- Containers and layers


@scenario
def sequential_arithmetic(torch, nn):
    net = nn.Sequential(OrderedDict(a=nn.ReLU(), b=nn.Tanh()))
    yield net[1:], net + net, net * 2, 2 * net[:1]
    yield [
        attempt(operation, other) for operation in (net.__add__, net.__iadd__) for other in (1, [nn.ReLU()])
    ]
    yield [attempt(operation, other) for operation in (net.__mul__, net.__imul__) for other in (0, 1.5)]
    net += nn.Sequential(nn.Sigmoid())
    yield net
    net = nn.Sequential(*net)
    net *= 2
    yield net, net(torch.ones(1)), nn.Sequential()(3)
    yield (
        attempt(nn.Sequential, [nn.ReLU()]),
        attempt(nn.Sequential, {"a": nn.ReLU()}),
        attempt(net.__getitem__, "a"),
    )
    layers = nn.ModuleList(net[:1])
    layers += [nn.Tanh()]
    yield layers + layers, attempt(layers, 1), attempt(nn.ModuleList, nn.ReLU()), attempt(nn.ModuleList, [1])


@scenario
def module_dict(torch, nn):
    layers = nn.ModuleDict({"z": nn.ReLU(), "a": nn.Tanh()})
    layers.update([("m", nn.Sigmoid()), ["z", nn.Identity()]])
    layers.update(nn.ModuleDict({"k": nn.ReLU()}))
    yield (
        layers,
        list(layers),
        list(layers.keys()),
        list(layers.values()),
        list(layers.items()),
        "a" in layers,
    )
    del layers["k"]
    yield (
        layers.pop("a"),
        len(layers),
        attempt(layers.pop, "a"),
        attempt(layers.__setitem__, "keys", nn.ReLU()),
    )
    yield [attempt(layers.update, source) for source in (3, [3], [("a",)], {1: nn.ReLU()}, {"a": 1})]
    layers.clear()
    yield layers


@scenario
def parameter_containers(torch, nn):
    one = torch.ones(1)
    listed = nn.ParameterList([one, "text"]).append(one * 2)
    listed += [nn.Parameter(one * 3)]
    listed[-4] = one * 4
    yield list(listed), listed[1:3].state_dict(), listed.state_dict(), len(listed)
    yield attempt(listed.__getitem__, 4), attempt(listed), attempt(listed.extend, one)

    named = nn.ParameterDict({"z": one, "a": 3})
    named.update(OrderedDict(y=one, b=one))
    yield list(named.items()), list(reversed(named)), named.state_dict(), named.get("no", 1), "a" in named
    yield named.setdefault("z", 0), named.setdefault("n"), named.popitem(), named.pop("y"), list(named.keys())
    yield named.copy(), named | nn.ParameterDict({"c": one}), named.fromkeys("pq"), list(named.values())
    yield (
        [attempt(named.__getitem__, key) for key in ("no", 1)],
        attempt(named.__delitem__, "no"),
        attempt(named, 1),
    )
    named |= nn.ParameterDict([("d", one)])
    yield list(named), named.clear(), list(named.parameters()), attempt(named.popitem)


@scenario
def layers(torch, nn):
    x = torch.randn(2, 3)
    for layer, inputs in (
        (nn.Linear(3, 2), [x]),
        (nn.Linear(3, 2, bias=False, dtype=torch.float64), [x.double()]),
        (nn.Linear(0, 2), [x[:, :0]]),
        (nn.Bilinear(3, 3, 1), [x, x]),
    ):
        result = layer(*inputs)
        result.sum().backward()
        yield result, layer.state_dict(), layer.weight.grad
    yield nn.Flatten(0)(x), nn.Unflatten(-1, (1, -1))(x), nn.Identity(1, k=2)(x) is x
    yield attempt(nn.Unflatten, 1, 3), attempt(nn.Unflatten, 1, (1.5,)), attempt(nn.Bilinear, 0, 1, 1)


@scenario
def lazy_layers(torch, nn):
    layer = nn.LazyLinear(2)
    weight = layer.weight
    yield (
        layer,
        layer.state_dict(),
        layer.has_uninitialized_params(),
        list(weight.size()),
        weight.requires_grad,
    )
    yield [
        attempt(use)
        for use in (lambda: weight.shape, weight.numel, weight.dim, weight.sum, lambda: weight + 1)
    ]
    yield (
        attempt(nn.init.zeros_, weight),
        attempt(layer._replicate_for_data_parallel),
        attempt(layer.requires_grad_),
    )
    twins = copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))
    optimizer = torch.optim.SGD(layer.double().to("cpu").parameters(), lr=1)
    layer.zero_grad()
    layer(input=torch.ones(3).double()).sum().backward()
    optimizer.step()
    yield layer, layer.weight is weight, weight, sorted(vars(layer)), len(layer._forward_pre_hooks)
    for twin in twins:
        yield twin(torch.ones(1)), twin
    for width in (3, 4):
        loaded = nn.LazyLinear(2)
        loaded.load_state_dict(layer.state_dict())
        yield loaded, loaded.weight, attempt(loaded, torch.ones(width))

    class Mean(nn.modules.lazy.LazyModuleMixin, nn.Module):
        def __init__(self):
            super().__init__()
            self.mean = nn.UninitializedBuffer()

        def initialize_parameters(self, x):
            if x.ndim:
                self.mean.materialize(x.shape)
                self.mean.copy_(x)

        def forward(self, x):
            return x - self.mean

    mean = Mean()
    yield mean.state_dict(), attempt(mean, torch.ones(())), mean(torch.ones(2)), mean.state_dict()


@scenario
def initialisers(torch, nn):
    init = nn.init
    for fill in (
        init.uniform_,
        init.normal_,
        init.xavier_uniform_,
        init.xavier_normal_,
        init.kaiming_uniform_,
    ):
        yield fill(nn.Parameter(torch.empty(2, 1, 2)))
    for fill in (
        init.kaiming_normal_,
        init.orthogonal_,
        init.trunc_normal_,
        init.eye_,
        init.ones_,
        init.zeros_,
    ):
        yield fill(nn.Parameter(torch.empty(2, 3)))
    yield init.sparse_(torch.empty(3, 2), 0.5), init.dirac_(torch.empty(4, 1, 2), groups=2)
    yield init.trunc_normal_(torch.empty(9), a=-0.5, b=0.5), init.trunc_normal_(torch.empty(9), a=1, b=4)
    yield [
        attempt(init.calculate_gain, name)
        for name in ("conv2d", "tanh", "relu", "leaky_relu", "selu", "gelu")
    ]
    vector = torch.empty(3)
    yield [attempt(fill, vector) for fill in (init.xavier_normal_, init.orthogonal_, init.eye_, init.dirac_)]
    yield (
        attempt(init.kaiming_normal_, torch.empty(1, 1), mode="both"),
        attempt(init.trunc_normal_, vector, a=3),
    )
    yield warned(init.kaiming_uniform_, torch.empty(0, 2)), warned(init.trunc_normal_, vector, mean=4.5)


@scenario
def clipping(torch, nn):
    def with_gradients():
        layer = nn.Linear(2, 2)
        (layer(torch.tensor([3.0, -4.0])) ** 2).sum().backward()
        return [*layer.parameters(), nn.Parameter(torch.ones(1))]

    for max_norm, norm_type in ((1, 2), (100, 2), (1, 1), (0.5, "inf"), (1, 3.0)):
        parameters = with_gradients()
        yield nn.utils.clip_grad_norm_(iter(parameters), max_norm, norm_type), [p.grad for p in parameters]
    weight = with_gradients()[0]
    yield nn.utils.clip_grad_value_(weight, 0.5), weight.grad, nn.utils.clip_grad_norm_([], 1)
    weight.grad[0, 0] = math.inf
    yield attempt(nn.utils.clip_grad_norm_, weight, 1, error_if_nonfinite=True)
    parameters = with_gradients()
    yield nn.utils.parameters_to_vector(parameters)
    nn.utils.vector_to_parameters(torch.arange(7.0), parameters)
    yield parameters


@scenario
def reparametrised_weights(torch, nn):
    utils = nn.utils
    cases = [(utils.weight_norm, utils.remove_weight_norm, {"dim": dim}) for dim in (0, 1, None, -1, -2)]
    cases += [(utils.spectral_norm, utils.remove_spectral_norm, {"n_power_iterations": n}) for n in (1, 3)]
    for add, remove, options in cases:
        layer, x = add(nn.ConvTranspose1d(2, 1, 2), **options), torch.randn(2, 1)
        (layer(x) * layer(x)).sum().backward()
        yield layer.state_dict(), [parameter.grad for parameter in layer.parameters()], layer.eval()(x)
        yield attempt(add, layer), remove(layer).state_dict(), attempt(remove, layer)
    yield utils.spectral_norm(nn.Linear(2, 2))(torch.ones(2)), utils.weight_norm(nn.Linear(1, 2), "bias").bias


if __name__ == "__main__":
    import torch

    lines = [f"{json.dumps(name)}: {json.dumps(observe(name, torch))}" for name in SCENARIOS]
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
