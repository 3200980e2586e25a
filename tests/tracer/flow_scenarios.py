"""Operators, provenance and values on any backend. test_flow.py runs these on minitorch."""

import json
import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracer
from tests.tracer.random_programs import RandomProgram, expected_summary
from tests.tracer.support import events, trace_of_source
from tracer.trace.values import tensors_in


def ops(trace):
    """The program's own ops by their source text; of equal ones, the last."""
    return {each.text: trace.event(each.steps[-1]) for each in trace.expressions}


def operands(event):
    return [tensor for argument in event.args for tensor in tensors_in(argument.value)]


def sources(trace, text):
    """For each tensor that an op took, the source text of the step that last wrote it."""
    texts = {step: each.text for each in trace.expressions for step in each.steps}
    return [texts.get(tensor.source, tensor.source) for tensor in operands(ops(trace)[text])]


@settings(max_examples=settings.default.max_examples * 4)
@given(st.randoms(use_true_random=False), st.sampled_from(["enable_grad", "no_grad", "inference_mode"]))
def check_random_programs(torch, random, mode):
    program = RandomProgram(random, in_place=mode != "enable_grad" or random.random() < 0.5)
    names = {}
    with getattr(torch, mode)():
        trace = trace_of_source(program.source, torch, names=names, values="full")
    assert trace.complete, trace.gaps
    steps = {e.caller_line: e for e in events(trace, kind="function", parent=None)}
    assert len(steps) == len(events(trace, kind="function", parent=None)) == len(program.lines), (
        program.source
    )
    for number, line in enumerate(program.lines, 1):
        event, where = steps[number], f"line {number} of\n{program.source}"
        assert [trace.event(t.source).caller_line for t in operands(event)] == line.sources, where
        assert [t.shape for t in tensors_in(event.result)] == [a.shape for a in line.results], where
        read = [(t, a) for t, a in zip(operands(event), line.operands, strict=True) if not line.is_subscript]
        for tensor, array in (*read, *zip(tensors_in(event.result), line.results, strict=True)):
            *numbers, elements = trace.summary(tensor)
            assert numbers == pytest.approx(expected_summary(array), rel=1e-6, abs=1e-6), where
            assert elements == pytest.approx(tuple(array.ravel()) if array.size <= 64 else None), where
        if line.is_variable:
            assert event.result.requires_grad == names[line.variable].requires_grad, where


def test_random_programs_have_the_flow_and_numbers_that_numpy_works_out(torch):
    check_random_programs(torch)


class TestOperators:
    def test_they_are_steps_with_operands_result_and_line(self, torch):
        source = """
            x = torch.ones(2, 3, 4)
            y = x + x[0]
            z = y @ x[1].T
            z[0] = 2 / z[1] ** 2
        """
        found = ops(trace_of_source(source, torch))
        forms = {
            text: (e.caller_line, [t.shape for t in operands(e)], [t.shape for t in tensors_in(e.result)])
            for text, e in found.items()
        }
        assert forms["x + x[0]"] == (2, [(2, 3, 4), (3, 4)], [(2, 3, 4)])
        assert forms["x[1].T"] == (3, [(3, 4)], [(4, 3)])
        assert forms["y @ x[1].T"] == (3, [(2, 3, 4), (4, 3)], [(2, 3, 3)])
        assert forms["2 / z[1] ** 2"] == (4, [(3, 3)], [(3, 3)])
        assert forms["z[0] = 2 / z[1] ** 2"] == (4, [(2, 3, 3), (3, 3)], [])
        assert [found[text].function for text in ("x + x[0]", "x[0]", "y @ x[1].T")] == [
            "__add__", "__getitem__", "__matmul__",
        ]  # fmt: skip

    @pytest.mark.parametrize("needs_grad", [False, True])
    def test_a_matrix_product_of_any_ranks_is_one_step_for_each_turn(self, torch, needs_grad):
        shapes = [(3,), (3, 3), (1, 3, 3), (2, 3, 3), (2, 2, 3, 3)]
        for left, right in [(left, right) for left in shapes for right in shapes]:
            before = f"a, b = torch.ones({left}, requires_grad={needs_grad}), torch.zeros({right})"
            trace = trace_of_source("for _ in range(2): a @ b", torch, before=before)
            products = events(trace, parent=None)
            assert [[trace.summary(t).mean for t in operands(e)] for e in products] == [[1, 0]] * 2, before
            assert {e.result.shape for e in products} == {(np.ones(left) @ np.ones(right)).shape}, before

    @pytest.mark.parametrize("statement", ["h = h * 2", "h += 1", "h = h @ w", "h = w @ h", "h = h[[1, 0]]"])
    def test_each_turn_of_a_loop_takes_the_last_ones_result(self, torch, statement):
        before = "h, w = torch.ones(2, 3, 3), torch.ones(3, 3, requires_grad=True)"
        turns = events(trace_of_source(f"for _ in range(3): {statement}", torch, before=before), parent=None)
        assert [max(t.source or 0 for t in operands(e)) for e in turns] == [0, turns[0].step, turns[1].step]

    def test_an_index_is_an_operand_of_its_own_subscript(self, torch):
        trace = trace_of_source("[x[j] for j in torch.tensor([1, 0])]", torch, before="x = torch.ones(2, 3)")
        indices = [operands(e)[1:] for e in events(trace, function="__getitem__")]
        assert [[trace.summary(t).mean for t in each] for each in indices] == [[1], [0]]

    def test_a_failing_operator_is_marked(self, torch):
        trace = trace_of_source("torch.ones(2) + torch.ones(3)", torch, raises=RuntimeError)
        (failed,) = events(trace, error="RuntimeError", parent=None)
        assert (failed.function, [t.shape for t in operands(failed)]) == ("__add__", [(2,), (3,)])

    def test_a_pass_with_create_graph_and_the_pass_through_it_show_their_nodes(self, torch):
        before = "x = torch.full((2,), 3.0, requires_grad=True)"
        source = "(g,) = torch.autograd.grad(x.sin().sum(), x, create_graph=True); (2 * g).sum().backward()"
        trace = trace_of_source(source, torch, before=before)
        nodes = [e for e in trace.events if e.node is not None]
        assert trace.complete and [e.name for e in nodes] == [
            "SumBackward0", "SinBackward0",
            "SumBackward0", "MulBackward0", "MulBackward0", "CosBackward0", "AccumulateGrad",
        ]  # fmt: skip
        means = {gradient.step: trace.summaries[gradient.summary].mean for gradient in trace.gradients}
        assert [round(means[e.step], 2) for e in nodes] == [1, 1, 1, 1, 2, 2, -0.28]

    def test_backward_nodes_are_steps_with_their_modules_and_gradients(self, torch):
        before = "net = nn.Sequential(nn.Linear(2, 2, False), nn.ReLU()); nn.init.ones_(net[0].weight)"
        source = "for _ in range(2): (net(torch.ones(1, 2)) + 3).mul(5).sum().backward()"
        trace = trace_of_source(source, torch, before=before)
        nodes = [e for e in trace.events if e.node is not None and e.name != "TBackward0"]
        assert [(e.name, e.path) for e in nodes[:6]] == [
            ("SumBackward0", None), ("MulBackward0", None), ("AddBackward0", None), ("ReluBackward0", "1"),
            ("MmBackward0", "0"), ("AccumulateGrad", "0"),
        ]  # fmt: skip
        means = {gradient.step: trace.summaries[gradient.summary].mean for gradient in trace.gradients}
        assert [means[e.step] for e in nodes] == [1, 1, 5, 5, 5, 5, 1, 1, 5, 5, 5, 10]


class TestProvenance:
    @pytest.mark.parametrize(
        ("steps", "writer"),
        [
            ("y = x.data", "torch.ones(2, 2)"),
            ("y = nn.Parameter(x)", "torch.ones(2, 2)"),
            ("y = x.detach()", "x.detach()"),
            ("y = x.to('cpu').float().contiguous()", "torch.ones(2, 2)"),
            ("y = x.to(torch.float64)", "x.to(torch.float64)"),
            ("y = {'a': [x]}['a'][0]", "torch.ones(2, 2)"),
            ("y = x; x.data.mul_(2)", "x.data.mul_(2)"),
            ("y = x[0]; x.detach().t().zero_()", "x.detach().t().zero_()"),
            ("y = x[0]; x[1] = 5", "x[0]"),
            ("y = x[:, 0]; x[:, 1].mul_(5)", "x[:, 0]"),
            ("y = x; y.data = x * 7", "x * 7"),
            ("y = x; F.relu(x, inplace=True)", "F.relu(x, inplace=True)"),
            ("y = x; F.dropout(x, training=False, inplace=True)", "torch.ones(2, 2)"),
            ("y = x; torch.add(x, 1, out=x)", "torch.add(x, 1, out=x)"),
        ],
    )
    def test_the_last_writer(self, torch, steps, writer):
        trace = trace_of_source(f"x = torch.ones(2, 2)\n{steps}\ny - 1", torch)
        assert sources(trace, "y - 1") == [writer]

    def test_what_was_made_before_the_recording_has_no_source(self, torch):
        trace = trace_of_source(
            "x.view(1, 2); x.data - 1; x.to('cpu') * 2", torch, before="x = torch.ones(2)"
        )
        assert sources(trace, "x.data - 1") == sources(trace, "x.to('cpu') * 2") == [None]

    def test_memory_that_is_used_again_is_not_taken_for_the_old(self, torch):
        trace = trace_of_source("for _ in range(20): torch.ones(4).mul_(2); torch.zeros(4).data - 1", torch)
        makers = [trace.event(operands(e)[0].source) for e in events(trace, function="__sub__")]
        assert [maker.function for maker in makers] == ["zeros"] * 20

    def test_a_weight_update_is_a_write_and_no_registry_change(self, torch):
        before = "net = nn.Linear(1, 1, False); nn.init.ones_(net.weight); x = torch.ones(1)"
        source = """
            optimizer = torch.optim.SGD(net.parameters(), lr=0.25)
            net(x).sum().backward(); optimizer.step()
            net.weight.data -= 0.25
            net.weight.data = net.weight.data * 4
            net(x)
        """
        trace = trace_of_source(source, torch, before=before)
        updates = [write for write in trace.writes if write.after.parameter]
        assert [trace.summary(write.after).mean for write in updates] == [0.75, 0.5, 2]
        assert updates[0].after.source == events(trace, function="SGD.step")[0].step
        assert len([change for change in trace.changes if change.name == "weight"]) == 1

    def test_where_numbers_leave_and_enter(self, torch):
        source = """
            x = torch.tensor([1.0])
            x.item(); float(x); x.tolist()
            shared = torch.from_numpy(array); copied = torch.tensor(array)
            shared * 1; array[0] = 9; shared * 2; copied * 2
            x.detach().numpy()[0] = 4; x * 2
        """
        trace = trace_of_source(source, torch, before="import numpy; array = numpy.ones(1)")
        assert [crossing.way for crossing in trace.crossings] == [
            "from_python", "to_python", "to_python", "to_python", "from_numpy", "from_numpy", "to_numpy",
        ]  # fmt: skip
        taken = [operands(ops(trace)[f"{name} * 2"])[0] for name in ("shared", "copied", "x")]
        assert [(t.exposed, trace.summary(t).mean) for t in taken] == [(True, 9), (False, 1), (True, 4)]


class TestValues:
    def test_a_layers_result_is_read_before_an_in_place_op_changes_it(self, torch):
        before = "net = nn.Sequential(nn.Identity(), nn.ReLU(inplace=True))"
        trace = trace_of_source("net(torch.tensor([-1.0, 3.0]))", torch, before=before)
        _, first, second = events(trace, kind="call")
        assert trace.summary(first.result) == (1, pytest.approx(8**0.5), -1, 3, 0, 0, None)
        assert trace.summary(second.args[0].value) == trace.summary(first.result)
        assert trace.summary(second.result)[2:5] == (0, 3, 0.5)

    def test_a_large_tensor_of_any_layout(self, torch):
        names = {}
        source = "x = (torch.randn(300, 200) + 1000).relu().t()[::2]; x[0, 0] = 0; x * 1"
        trace = trace_of_source(source, torch, names=names)
        expected = expected_summary(names["x"].numpy().astype(float))
        assert trace.summary(operands(ops(trace)["x * 1"])[0])[:6] == pytest.approx(expected)

    @pytest.mark.parametrize("change", ["x += 0", "x[0] = 0", "x[-1] = -0.0", "x.relu_()", "x.abs_()"])
    def test_the_zeros_of_a_large_tensor_are_counted_in_every_block(self, torch, change):
        names = {}
        trace = trace_of_source(f"x = torch.linspace(-1, 2.1, 140_000); {change}; x * 1", torch, names=names)
        expected = expected_summary(names["x"].numpy().astype(float))
        assert trace.summary(operands(ops(trace)["x * 1"])[0])[:6] == pytest.approx(expected)

    def test_the_three_levels(self, torch):
        source = "x = torch.arange(65.0) * 3; x[:64] + 1; x[41].item()"
        none, summary, full = (trace_of_source(source, torch, values=v) for v in ("none", "summary", "full"))
        assert not none.summaries and "123" not in repr(none.events)
        assert sources(none, "x[:64] + 1") == ["x[:64]"]
        assert summary.summaries and {each.elements for each in summary.summaries} == {None}
        assert full.summary(ops(full)["x[:64] + 1"].result).elements == tuple(range(1, 192, 3))
        assert full.summary(ops(full)["torch.arange(65.0) * 3"].result).elements is None

    def test_memory_that_was_never_filled_is_not_read(self, torch):
        trace = trace_of_source("x = torch.empty(4); x[1]; x.fill_(2); nn.Linear(2, 2)", torch, values="full")
        assert [len(each.elements) for each in trace.summaries] == [4, 4, 2]

    def test_nan_and_infinity_survive_in_strict_json(self, torch, tmp_path):
        source = "x = torch.tensor([0.0, 1.0]); x.log(); x / x; -x.log()"
        trace = trace_of_source(source, torch, values="full")
        logs, ratios = (trace.summary(ops(trace)[text].result) for text in ("x.log()", "x / x"))
        assert (logs.min, logs.max, logs.nonfinite, logs.elements) == (-math.inf, 0, 1, (-math.inf, 0))
        assert math.isnan(ratios.mean) and math.isnan(ratios.max) and ratios.nonfinite == 1
        trace.save(tmp_path / "t.json")
        json.loads((tmp_path / "t.json").read_bytes(), parse_constant=pytest.fail)
        assert tracer.load(tmp_path / "t.json") == trace

    @pytest.mark.parametrize(
        ("tensor", "mean"),
        [
            ("torch.ones(0, 3)", None),
            ("torch.tensor(7)", 7),
            ("torch.tensor([2**62, 2**62])", 2**62),
            ("torch.tensor([True, False])", 0.5),
            ("torch.full((9000,), 6e4, dtype=torch.float16)", 6e4),
            ("torch.tensor([1e308, -1e308], dtype=torch.float64)", 0),
            ("torch.Tensor._make_subclass(type('Sub', (torch.Tensor,), {}), torch.ones(2))", 1),
        ],
    )
    def test_odd_tensors(self, torch, tensor, mean, tmp_path):
        with warnings.catch_warnings(), np.errstate(all="raise"):
            warnings.simplefilter("error")
            trace = trace_of_source(f"nn.Identity()({tensor})", torch, values="full")
        summary = trace.summary(events(trace, kind="call")[0].result)
        assert (trace.gaps, summary and summary.mean) == ((), mean)
        trace.save(tmp_path / "t.json")
        assert tracer.load(tmp_path / "t.json") == trace
