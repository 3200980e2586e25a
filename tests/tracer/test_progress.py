import gc
import io
import sys
import threading
import time

import pytest

from tracer.gc_tuning import making_lasting_objects
from tracer.ui import progress


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.is_terminal = is_terminal
        self.written_to = threading.Event()

    def isatty(self):
        return self.is_terminal

    def write(self, text):
        self.written_to.set()
        return super().write(text)


def test_long_work_is_named_on_a_terminal_and_wiped_even_if_it_fails(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0.01)
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal=True))
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt), progress.working("drawing"):
        assert screen.written_to.wait(30)
        raise KeyboardInterrupt
    *_, last, wiped, rest = screen.getvalue().split("\r")
    assert last.startswith("tracer: drawing, ")
    assert (wiped, rest) == (" " * len(last), "")
    assert threading.active_count() == threads
    assert gc.isenabled()


@pytest.mark.parametrize(("is_terminal", "patience"), [(True, 600), (False, 0.001)])
def test_quick_work_and_pipes_get_no_line(monkeypatch, is_terminal, patience):
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal))
    with progress.working("drawing"):
        time.sleep(0.05)
    assert screen.getvalue() == ""


def test_making_lasting_objects_leaves_the_collector_as_it_was():
    before = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 0
    with making_lasting_objects():
        assert not gc.isenabled()
    assert (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count() > 0) == before
