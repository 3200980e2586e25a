"""Traces and checks that the tests of the diagrams share."""

import functools
import itertools

from tests.tracer.support import trace_of_source
from tracer.analysis.focus import Focus, focus
from tracer.views.diagrams.shapes import Box, Text, bounds

KINDS = ("sequence", "flow", "tree", "classes", "graph")
NAMES = [
    'a"b', "<b>x</b>", "p::q", "end\\", "{l|r}", "a&lt;b", "two\nlines", "卷积层卷积层", "%%{init}%%", "\\N",
    "#35;", "\x1b[31m", "`$$x$$`", "]",
]  # fmt: skip
PROGRAMS = {
    "training": """
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.first = nn.Linear(3, 4)
                self.norm = nn.BatchNorm1d(4)
                self.again = self.norm
                self.loose = [nn.Linear(4, 2)]

            def forward(self, x):
                x = self.first(x)
                for _ in range(3):
                    x = F.relu(self.norm(x))
                return self.loose[0](x)

        def double(module, args, output):
            return output * 2

        net = Net()
        net.first.register_forward_hook(double)
        optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
        for _ in range(2):
            net(torch.ones(5, 3)).sum().backward()
            optimizer.step()
        net.eval()
    """,
    "names": f"""
        net = nn.Sequential()
        for name in {NAMES[:7]!r}:
            net.add_module(name, type(name, (nn.Linear,), {{}})(1, 1))
        net(torch.ones(1, 1))
    """,
    "more names": f"""
        net = nn.Sequential()
        for name in {NAMES[7:]!r}:
            net.add_module(name, type(name, (nn.Linear,), {{}})(1, 1))
        net(torch.ones(1, 1))
    """,
    "wide": """
        def odd_layer(n):  # no two are alike, so none is a repeat
            name = "odd_" + "".join(chr(ord("a") + int(digit)) for digit in str(n))
            layer = nn.Linear(1, 1, bias=False)
            layer.register_buffer(name, torch.ones(n))
            exec(f"def {name}(module, args): pass", hooks := {})
            layer.register_forward_pre_hook(hooks[name])
            return layer

        net = nn.Sequential(*[odd_layer(n) for n in range(150)])
        net(torch.ones(1, 1))
    """,
    "deep": """
        net = nn.Linear(1, 1)
        for _ in range(200):
            net = nn.Sequential(net)
        net(torch.ones(1, 1))
    """,
}


@functools.cache
def trace(name):
    return trace_of_source(PROGRAMS[name])


@functools.cache
def shown(name, **flags):
    return focus(trace(name), Focus(**flags))


def collisions(layout, without=None):
    """Whatever leaves the figure, and whatever touches a text other than the box that it labels."""
    texts, obstacles, found = [], [], []
    for group in (group for group in layout.groups if group.kind != without):
        for shape in group.shapes:
            left, top, right, bottom = box = bounds(shape)
            if min(left, top) < 0 or right > layout.width or bottom > layout.height:
                found.append(shape)
            if isinstance(shape, Text):
                texts.append((box, shape, group))
            elif isinstance(shape, Box) and shape.tint is None:
                sides = [(left, top, right, top), (left, bottom, right, bottom)]
                sides += [(left, top, left, bottom), (right, top, right, bottom)]
                obstacles += [(side, shape, None) for side in sides]
            else:
                obstacles.append((box, shape, group if isinstance(shape, Box) else None))
    for (a, text, group), (b, other, owner) in itertools.product(texts, texts + obstacles):
        touches = a[1] < b[3] - 0.01 and b[1] < a[3] - 0.01 and a[0] < b[2] and b[0] < a[2]
        if touches and other is not text and not (owner is group and isinstance(other, Box)):
            found.append((text, other))
    return found


def cards(chart):
    """Each card's lines, by the first words of its heading."""
    return {
        card.heading[0][0]: [
            " ".join(words for words, _ in entry)
            for part in ([card.heading], *card.sections)
            for entry in part
        ]
        for card in chart.cards
    }
