"""What a student waits for in the playground, served from this machine by a plain web server, in Chromium.

python benchmarks/playground.py [VISITS]      the aims are 12 s, 1.5 s and 25 MB

Each visit is a new browser. Run is pressed as soon as the page is there, and again as soon as the story is.
"""

import functools
import http.server
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page, Playwright, sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
PATIENCE = 180_000  # milliseconds

sizes_sent: list[int] = []


class Visit(NamedTuple):
    first: float  # seconds from asking for the page
    second: float  # seconds from pressing Run again, after an edit
    megabytes: float


class CountingHandler(http.server.SimpleHTTPRequestHandler):
    def log_request(self, *_: object) -> None:
        sizes_sent.append(os.path.getsize(self.translate_path(self.path)))


def run_until(tab: Page, text: str) -> None:
    tab.get_by_role("button", name="Run", exact=True).click()
    is_shown = "(text) => document.querySelector('#view').textContent.includes(text)"
    tab.wait_for_function(is_shown, arg=text, timeout=PATIENCE)


def visit(playwright: Playwright, address: str) -> Visit:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
    tab = browser.new_page(viewport={"width": 1366, "height": 768})
    sizes_sent.clear()
    started = time.perf_counter()
    tab.goto(f"{address}#example=lenet&lang=en")
    run_until(tab, "61,326 parameters")
    first = time.perf_counter() - started

    tab.get_by_role("textbox", name="Code").press("ControlOrMeta+End")
    tab.keyboard.insert_text("    net.train(False)")
    started = time.perf_counter()
    run_until(tab, "net.train(False)")
    second = time.perf_counter() - started
    browser.close()
    return Visit(first, second, sum(sizes_sent) / 1e6)


def measure(visits: int = 5) -> tuple[str, str]:
    """A row of benchmarks/run.py: the median and the range of each time."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        build = [sys.executable, "-m", "scripts.make_playground", folder]
        subprocess.run(build, cwd=Path(__file__).parents[1], stdout=subprocess.DEVNULL, check=True)
        handler = functools.partial(CountingHandler, directory=folder)
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            address = f"http://127.0.0.1:{server.server_port}/index.html"
            firsts, seconds, sizes = zip(*(visit(playwright, address) for _ in range(visits)), strict=True)
            server.shutdown()
    times = [
        f"{statistics.median(each):.2f} s ({min(each):.2f}–{max(each):.2f})" for each in (firsts, seconds)
    ]
    return f"{'; '.join(times)}; {max(sizes):.1f} MB", ""


if __name__ == "__main__":
    print("first trace; second trace; download:", measure(*map(int, sys.argv[1:2]))[0])
    print(f"{os.cpu_count()} cores; load average {os.getloadavg()[0]:.1f}")
