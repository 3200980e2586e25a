"""The default view: the walkthroughs' stops, folding, the focus flags, and text that stays text."""

import io
import re

import pytest
from rich.cells import cell_len

import tracer
from tests.tracer.support import MODELS, ROOT, example_trace, saved_trace, screen, trace_of_source
from tracer import examples


def assert_in_order(text, *patterns):
    """Each pattern matches a later line than the one before."""
    lines = iter(text.splitlines())
    for pattern in patterns:
        assert any(re.search(pattern, line) for line in lines), (
            f"no later line matches {pattern!r} in\n{text}"
        )


LENET_STOPS = (
    r"LeNet\.__init__",
    r"Module\.__init__ +_parameters \{\} +_buffers \{\} +_modules \{\}",
    r"self\.conv1 = nn\.Conv2d\(3, 6, 5\) +lenet\.py:11",
    r"conv1: Conv2d\.__init__ → _ConvNd\.__init__ → Module\.__init__",
    r"__setattr__ weight \[6,3,5,5\].*register_parameter → _parameters \{\+weight\}",
    r"__setattr__ bias \[6\].*_parameters \{weight, \+bias\}",
    r"reset_parameters → nn\.init\.kaiming_uniform_, nn\.init\.uniform_",
    r"__setattr__ conv1: .*_modules \{\+conv1\}",
    r"conv2: Conv2d\.__init__.*built, not yet registered: _modules \{conv1\}",
    r"__setattr__ conv2: a Module → _modules \{conv1, \+conv2\}",
    r"CALL +net\(\[1,3,32,32\]\)",
    r"__call__.*_call_impl: no hooks → LeNet\.forward",
    r"conv1.*F\.conv2d.*\[1,6,28,28\]",
    r"F\.relu, F\.max_pool2d\(kernel_size=2\) +\[1,6,14,14\]",
    r"conv2 → F\.conv2d +kernel_size=5 +\[1,16,10,10\]",
    r"F\.relu, F\.max_pool2d\(kernel_size=2\) +\[1,16,5,5\]",
    r"x\.view\(x\.size\(0\), -1\) +\[1,400\]",
    r"fc1.*\[1,120\]",
    r"fc2.*\[1,84\]",
    r"fc3.*\[1,2\]",
    r"conv1 +Conv2d .*\[1,6,28,28\] +456",
    r"^61,326 parameters in all",
    r"python -m tracer lenet --detail all",
)


def model_trace(name, *options):
    return saved_trace(f"{MODELS / name}.py:build()[0]", "--backend", "minitorch", *options)


def test_lenet_shows_every_stop():
    assert_in_order(screen(example_trace("lenet")), *LENET_STOPS)


@pytest.mark.parametrize("name", examples.NAMES)
def test_each_example_fits_one_screen(name):
    trace = example_trace(name)
    lines = screen(trace).splitlines()
    assert (trace.complete, trace.failure) == (True, None)
    assert len(lines) <= 90
    assert max(map(cell_len, lines)) <= 100
    assert "minitorch" in lines[0]


def test_detail_all_shows_every_event_once_in_order():
    trace = example_trace("lenet")
    calls = screen(trace, detail="all").partition("\nMODULES")[0]
    assert [int(step) for step in re.findall(r"(?m)^ *(\d+) ", calls)] == [e.step for e in trace.events]


def test_each_level_shows_more_than_the_last():
    sizes = [len(screen(example_trace("lenet"), detail=d).splitlines()) for d in ("story", "calls", "all")]
    assert sizes == sorted(set(sizes))


def test_phase():
    forward, build = (screen(example_trace("lenet"), phase=phase) for phase in ("forward", "build"))
    assert "LeNet.forward" in forward and "__init__" not in forward
    assert "LeNet.__init__" in build and "LeNet.forward" not in build
    assert "no backward pass" in screen(example_trace("lenet"), phase="backward")
    assert "_save_to_state_dict" in screen(example_trace("state_dict"), phase="state")


@pytest.mark.parametrize("path", ["conv2", "net.conv2"])
def test_module_is_told_in_full_and_alone(path):
    text = screen(example_trace("lenet"), module=path)
    assert_in_order(
        text, r"_ConvNd\.__init__", r"weight \[16,6,5,5\]", "__setattr__ conv2", "_conv_forward", "2,416"
    )
    assert "fc1" not in text and "Linear" not in text


def test_an_unknown_module_gets_a_suggestion():
    with pytest.raises(tracer.TracerError, match=r"no module 'conv3'.*'conv2'"):
        screen(example_trace("lenet"), module="conv3")


def test_depth_counts_levels_of_the_tree():
    trace = model_trace("gpt", "--input", "2x6:int64")
    shallow, deeper = (screen(trace, depth=depth).partition("NEXT")[0] for depth in (1, 3))
    assert "blocks.0: Block" in shallow and "attn" not in shallow
    assert "blocks.0.attn" in deeper and "qkv" not in deeper


def test_a_resnet_is_folded():
    text = screen(model_trace("resnet", "--input", "2x3x32x32", "--backward"))
    assert len(text.splitlines()) < 170
    assert_in_order(
        text,
        r"layer1\.0: BasicBlock\.forward",
        r"the same, once more: layer1\.1",
        r"layer2\.0\.downsample",
        r"layer3: Sequential … as at step \d+ +\[2,16,2,2\]",
        r"more nodes",
        r"layer4 +Sequential +… laid out like layer2",
    )


def test_a_training_loop_is_told_once():
    text = screen(example_trace("training"))
    assert text.count("SGD.step") == 1
    assert "19 more times" in text


def test_layers_of_other_sizes_are_not_folded():
    source = "nn.Sequential(*[nn.Linear(a, b) for a, b in [(1, 2), (2, 3), (3, 4), (4, 5)]])(torch.ones(1))"
    assert_in_order(
        screen(trace_of_source(source)), "CALL", r"\[2\]", r"\[3\]", r"\[4\]", r"\[5\]", "MODULES"
    )


def test_nested_loops_with_an_irregular_rhythm_stay_short():
    source = """
        net = nn.Linear(2, 2)
        for epoch in range(1, 30):
            net.train()
            for batch in range(epoch % 5 + 1):
                net(torch.ones(batch + 1, 2)).sum().backward()
            if epoch % 3 == 0:
                net.eval()
                net(torch.ones(9, 2))
    """
    assert len(screen(trace_of_source(source)).splitlines()) < 60


def test_deep_nesting_and_long_loops_show():
    trace = saved_trace(ROOT / "tests/cases/huge_graph.py", "--backend", "minitorch")
    lines = screen(trace).splitlines()
    assert any("1,499 more times" in line for line in lines)
    assert max(map(cell_len, lines)) <= 100


def test_odd_names_stay_text():
    source = r"""
        net = nn.Sequential()
        for name in ("[bold]x", "two\nlines", "\x1b[31mred", "卷积"):
            net.add_module(name, nn.Linear(1, len(name)))
    """
    trace = trace_of_source(source)
    text = screen(trace)
    assert all(name in text for name in ("[bold]x", r"two\nlines", r"\x1b[31mred", "卷积"))
    assert "\x1b" not in text
    assert screen(trace, ascii=True).isascii()
    assert len({cell_len(line) for line in text.splitlines() if " Linear  weight" in line}) == 1


@pytest.mark.parametrize("encoding", ["cp1252", "gbk", "ascii"])
def test_narrow_encodings_get_ascii_lines(encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    trace_of_source("nn.Sequential().add_module('größe卷', nn.ReLU())").show(file=stream)
    assert "add_module gr" in (text := stream.buffer.getvalue().decode(encoding))
    assert "-> _modules" in text


def test_colour_only_repeats_the_words(monkeypatch):
    plain = screen(example_trace("hooks"))
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    coloured = screen(example_trace("hooks"))
    assert coloured != plain
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain


def test_many_blocks_of_growing_size_are_folded_and_said_to_differ():
    source = """
        class Grow(nn.Module):
            def __init__(self, width):
                super().__init__()
                self.fc, self.act = nn.Linear(width, width + 1), nn.ReLU()
            def forward(self, x):
                return self.act(self.fc(x))
        net = nn.Sequential(*[Grow(width) for width in range(1, 21)])
        net(torch.ones(1))
    """
    text = " ".join(screen(trace_of_source(source)).split())
    assert text.count("19 more times, with other sizes or settings") == 2
    assert "19 more in other sizes: 1 … 19" in text


def test_a_replaced_entry_is_not_shown_as_a_new_one():
    source = "layer = nn.Linear(1, 1)\nlayer.bias = nn.Parameter(torch.ones(1))"
    assert "→ _parameters, in place of the old bias" in screen(trace_of_source(source))


def story(source, **options):
    """The screen with its wrapped lines and columns closed up."""
    return " ".join(screen(trace_of_source(source), **options).split())


def test_a_row_ends_in_an_op_only_if_the_shape_is_that_ops():
    source = """
        class Gate(nn.Module):
            def forward(self, x):
                x.sum()
                return x
        nn.Sequential(Gate())(torch.ones(2, 3))
    """
    assert re.search(r"Gate\.forward \[2,3\] \d+ └ x\.sum\(\) \[\]", story(source))


def test_the_tree_marks_sizes_that_varied():
    source = "pool = nn.MaxPool1d(2)\npool(torch.ones(1, 8)); pool(torch.ones(1, 4)); pool(torch.ones(1, 2))"
    assert "[1,*] ×3" in story(source)
    assert "[1,4], then [3,2]" in story("m = nn.MaxPool1d(2)\nm(torch.ones(1, 8)); m(torch.ones(3, 4))")


def test_classes_that_share_an_init_are_named_and_not_folded():
    text = story("nn.Sequential(nn.Linear(1, 1), nn.Tanh(), nn.Linear(1, 1), nn.Sigmoid())")
    assert "(Tanh): Module.__init__" in text and "(Sigmoid): Module.__init__" in text


def test_a_call_shows_the_key_that_the_child_had_then():
    source = "net = nn.Sequential(nn.ELU(), nn.ReLU())\nnet(torch.ones(1))\nnet.insert(0, nn.Tanh())"
    text = story(source)
    assert "0: ELU.forward" in text and "1: ReLU.forward" in text
    assert "insert → _modules {+0, …}" in text


def test_siblings_with_names_of_their_own_stay_in_the_tree():
    source = "net = nn.ModuleDict({name: nn.Linear(2, 2) for name in ('fc1', 'mu', 'logvar', 'value')})"
    assert all(f"{name} Linear" in story(source) for name in ("mu", "logvar", "value"))


def test_the_tree_leaves_out_templates_and_slices():
    source = "model = nn.Transformer(4, 1, 1, 1, 4)\nmodel.encoder.layers[:1]"
    assert story(source).count("parameters in all") == 1


def test_gradient_mode_and_caught_errors_are_shown():
    source = """
        net = nn.Linear(2, 2)
        for enabled in (True, False):
            with torch.set_grad_enabled(enabled):
                net(torch.ones(2))
        try:
            net(torch.ones(3))
        except RuntimeError:
            pass
    """
    text = story(source)
    assert text.count("without gradients") == 1
    assert "✗ raised RuntimeError, caught" in text


def test_two_models_gradients_are_told_apart():
    text = story("G = nn.Linear(1, 1)\nD = nn.Linear(1, 1)\nD(G(torch.ones(1))).sum().backward()")
    assert "G.weight.grad" in text and "D.weight.grad" in text


TRANSFORMED = """
    from minitorch.vision import transforms
    from minitorch.vision.transforms import v2

    scale = v2.Compose([v2.Normalize([0.5], [0.5]), v2.Lambda(lambda image: image * 2)])

    pixels = torch.ones(2, 2, 1).numpy()

    class Images(torch.utils.data.Dataset):
        def __getitem__(self, index):
            image = transforms.ToTensor()(pixels)
            return scale(image)

    class Net(nn.Module):
        def __init__(self):
            super().__init__()

        def forward(self, x):
            return x + 1

    net = Net()
    net(Images()[0])
"""


def test_the_first_explanations_go_to_the_model_and_a_transform_takes_one_row():
    text = screen(trace_of_source(TRANSFORMED))
    assert_in_order(
        text,
        r"net: Net\.__init__$",
        r"Module\.__init__ +_parameters \{\}",
        r"│ image = transforms\.ToTensor\(\)\(pixels\)",
        r"torch\.from_numpy",
        r"scale: Compose\.forward",
        r"transforms\[0\] \(Normalize\): \w+\.forward +\[1,2,2\]",
        r"image \* 2",
        r"__call__ is _wrapped_call_impl → _call_impl: no hooks → Net\.forward",
    )
    assert "a - b" not in text and text.count("_call_impl:") == 1


def test_a_transform_is_explained_where_it_is_the_subject():
    alone = "from minitorch.vision import transforms\ntransforms.Normalize([0], [1])(torch.ones(1, 2, 2))"
    for text in (screen(trace_of_source(alone)), screen(trace_of_source(TRANSFORMED), module="scale")):
        assert_in_order(text, r"_parameters \{\}", "__call__ is _wrapped_call_impl")


def test_optimizers_are_told_apart():
    source = """
        gan = nn.ModuleDict({"G": nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1)), "D": nn.Linear(1, 1)})
        of_g = torch.optim.Adam(gan.G.parameters())
        of_both = torch.optim.Adam(gan.parameters())
        gan.D(torch.ones(1)).backward()
        of_g.step()
        of_both.step()
        gan.D(gan.G(torch.ones(1))).backward()
        of_g.step()
    """
    assert_in_order(
        screen(trace_of_source(source)),
        r"of_g = torch\.optim\.Adam",
        r"of_both = torch\.optim\.Adam",
        r"of_g\.step\(\)",
        r"Adam\.step$",  # none of its parameters has a gradient yet
        r"of_both\.step\(\)",
        r"Adam\.step +updates parameters of gan\.D$",
        r"Adam\.step +updates parameters of gan\.G$",
    )


def test_the_readme_quotes_the_real_screen():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    quoted = readme.partition("Part of `python -m tracer lenet`:")[2].split("```")[1]
    assert quoted.count("\n") > 5
    assert quoted in screen(example_trace("lenet"))
