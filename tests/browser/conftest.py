import importlib.util
import os
import shutil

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
