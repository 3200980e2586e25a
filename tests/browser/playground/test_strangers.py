"""A link's code reaches neither the reader's work nor a host. Both hosts here are this test's own."""

from tests.browser.playground.support import stranger


def test_the_attempts_succeed_outside_the_sandbox(browser, host, other_host):
    """Or the next test would prove nothing."""
    tab = browser.new_page()
    tab.goto(host.page.replace("index.html", "licences.txt"))
    answer = tab.evaluate("(script) => eval(script)", stranger(other_host, host)[1])
    tab.close()
    assert "own host,database,cache,disk,storage,page,peers]" in answer
    assert other_host.connections >= 8 and "/leak" in host.paths
    host.paths.remove("/leak")


def test_a_strangers_code_finds_no_way_out(play, built, host, other_host):
    play.button("New").click()
    play.write("secret = 1")
    work = play.saved_work()
    play.run(stranger(other_host, host)[0])
    assert play.text("#problem").startswith("Origin null, open: [] <img src=")
    assert other_host.connections == 0
    own_files = {f"/playground/{file.name}" for file in built.iterdir()}
    assert set(host.paths) <= own_files | {"/favicon.ico"}
    assert play.saved_work() == work
    play.errors.clear()  # what the stranger's worker threw


def test_markup_in_a_trace_stays_text_in_every_view(play, other_host):
    markup = (
        f'"></script></svg><link rel=preconnect href=//{other_host.address}><img src=//{other_host.address}>'
    )
    play.run(
        f"import torch\nnet = type({markup!r}, (torch.nn.Linear,), {{}})(2, 2)\n"
        f"net(torch.ones(2)).sum().backward()\nprint(net)\nraise ValueError({markup!r})"
    )
    assert "<link" in play.text("#view") and markup in play.text("#output")
    for view in ("Values", "Findings", "Figures", "Stepper"):
        play.view(view)
    stepper = play.tab.frame_locator("#view iframe")
    stepper.locator("main", has_text="<link").wait_for()
    stepper.locator("#title:not(:empty)").wait_for()
    assert stepper.locator("img, [rel=preconnect]").count() == other_host.connections == 0


def test_the_frame_starts_no_worker_unless_it_is_sandboxed(browser, built, host):
    """Another site could frame it plainly, and so get a worker with our origin."""
    [frame] = built.glob("frame-*.html")
    tab = browser.new_page()
    tab.goto(host.page.replace("index.html", frame.name))
    assert tab.evaluate("() => [typeof start, onmessage]") == ["function", None]
    tab.close()


def test_a_link_waits_for_run(play):
    play.open_link("print('ran')")
    play.tab.wait_for_timeout(500)
    assert play.button("Stop").is_disabled() and play.tab.locator("#output").text_content() == ""
