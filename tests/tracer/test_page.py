import json
from html.parser import HTMLParser
from itertools import accumulate

from tests.tracer.support import example_trace, run_cli, trace_of_source
from tracer.analysis.focus import Focus
from tracer.views.page import page
from tracer.views.source import highlighted


class Document(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.data = [], None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.data is None and self.tags and self.tags[-1][1].get("id") == "data":
            self.data = json.loads(text)

    def column(self, pieces):
        return list(accumulate(number for piece in pieces for number in self.data["pool"][piece]))


def test_the_page_refers_to_nothing_and_forbids_requests():
    tags = Document(page(example_trace("lenet"), Focus())).tags
    assert [a[name] for _, a in tags for name in ("src", "href") if name in a] == ["data:,"]
    (policy,) = [a["content"] for _, a in tags if a.get("http-equiv") == "Content-Security-Policy"]
    assert policy.startswith("default-src 'none';") and "unsafe" not in policy


def test_each_stop_of_a_small_trace_has_its_own_message():
    document = Document(page(example_trace("lenet"), Focus()))
    steps = document.column(document.data["stops"]["story"]["step"])
    drawn = document.column(document.data["events"]["drawn"])
    assert len(steps) > 100 and [drawn[step - 1] for step in steps] == steps


def test_names_cannot_become_markup():
    name = "</script><!--<marquee>"
    document = Document(page(trace_of_source(f"nn.Module().add_module({name!r}, nn.ReLU())"), Focus()))
    assert [tag for tag, _ in document.tags if tag in ("script", "marquee")] == ["script", "script"]
    assert name in document.data["pool"]


def test_highlighting_keeps_the_text():
    lines = ['def f(x="#"):  # it\'s', '    """One', '    two."""', "    return 'open"]
    pieces = highlighted(lines)
    assert ["".join(text for text, _ in line) for line in pieces] == lines
    assert ("# it's", "comment") in pieces[0] and pieces[2] == [('    two."""', "doc")]


def test_the_command_line_and_save_write_it(tmp_path):
    trace = example_trace("lenet")
    trace.save(tmp_path / "t.json")
    trace.save(tmp_path / "saved.html")
    done = run_cli(tmp_path / "t.json", "--detail", "all", "-o", tmp_path / "t.html")
    assert (done.returncode, done.stdout) == (0, "")
    for name, detail in (("saved.html", "story"), ("t.html", "all")):
        data = Document((tmp_path / name).read_text(encoding="utf-8")).data
        assert (data["detail"], data["stepCount"]) == (detail, len(trace.events))
