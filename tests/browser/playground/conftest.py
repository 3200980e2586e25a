import functools
import http.server
import os
import shutil
import socketserver
import threading

import pytest

from tests.browser.playground.support import Playground


def serving(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    server.address = f"127.0.0.1:{server.server_address[1]}"
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="package")
def built(tmp_path_factory):
    if shutil.which("npm") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "building the playground needs Node.js and npm"
        )
    from scripts.make_playground import build

    folder = tmp_path_factory.mktemp("site") / "playground"
    build(folder)
    return folder


@pytest.fixture(scope="package")
def host(built):
    """A plain web server, as a classroom would have. `paths` are all that it was asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.paths.append(self.path)

    handler = functools.partial(Handler, directory=built.parent)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    server.paths = []
    server.page = f"http://127.0.0.1:{server.server_port}/playground/index.html"
    yield from serving(server)


@pytest.fixture
def other_host():
    """Counts connections, even those that say nothing."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.connections += 1

    server = socketserver.TCPServer(("127.0.0.1", 0), Handler)
    server.connections = 0
    yield from serving(server)


@pytest.fixture(scope="package")
def loaded(browser, host):
    """Starting Python takes seconds, so the tests that run programs share one tab."""
    # Without "null", Playwright would force its own colour scheme on the stepper's frame.
    context = browser.new_context(viewport={"width": 1440, "height": 900}, color_scheme="null")
    yield Playground(context.new_page(), host.page)
    context.close()


@pytest.fixture
def play(loaded):
    yield loaded
    errors, loaded.errors = loaded.errors, []
    assert errors == []


@pytest.fixture
def new_tab(browser):
    """A new visitor's, whose download of Python fails. All but Run works."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.route("**/*.bin", lambda route: route.abort())
    yield context.new_page()
    context.close()


@pytest.fixture
def page(new_tab, host):
    playground = Playground(new_tab, host.page)
    yield playground
    assert playground.errors == []
