"""Programs, links, languages and layouts: all that needs no Python."""

import re

import pytest

from scripts.playground_link import fragment


def test_code_survives_a_reload_and_a_look_at_an_example(page):
    page.button("New").click()
    page.write("mine = '我的'")
    page.tab.select_option("#projects", label="hooks")
    page.write("changed = True")
    page.reload()
    assert page.code == "changed = True"
    page.answer_next_dialog()
    page.choose_in_menu("File actions", "Start again")
    assert page.code.startswith('"""Calling a module')
    page.tab.select_option("#projects", label="main.py")
    page.go("")
    assert page.code == "mine = '我的'"


def test_a_link_replaces_nothing(page):
    page.button("New").click()
    page.write("mine = 1")
    work = page.saved_work()
    page.open_link("theirs = 2", options="--devices 2")
    page.reload()
    page.tab.locator("#notice", has_text="came with a link").wait_for()
    assert (page.code, page.tab.input_value("#command")) == ("theirs = 2", "main.py --devices 2")
    assert page.saved_work() == work
    page.write("theirs = 3")
    page.tab.wait_for_url(re.compile("#own="))
    page.reload()
    assert page.code == "theirs = 3"
    page.tab.select_option("#projects", label="main.py")
    assert page.code == "mine = 1"


def test_a_shared_link_carries_every_file(page):
    page.button("New").click()
    page.answer_next_dialog("layers/块.py")
    page.choose_in_menu("File actions", "New file")
    page.write("name = '块'")
    page.button("Share").click()
    page.tab.locator("dialog[open]").wait_for()
    link = page.tab.input_value("#link")
    page.button("Close").click()
    page.answer_next_dialog()
    page.choose_in_menu("File actions", "Delete this program")
    page.tab.goto("about:blank")
    page.tab.goto(link)
    page.tab.get_by_role("tab", name="layers/块.py").click()
    assert page.code == "name = '块'"


@pytest.mark.parametrize(
    "link",
    [
        fragment({"main.py": "x = 1\n" * 9}).partition("&")[0][:-9],
        fragment({"../up.py": ""}),
        fragment({"main.py": "#" * 21_000_000}),
        "#code=%",
    ],
    ids=["cut short", "outside its folder", "huge", "no base64"],
)
def test_a_bad_link_says_so(page, link):
    page.write("mine = 1")
    page.go(link)
    page.tab.locator("#notice", has_text="cut short or damaged").wait_for()
    assert page.code == "mine = 1"


def test_a_failed_download_is_reported(page):
    page.press("Run")
    assert page.text("#problem").startswith("Python could not be loaded")


def test_opened_as_a_file_it_says_how_to_serve_it(page, built):
    page.tab.goto((built / "index.html").as_uri())
    page.wait_until_open()
    assert "make serve" in page.text("#as-file") and not page.button("Run").is_visible()


def test_the_keyboard_gets_out_of_the_editor_and_to_run(page):
    page.editor.focus()
    for key in ("Escape", "Tab", "Tab"):
        page.tab.keyboard.press(key)
    assert page.text(":focus") == "Run"


@pytest.mark.parametrize("width", [390, 820, 1024])
def test_chinese_labels_on_small_screens(page, width):
    page.tab.set_viewport_size({"width": width, "height": 800})
    page.go("#exercise=fix_shapes&lang=zh")
    page.tab.get_by_role("textbox", name="代码").wait_for()
    labels = page.tab.locator("[data-text]:not(#language)").all_text_contents()
    assert len(labels) > 30 and all(re.search("[一-鿿]", label) for label in labels)
    assert page.tab.evaluate("document.documentElement.scrollWidth") <= width
    for name in ("运行", "停止", "检查", "交作业", "分享"):
        box = page.button(name).bounding_box()
        assert 0 <= box["x"] <= width - box["width"]
