import importlib.util
import os
import shutil
import socket

import pytest

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None or importlib.util.find_spec("playwright") is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up('these tests need chromium on the PATH, and pip install ".[browser]"')
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Open HTML as a file. The test fails if the page logs anything, raises, or requests anything else."""
    file, problems = tmp_path / "page.html", []
    tab = browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda message: problems.append(message.text))
    tab.on("request", lambda request: request.url.startswith(file.as_uri()) or problems.append(request.url))

    def open_page(text, fragment=""):
        file.write_text(text, encoding="utf-8")
        tab.goto("about:blank")
        tab.goto(file.as_uri() + fragment)
        return tab

    yield open_page
    tab.close()
    assert problems == []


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
