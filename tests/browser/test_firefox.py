"""The page once in Firefox, through Mozilla's own driver. Playwright needs a build of its own."""

import importlib.util
import os
import shutil
import socket

import pytest

from tests.tracer.support import events, example_trace


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None or importlib.util.find_spec("marionette_driver") is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up('this test needs firefox on the PATH, and pip install ".[browser]"')
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(bin=program, port=port, headless=True, gecko_log=str(tmp_path / "gecko.log"))
    driver.start_session()
    driver.set_window_rect(width=1280, height=800)
    yield driver
    driver.quit()
    driver.cleanup()


def test_stepping_clicking_and_searching(firefox, tmp_path):
    def text(selector):
        return firefox.find_element("css selector", selector).get_property("textContent")

    trace = example_trace("training")
    trace.save(tmp_path / "page.html")
    firefox.navigate(
        (tmp_path / "page.html").as_uri() + f"#step={events(trace, kind='call', path='3')[4].step}"
    )
    assert (text("#title"), text("#flow .current")) == ("3 __call__", "3 Linear")
    assert text("#diagram .file") == "round 5, drawn as round 1"
    firefox.find_element("id", "out").click()
    assert "result [16,2]" in text("#numbers")
    firefox.find_element("css selector", "#flow .current text").click()
    assert "round 1" in text("#position")
    firefox.find_element("id", "search").send_keys("optimizer.step\ue007")
    assert text("#title") == "SGD.step"
