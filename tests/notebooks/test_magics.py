"""The magics and a Trace's methods, in one real kernel."""

import html
import re

import pytest

from tests.notebooks.kernel import run_cells, shown, text_of

TRAINING = """
net = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for _ in range(3):
    net(torch.ones(4, 2)).pow(2).mean().backward()
    optimizer.step()
"""
TWINS = "\nnet = nn.Linear(2, 3)\nnet = nn.Sequential(nn.Linear(2, 7))\nnet(torch.ones(2));"
CELLS = {
    "load": "%load_ext tracer\nimport tracer",
    "first": "%%trace --backend minitorch\nimport torch\nnet = torch.nn.Linear(2, 3)",
    "define": "nn = torch.nn\nclass Root(nn.Module):\n    def forward(self, x):\n        return x.sqrt()",
    "block": "with tracer.record() as recording:\n    Root()(torch.ones(1))\nrecording.trace",
    "twin": "%%trace --module net#2  # it's the second" + TWINS,
    "twin's layer": "%%trace --module 'net#2.0' #--phase build" + TWINS,
    "check": "%%check" + TRAINING,
    "nan": "%%check\nRoot()(nn.Linear(1, 1)(torch.ones(1)) - 9).sum().backward()",
    "crash": "%%check\nnn.Linear(2, 3)(torch.ones(5))",
    "values": "%%values --module 1" + TRAINING,
    "draw": "%%draw --kind flow --title 'net #1'" + TRAINING,
    "record": "%%record t" + TRAINING,
    "t.check": "t.check()",
    "t.show_values": "t.show_values(module='1')",
    "t.why": "t.why('1.bias')",
    "t.draw": "t.draw('flow', title='net #1')",
    "nameless": "%%record\nran = True",
    "phase": "%%values --phase build\nran = True",
    "direction": "%%draw --direction right\nran = True",
    "no graph": "%%draw --kind graph\n'the value'",
    "ran": "'ran' in globals()",
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    return dict(zip(CELLS, run_cells(CELLS.values(), tmp_path_factory.mktemp("kernel")), strict=True))


def test_positions_name_the_cell(cells):
    assert re.search(r"Linear\(2, 3\) +In\[2\]:3\n", text_of(cells["first"]))
    [page] = shown(cells["block"], "text/html")
    assert "In[4]:2" in page and "In[3]" in page  # where the call is, and where the class is
    assert not re.search(r"\d{5}\.py", page)


def test_the_story_outlives_the_frame(cells):
    for name, words in (("first", "net: Linear.__init__"), ("block", "Root.forward")):
        [page] = shown(cells[name], "text/html")
        assert words in html.unescape(page.rpartition("</iframe>")[2])


def test_a_numbered_model_can_be_chosen(cells):
    for name in ("twin", "twin's layer"):
        story = text_of(cells[name])
        assert "weight [7,2]" in story and "weight [3,2]" not in story and "CALL" in story


def test_check(cells):
    assert f"WARNING stale-gradients  In[{cells['check'].execution_count}]:6" in text_of(cells["check"])
    assert "non-finite" in text_of(cells["nan"]) and "x.sqrt()" in text_of(cells["nan"])
    assert "ERROR shape-mismatch" in text_of(cells["crash"])
    assert cells["crash"].outputs[-1].ename == "RuntimeError"


def test_the_methods_answer_as_the_magics_do(cells):
    assert cells["record"].outputs == []
    assert "WARNING stale-gradients" in text_of(cells["t.check"])
    assert "SGD" in text_of(cells["t.why"])
    for name in ("values", "t.show_values"):
        table = text_of(cells[name])
        assert "LOSS" in table and "1.weight" in table and "0.weight" not in table
    for name in ("draw", "t.draw"):
        [figure] = shown(cells[name], "image/svg+xml")
        assert "net #1" in figure and "Linear" in figure


def test_wrong_usage_is_explained_before_the_cell_runs(cells):
    for name, words in (("nameless", "%%record trace"), ("phase", "--phase"), ("direction", "runs down")):
        assert "UsageError" in text_of(cells[name]) and words in text_of(cells[name])
    assert text_of(cells["ran"]).strip() == "False"
    assert "tracer: " in text_of(cells["no graph"]) and "the value" in text_of(cells["no graph"])
