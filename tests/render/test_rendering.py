"""The figures go through the real Graphviz, found in both ways, and through Mermaid's own parser."""

import importlib.util
import json
import os
import shutil
import subprocess
import textwrap
from xml.etree import ElementTree

import pytest

from tests.tracer.figures import KINDS, NAMES, PROGRAMS, shown
from tests.tracer.support import MODELS, ROOT, trace_of_source
from tracer.analysis.focus import Focus, focus
from tracer.analysis.labels.formatting import printable
from tracer.errors import TracerError
from tracer.ui import drawing
from tracer.views.diagrams.figure import Figure

MERMAID = ROOT / "tests" / "mermaid"
SIGNATURES = {"svg": b"<svg", "png": b"\x89PNG", "pdf": b"%PDF"}


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


@pytest.fixture(params=["dot", "pygraphviz"])
def renderer(request, monkeypatch):
    if request.param == "dot":
        need(shutil.which("dot"), "Graphviz's dot")
    else:
        need(importlib.util.find_spec("pygraphviz"), "the draw extra")
        monkeypatch.setenv("PATH", "")


def texts(svg):
    elements = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return {"".join(each.itertext()).replace("\xa0", " ").strip() for each in elements}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("format", SIGNATURES)
def test_each_kind_in_each_format(renderer, kind, format):
    picture = drawing.draw(Figure(shown("training"), kind), format)
    assert SIGNATURES[format] in picture[:400] and len(picture) > 3000


@pytest.mark.parametrize("kind", ["tree", "classes"])
def test_names_stay_text(renderer, kind):
    drawn = [texts(drawing.draw(Figure(shown(name), kind), "svg")) for name in ("names", "more names")]
    assert set(map(printable, NAMES)) <= set.union(*drawn)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_plain_dot_reads_the_gv_file_without_a_warning(name, kind):
    need(shutil.which("dot"), "Graphviz's dot")
    done = subprocess.run(
        ["dot", "-Tsvg"], input=drawing.draw(Figure(shown(name), kind), "gv"), capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert any("on minitorch" in words for words in texts(done.stdout))


def large_diagrams():
    """Each is over one of Mermaid's limits as it was asked for. A dense net has few boxes and many edges."""
    deep = "nn.Sequential(*[nn.Sequential(nn.Linear(n, n + 1), nn.Tanh()) for n in range(1, 140)])"
    long = "nn.Sequential(*[nn.Linear(1, 1)] * 160)"
    dense = "Dense(*[nn.Linear(n, 1) for n in range(1, 34)])"
    before = """
        class Dense(nn.Sequential):
            def forward(self, *seen):
                for layer in self:
                    seen += (layer(torch.cat(seen, 1)),)
                return seen[-1]
    """
    diagrams = {}
    for net, kind in (long, "sequence"), (deep, "tree"), (dense, "flow"):
        trace = trace_of_source(f"{textwrap.dedent(before)}\nnet = {net}\nnet(torch.ones(1, 1))")
        figure = Figure(focus(trace, Focus(detail="all", depth=3)), kind)
        diagram = diagrams[f"large {kind}"] = drawing.draw(figure, "mmd").decode()
        assert len(diagram) <= 50_000 and "so this is folded to --detail" in diagram, kind
    return diagrams


def test_mermaid_parses_every_figure():
    need(
        shutil.which("node") and (MERMAID / "node_modules").is_dir(), "node, and npm install in tests/mermaid"
    )
    diagrams = {
        f"{k} {name}": drawing.draw(Figure(shown(name), k), "mmd").decode()
        for k in KINDS
        for name in PROGRAMS
    }
    diagrams |= large_diagrams()
    diagrams["broken"] = "sequenceDiagram\n  a->>: ;"
    done = subprocess.run(
        ["node", "parse.js"], cwd=MERMAID, input=json.dumps(diagrams), capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    errors = {name: answer for name, answer in json.loads(done.stdout).items() if answer.startswith("error")}
    assert errors.pop("broken") and errors == {}


def test_the_tree_of_a_two_block_resnet_fits_a_slide(renderer):
    blocks = (MODELS / "resnet.py").read_text().partition("def stage")[0].partition("import nn")[2]
    layers = "nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), BasicBlock(8, 8), BasicBlock(8, 16, 2)"
    trace = trace_of_source(f"{blocks}\nnet = nn.Sequential({layers}); net(torch.ones(2, 3, 8, 8))")
    svg = ElementTree.fromstring(drawing.draw(Figure(focus(trace, Focus()), "tree"), "svg"))
    width, height = (float(svg.get(side).removesuffix("pt")) for side in ("width", "height"))
    assert width > height and min(1280 / width, 720 / height) >= 0.8


def test_a_notebook_without_graphviz_gets_mermaid_that_fits(monkeypatch):
    def refuse(kind, format):
        if format == "svg":
            raise TracerError("no Graphviz")

    monkeypatch.setattr(drawing, "check_tools", refuse)
    trace = trace_of_source("nn.Sequential(*[nn.Linear(1, 1)] * 160)(torch.ones(1, 1))")
    diagram = trace.draw(detail="all", depth=3)._repr_mimebundle_()["text/vnd.mermaid"]
    assert len(diagram) <= 50_000 and "so this is folded to --detail" in diagram
