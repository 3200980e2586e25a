"""Every stop of the examples, and what today's PyTorch does differently from older articles.

Each class needs a fixture `torch`, so the same tests run on minitorch and on PyTorch. A stop is asserted
on the example's trace, then found in its default view. What an example cannot show has a script here.
"""

import contextlib
import functools
import importlib
import io
import pickle
import re
import runpy
import sys

import pytest

import minitorch
import tracer
from tests.tracer.support import events, screen, trace_of_source
from tracer import examples
from tracer.analysis.focus import Focus, focus
from tracer.analysis.state.registries import RegistryHistory
from tracer.trace.tables import ATTRIBUTES, REGISTRIES
from tracer.trace.values import leaves
from tracer.ui.drawing import draw
from tracer.views.diagrams.figure import Figure


class Walk:
    """One run of an example: its trace, what it printed, and its default view."""

    def __init__(self, trace, printed):
        assert (trace.complete, trace.failure) == (True, None)
        self.trace, self.printed, self.history = trace, printed, RegistryHistory(trace)
        self.view = " ".join(screen(trace).replace("│", " ").split())  # rows may wrap

    def all(self, **wanted):
        return events(self.trace, **wanted)

    def first(self, **wanted):
        return self.all(**wanted)[0]

    def inside(self, outer, **wanted):
        return [event for event in self.all(**wanted) if outer in self.callers(event)]

    def callers(self, event):
        chain = []
        while event.parent is not None:
            event = self.trace.event(event.parent)
            chain.append(event)
        return chain

    def stack(self, event):
        return [name(each) for each in (*reversed(self.callers(event)), event)]

    def before(self, event, registry, module=None):
        owner = event.module if module is None else module
        return list(self.history.entries(owner, registry, self.history.before(event.step)))

    def after(self, event, registry, module=None):
        owner = event.module if module is None else module
        return list(self.history.entries(owner, registry, self.history.after(event)))

    def shows(self, *phrases):
        """The default view has these, in this order."""
        position = 0
        for phrase in phrases:
            position = self.view.find(phrase, position)
            assert position >= 0, f"{phrase!r} is missing, or out of order, in:\n{screen(self.trace)}"
            position += len(phrase)


@functools.cache
def walk_of(example, torch):
    """The example runs in this process, which spares each an import of its backend."""
    with contextlib.ExitStack() as stack:
        if torch is minitorch:
            stack.enter_context(_as_torch(examples.SIMULATED_DEVICES.get(example, 0)))
        output = stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        with tracer.record(torch.__name__) as recording:
            runpy.run_path(str(examples.path_of(example)), run_name="__main__")
    return Walk(recording.trace, output.getvalue())


@contextlib.contextmanager
def _as_torch(devices):
    names = ("", ".nn", ".nn.functional", ".nn.modules", ".nn.modules.module")
    with pytest.MonkeyPatch.context() as patch:
        for each in names:
            patch.setitem(sys.modules, f"torch{each}", importlib.import_module(f"minitorch{each}"))
        minitorch.simulate_devices(devices)
        try:
            yield
        finally:
            minitorch.simulate_devices(0)


def name(event):
    return event.function.rpartition(".")[2]


def argument(event, wanted):
    return next(each.value.text for each in event.args if each.name == wanted)


def yielded(event):
    return [leaf.text for leaf in leaves(event.result) if getattr(leaf, "type", None) == "str"]


class Walkthrough:
    @pytest.fixture
    def walk(self, torch):
        return walk_of(self.example, torch)


class TestLeNet(Walkthrough):
    example = "lenet"

    def test_module_init_comes_first_and_makes_empty_registries(self, walk):
        first = walk.trace.children(walk.first(function="LeNet.__init__").step)[0]
        assert first.function == "Module.__init__"
        assert [walk.after(first, registry) for registry in REGISTRIES] == [[], [], []]
        assert walk.after(first, ATTRIBUTES) == ["training"]
        walk.shows("LeNet.__init__", "Module.__init__ _parameters {} _buffers {} _modules {}")

    def test_a_layer_is_a_module_of_its_own(self, walk):
        chain = walk.all(kind="init", path="conv1")
        assert [e.function for e in chain] == ["Conv2d.__init__", "_ConvNd.__init__", "Module.__init__"]
        assert [e.parent for e in chain[1:]] == [e.step for e in chain[:-1]]
        assert chain[0].module != walk.first(function="LeNet.__init__").module
        walk.shows("conv1: Conv2d.__init__ → _ConvNd.__init__ → Module.__init__")

    def test_weight_and_bias_are_filed_and_then_filled(self, walk):
        filed = walk.all(kind="setattr", path="conv1", registry="_parameters")
        reset = walk.first(function="_ConvNd.reset_parameters")
        assert [e.name for e in filed] == walk.before(reset, "_parameters") == ["weight", "bias"]
        assert {"kaiming_uniform_", "uniform_"} <= {name(e) for e in walk.inside(reset, namespace="nn.init")}
        walk.shows("__setattr__ weight", "{+weight}", "{weight, +bias}", "reset_parameters → nn.init.")

    def test_conv1_appears_in_modules(self, walk):
        assignment = walk.first(kind="setattr", name="conv1")
        assert (walk.before(assignment, "_modules"), walk.after(assignment, "_modules")) == ([], ["conv1"])
        walk.shows("_modules {+conv1}")

    def test_conv2_is_built_before_it_is_registered(self, walk):
        built = walk.first(function="Conv2d.__init__", path="conv2")
        assert walk.after(built, "_parameters") == ["weight", "bias"]
        assert walk.after(built, "_modules", walk.callers(built)[0].module) == ["conv1"]
        walk.shows("conv2: Conv2d.__init__", "not yet registered: _modules {conv1}")

    def test_setattr_files_conv2(self, walk):
        assignment = walk.first(kind="setattr", name="conv2")
        assert (assignment.function, assignment.registry) == ("Module.__setattr__", "_modules")
        assert walk.after(assignment, "_modules") == ["conv1", "conv2"]
        walk.shows("not a Parameter, but a Module", "__setattr__ conv2: a Module → _modules {conv1, +conv2}")

    def test_forward_wires_the_layers(self, walk):
        forward = walk.first(function="LeNet.forward")
        assert walk.callers(forward)[-1].kind == "call"
        calls = walk.inside(forward, kind="call")
        assert [(e.path, e.args[0].value.shape, e.result.shape) for e in calls] == [
            ("conv1", (1, 3, 32, 32), (1, 6, 28, 28)),
            ("conv2", (1, 6, 14, 14), (1, 16, 10, 10)),
            ("fc1", (1, 400), (1, 120)),
            ("fc2", (1, 120), (1, 84)),
            ("fc3", (1, 84), (1, 2)),
        ]
        shapes = ["[1,6,28,28]", "[1,6,14,14]", "[1,16,10,10]", "[1,16,5,5]", "[1,400]", "[1,120]", "[1,84]"]
        walk.shows("__call__", "LeNet.forward", *shapes, "[1,2]", "61,326 parameters")

    def test_today_only_a_parameter_is_assigned_through_a_register_method(self, walk):
        assert not walk.all(kind="add_module")
        registered = walk.inside(walk.first(kind="setattr", name="weight"), kind="register")
        assert [name(e) for e in registered] == ["register_parameter"]
        walk.shows("a Parameter → register_parameter")

    def test_today_the_eight_dicts_are_among_17_attributes(self, torch):
        attributes = vars(torch.nn.Module())
        hooks = ["backward", "forward", "forward_pre", "state_dict", "load_state_dict_pre"]
        assert len(attributes) == 17
        assert [type(attributes[registry]) for registry in REGISTRIES] == [dict] * 3
        assert {type(attributes[f"_{kind}_hooks"]).__name__ for kind in hooks} == {"OrderedDict"}

    def test_today_a_missing_forward_fails_only_in_the_call(self, torch):
        trace = trace_of_source("net = nn.Module()\nnet(1)", torch, raises=NotImplementedError)
        assert [e.error for e in events(trace, kind="init")] == [None]
        assert [e.error for e in events(trace, kind="call")] == ["NotImplementedError"]


class TestSequential(Walkthrough):
    example = "sequential"

    def test_the_layer_is_built_and_then_added(self, walk):
        chain, added = walk.all(kind="init", path="conv"), walk.first(kind="add_module")
        assert len(chain) == 3 and chain[0].end < added.step
        assert (walk.before(added, "_modules"), walk.after(added, "_modules")) == ([], ["conv"])
        walk.shows(
            "Conv2d.__init__ → _ConvNd.__init__ → Module.__init__", "add_module conv → _modules {+conv}"
        )
        diagram = draw(Figure(focus(walk.trace, Focus()), "sequence"), "mmd").decode()
        assert diagram.index("ConvNd") < diagram.index("+conv")

    def test_a_registration_hook_replaces_the_module(self, walk):
        added = walk.first(kind="add_module", name="activation")
        [hook] = walk.inside(added, kind="hook")
        assert (hook.hook, hook.scope, hook.replaced) == ("registration", "global", True)
        child = walk.trace.modules[walk.history.children(added.module)["activation"]]
        assert walk.trace.classes[child.cls].name == "GELU"
        walk.shows("add_module activation", "registration hook prefer_gelu: replaced the value with GELU")

    def test_the_class_hierarchy_is_shallow(self, walk):
        classes = walk.trace.classes
        assert {c.name: [classes[base].name for base in c.bases] for c in classes} == {
            "Module": [],
            **{direct: ["Module"] for direct in ("Sequential", "ReLU", "GELU", "_ConvNd", "_NormBase")},
            "Conv2d": ["_ConvNd"],
            "_BatchNorm": ["_NormBase"],
            "BatchNorm2d": ["_BatchNorm"],
        }
        diagram = draw(Figure(focus(walk.trace, Focus()), "classes"), "gv").decode()
        assert all(c.name in diagram for c in classes)
        walk.shows("ReLU.__init__ → Module.__init__")

    def test_module_init_avoids_its_own_interception(self, walk):
        inits = walk.all(function="Module.__init__")
        assert len(inits) == 5
        assert not [e for init in inits for e in walk.inside(init, kind="setattr")]
        walk.shows("by super().__setattr__")

    def test_today_modules_is_a_dict_and_some_chains_are_longer(self, walk):
        assert list(walk.history.children(walk.first(kind="add_module").module)) == [
            "conv",
            "norm",
            "activation",
        ]
        chain = [e.function for e in walk.all(kind="init", path="norm")]
        assert chain == ["_BatchNorm.__init__", "_NormBase.__init__", "Module.__init__"]
        walk.shows(" → ".join(chain), "_modules {conv, +norm}")


class TestHooks(Walkthrough):
    example = "hooks"

    def test_a_call_without_hooks_goes_straight_to_forward(self, walk):
        assert walk.first(kind="call").hooks == 0
        assert walk.stack(walk.first(kind="forward")) == ["_wrapped_call_impl", "_call_impl", "forward"]
        walk.shows("__call__ is _wrapped_call_impl → _call_impl: no hooks → Linear.forward")

    def test_a_compiled_call_takes_the_place_of_call_impl(self, torch):
        source = "layer = nn.ReLU()\nlayer._compiled_call_impl = lambda x: 'compiled'\nlayer(1)"
        trace = trace_of_source(source, torch)
        assert [e.result.text for e in events(trace, kind="call")] == ["'compiled'"]
        assert not {"_call_impl", "forward"} & {name(e) for e in trace.events}

    def test_the_order_of_hooks(self, walk):
        ran = [e for e in walk.inside(walk.all(kind="call")[1]) if e.kind in ("hook", "forward")]
        assert [(name(e), e.hook, e.scope) for e in ran] == [
            ("announce", "forward_pre", "global"),
            ("double_input", "forward_pre", "local"),
            ("forward", None, None),
            ("report_shape", "forward", "global"),
            ("clip_output", "forward", "local"),
        ]
        walk.shows("5 hooks", "announce", "double_input", "Linear.forward", "report_shape", "clip_output")

    def test_the_backward_hook_fires_during_backward(self, walk):
        [hook] = walk.all(kind="hook", hook="backward")
        assert walk.callers(hook)[-1].function == "Tensor.backward"
        walk.shows("5 hooks", "Tensor.backward", "backward hook report_gradient")

    def test_forward_skips_the_hooks_and_handles_remove_them(self, walk):
        [direct] = walk.all(kind="forward", parent=None)
        assert not walk.inside(direct, kind="hook")
        assert [e.hooks for e in walk.all(kind="call")] == [0, 5, 0]
        walk.shows("called directly", "RemovableHandle.remove", "_call_impl: no hooks")

    def test_today_call_is_an_alias_and_module_has_no_backward(self, walk, torch):
        assert {e.function for e in walk.all(kind="call")} == {"Module._wrapped_call_impl"}
        assert torch.nn.Module.__call__ is torch.nn.Module._wrapped_call_impl
        assert not hasattr(torch.nn.Module.__call__, "__wrapped__")
        assert not hasattr(torch.nn.Module, "backward")

    def test_today_children_run_only_if_forward_calls_them(self, torch):
        source = "net = nn.Identity()\nnet.child = nn.ReLU()\nnet(torch.ones(1))"
        assert [e.path for e in events(trace_of_source(source, torch), kind="forward")] == [""]


class TestFunctional(Walkthrough):
    example = "functional"

    def test_layer_function_kernel(self, walk):
        conv, pool = (
            walk.inside(walk.first(function=f"{c}.forward"), kind="kernel") for c in ("Conv2d", "MaxPool2d")
        )
        assert walk.stack(conv[0])[2:5] == ["forward", "_conv_forward", "conv2d"]
        assert ("F", "max_pool2d") in [(e.namespace, name(e)) for e in walk.callers(pool[0])]
        walk.shows("Conv2d.forward", "_conv_forward → F.conv2d", "MaxPool2d.forward", "F.max_pool2d")

    def test_the_walk_ends_in_native_code_or_in_numpy(self, walk, torch):
        kernel = walk.inside(walk.first(function="Conv2d.forward"), kind="kernel")[0]
        is_native = torch.__name__ == "torch"
        assert (kernel.file is None) == is_native
        walk.shows("F.conv2d → native torch.conv2d" if is_native else "F.conv2d → kernel Convolution.forward")

    def test_the_layer_holds_the_state_and_the_function_does_the_work(self, walk):
        reads = walk.inside(walk.first(function="Conv2d.forward"), kind="getattr")
        assert [(e.name, e.registry) for e in reads] == [("weight", "_parameters"), ("bias", "_parameters")]
        assert [name(e) for e in walk.all(namespace="F", parent=None)] == ["conv2d", "max_pool2d"]
        assert "the same result: True" in walk.printed


class TestRegistry(Walkthrough):
    example = "registry"

    def test_both_ways_end_in_parameters_and_a_plain_tensor_does_not(self, walk):
        assigned, plain = (walk.first(kind="setattr", name=each) for each in ("W1_params", "plain"))
        registered = walk.first(kind="register", name="W2_params")
        assert walk.before(assigned, "_parameters") == []
        assert walk.after(assigned, "_parameters") == ["W1_params"]
        assert (
            walk.after(registered, "_parameters")
            == walk.after(plain, "_parameters")
            == ["W1_params", "W2_params"]
        )
        assert plain.registry == ATTRIBUTES
        walk.shows("{+W1_params}", "{W1_params, +W2_params}", "a plain tensor → __dict__")

    def test_buffers_are_persistent_or_not(self, walk):
        buffers = walk.history.entries(walk.first(kind="init").module, "_buffers")
        assert {key: change.persistent for key, change in buffers.items()} == {"mean": True, "scratch": False}
        walk.shows("_buffers {+mean}", "_buffers {mean, +scratch}, not persistent")

    def test_get_parameter_splits_at_the_last_dot(self, walk):
        lookup = walk.first(function="Module.get_parameter")
        [inner] = walk.inside(lookup, function="Module.get_submodule")
        assert (argument(lookup, "target"), argument(inner, "target")) == ("'a.b.weight'", "'a.b'")
        assert lookup.result.parameter
        walk.shows("get_parameter(target='a.b.weight') → get_submodule(target='a.b')")

    @pytest.mark.parametrize("attribute", ["plain", "mean"])
    def test_get_parameter_checks_the_type(self, torch, attribute):
        before = "net = nn.Module(); net.plain = torch.ones(1); net.mean = nn.Buffer(torch.ones(1))"
        trace = trace_of_source(
            f"net.get_parameter({attribute!r})", torch, before=before, raises=AttributeError
        )
        assert [e.error for e in events(trace, function="Module.get_parameter")] == ["AttributeError"]

    def test_own_against_recursive(self, walk):
        root = walk.first(kind="init").module
        assert list(walk.history.entries(root, "_parameters")) == ["W1_params", "W2_params"]
        assert list(walk.history.entries(root, "_modules")) == ["a"]
        for method, names in {
            "named_parameters": ["'W1_params'", "'W2_params'", "'a.b.weight'", "'a.b.bias'"],
            "named_children": ["'a'"],
            "named_modules": ["''", "'a'", "'a.b'"],
        }.items():
            assert yielded(walk.first(function=f"Module.{method}", parent=None)) == names
            walk.shows(f"{method} yields {', '.join(names)}")
        sizes = [
            walk.first(function=f"Module.{m}", parent=None).result.size for m in ("parameters", "modules")
        ]
        assert sizes == [4, 3]


class TestStateDict(Walkthrough):
    example = "state_dict"

    def test_each_module_saves_itself_and_then_its_children(self, walk):
        saving = walk.first(function="Module.state_dict")
        own = walk.inside(saving, function="Module._save_to_state_dict")
        assert [argument(e, "prefix") for e in own] == ["''", "'fc.'", "'norm.'", "'note.'"]
        assert [walk.stack(e).count("state_dict") for e in own] == [1, 2, 2, 2]
        assert saving.result.size == 2 + 5 + 1
        walk.shows("_save_to_state_dict", "prefix='fc.'", "weight, bias", "prefix='norm.'", "running_mean")

    def test_versions_extra_state_and_detaching(self, walk):
        [extra] = walk.all(function="Note.get_extra_state")
        assert name(walk.callers(extra)[0]) == "_save_to_state_dict"
        assert "'fc': {'version': 1}, 'norm': {'version': 2}" in walk.printed
        assert "last keys: ['norm.num_batches_tracked', 'note._extra_state']" in walk.printed  # no scratch
        assert "requires_grad: False with keep_vars: True" in walk.printed

    def test_hooks_run_after_and_today_also_before(self, walk):
        inside = walk.inside(walk.first(function="Module.state_dict", path="fc"))
        order = [e.hook or name(e) for e in inside if e.kind == "hook" or name(e) == "_save_to_state_dict"]
        assert order == ["state_dict_pre", "_save_to_state_dict", "state_dict"]
        walk.shows("hook before_saving", "_save_to_state_dict", "hook after_saving")

    def test_loading_walks_the_same_tree(self, walk):
        loading = walk.first(function="Module.load_state_dict")
        own = walk.inside(loading, function="Module._load_from_state_dict")
        assert [e.path for e in own] == ["", "fc", "norm", "note"]
        assert [name(e) for e in walk.all(parent=None) if name(e) in ("save", "load")] == ["save", "load"]
        walk.shows("torch.save", "torch.load", "load_state_dict", "fc: _load_from", "norm: _load_from")

    def test_missing_and_unexpected_keys(self, walk):
        results = [yielded(e) for e in walk.all(function="Module.load_state_dict")]
        assert results == [[], ["'fc.weight'", "'head.weight'"]]
        walk.shows("missing: 'fc.weight'; unexpected: 'head.weight'")

    def test_today_positional_arguments_warn(self, torch):
        with pytest.warns(FutureWarning):
            assert list(torch.nn.Linear(1, 1).state_dict(None, "a.", False)) == ["a.weight", "a.bias"]

    def test_today_load_admits_only_weights(self, torch, tmp_path):
        torch.save(torch.nn.ReLU(), tmp_path / "whole.pt")
        with pytest.raises(pickle.UnpicklingError):
            torch.load(tmp_path / "whole.pt")
        assert isinstance(torch.load(tmp_path / "whole.pt", weights_only=False), torch.nn.ReLU)


class TestTrainEval(Walkthrough):
    example = "train_eval"

    def test_eval_is_train_false_and_recurses(self, walk):
        evaluating = walk.first(function="Module.eval")
        trains = walk.inside(evaluating, function="Module.train")
        assert [(e.path, argument(e, "mode")) for e in trains] == [
            ("", "False"),
            ("0", "False"),
            ("1", "False"),
        ]
        assert walk.inside(trains[0], function="Module.children")
        assert all(e.result.module == e.module for e in (evaluating, *trains))
        assert [walk.history.training(e.module, walk.history.after(evaluating)) for e in trains] == [
            False
        ] * 3
        walk.shows(
            "eval → train(mode=False)", "training = False", "0: train(mode=False)", "1: train(mode=False)"
        )

    def test_train_rejects_a_non_bool(self, walk):
        [refused] = walk.all(function="Module.train", error="ValueError")
        assert not walk.inside(refused, kind="setattr")
        walk.shows("train(mode='yes')", "raised ValueError")

    def test_layers_hand_the_flag_to_their_functions(self, walk):
        flags = [(name(e), argument(e, "training")) for e in walk.all(kind="function", namespace="F")]
        assert flags == [
            *[("batch_norm", "True"), ("dropout", "True")],
            ("batch_norm", "True"),
            *[("batch_norm", "False"), ("dropout", "False")],
        ]
        walk.shows("F.batch_norm(training=True, momentum=0.1)", "F.dropout(training=True)")
        walk.shows("F.batch_norm(training=False)", "F.dropout(training=False)")

    def test_running_statistics_move_only_in_training(self, walk):
        assert argument(walk.first(function="batch_norm", namespace="F"), "momentum") == "0.1"
        assert re.findall(r"pass: (.*)", walk.printed) == ["tensor([0.2000, 2.0000])"] * 2

    def test_one_value_per_channel_raises(self, walk):
        [failed] = walk.all(function="batch_norm", namespace="F", error="ValueError")
        assert failed.args[0].value.shape == (1, 2)
        walk.shows("F.batch_norm(training=True) on [1,2]", "raised ValueError")

    def test_today_eval_leaves_gradients_on(self, walk):
        call = walk.all(kind="call", path="")[-1]
        assert (call.training, call.grad_enabled, call.result.requires_grad) == (False, True, True)

    def test_today_without_running_statistics_evaluation_uses_the_batch(self, torch):
        before = "norm = nn.BatchNorm1d(1, track_running_stats=False).eval()"
        trace = trace_of_source("norm(torch.tensor([[1.0], [3.0]]))", torch, before=before)
        assert [e.training for e in events(trace, kind="call")] == [False]
        assert [argument(e, "training") for e in events(trace, namespace="F", kind="function")] == ["True"]

    def test_today_shuffling_has_nothing_to_do_with_the_mode(self, torch):
        def order(mode):
            torch.nn.Dropout().train(mode)
            torch.manual_seed(0)
            return [int(row) for row in torch.utils.data.DataLoader(range(8), shuffle=True)]

        assert order(True) == order(False) != list(range(8))


class TestDataParallel(Walkthrough):
    example = "data_parallel"

    def test_gradients_add_up_and_keys_gain_a_prefix(self, walk):
        assert "[8.0, 8.0]" in walk.printed
        assert walk.first(function="Module.state_dict").result.keys == ("module.weight", "module.bias")
        walk.shows("_modules {+module}", "prefix='module.'")

    def test_today_without_an_accelerator_the_call_passes_through(self, torch):
        if torch.accelerator.is_available():
            pytest.skip("this machine has an accelerator")
        trace = trace_of_source("nn.DataParallel(nn.ReLU(), device_ids=[0, 1, 2])(torch.ones(8))", torch)
        assert [(e.path, e.args[0].value.shape) for e in events(trace, kind="call")] == [
            ("", (8,)),
            ("module", (8,)),
        ]
        assert not {"scatter", "replicate", "gather"} & {name(e) for e in trace.events}


class TestTraining(Walkthrough):
    example = "training"

    def test_the_parts_of_a_step(self, walk):
        wanted = ("zero_grad", "_wrapped_call_impl", "backward", "step")
        outermost = [name(e) for e in walk.all(parent=None) if name(e) in wanted]
        assert outermost == ["zero_grad", "_wrapped_call_impl", "_wrapped_call_impl", "backward", "step"] * 20
        walk.shows(
            "zero_grad", "Sequential.forward", "CrossEntropyLoss.forward", "Tensor.backward", "SGD.step"
        )

    def test_the_graph_leads_from_the_loss_to_every_parameter(self, walk):
        backward = walk.first(function="Tensor.backward")
        nodes = [node.name for node in walk.trace.graphs[backward.graph].nodes]
        chain = [f"{op}Backward0" for op in ("NllLoss", "LogSoftmax", "Addmm", "View", "Relu", "Convolution")]
        assert [node for node in nodes if node in chain] == chain
        assert nodes.count("AccumulateGrad") == 4
        assert not walk.inside(backward, kind="call")
        walk.shows(*chain)

    def test_the_loss_falls_and_the_steps_are_folded(self, walk):
        losses = [float(loss) for loss in re.findall(r"loss (\S+)", walk.printed)]
        assert losses == pytest.approx([0.631, 0.319, 0.078, 0.033, 0.020], abs=0.002)
        assert walk.view.count("SGD.step") == 1
        walk.shows("19 more times")
