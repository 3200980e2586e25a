"""Saved work: large data, reloads, other tabs, storage that fails, and what version 1 stored."""

import json
import random
from pathlib import Path

import pytest

from tests.browser.playground.support import Playground

# The localStorage and a link of the released playground (c7d3de7), after it was used in Chromium.
VERSION_1 = json.loads(Path(__file__).with_name("saved-work-v1.json").read_text(encoding="utf-8"))
DATA = random.Random(0).randbytes(6_000_000)
TABLE = b"1,2\n" * 5_000


def turn_off(page, *names):
    """From the next reload on, as a browser does where storage is blocked. Without names, all is on again."""
    page.tab.add_init_script("""for (const name of window.name.split(" ").filter(Boolean)) {
        const get = () => { throw new DOMException("blocked", "SecurityError") };
        Object.defineProperty(window, name, { get, configurable: true });
    }""")
    page.tab.evaluate("(names) => { window.name = names }", " ".join(names))
    page.reload()


def fill_local_storage(page):
    page.tab.evaluate(
        "() => { for (let n = 2 ** 23; n; n >>= 1) try { localStorage[n] = 'x'.repeat(n) } catch {} }"
    )


def store_as_version_1(page, values):
    page.tab.evaluate("(values) => { Object.assign(localStorage, values) }", values)


def own_programs(page):
    return page.tab.locator("optgroup[label='My programs'] option").all_text_contents()


def code_of(page, program):
    page.tab.select_option("#projects", label=program)
    return page.code


def asks_before_leaving(page):
    return not page.tab.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_code_and_6_mb_of_data_survive_a_switch_and_a_reload(page):
    page.button("New").click()
    page.add_file("data.bin", DATA)
    page.write("edited = True")
    page.tab.select_option("#projects", label="hooks")
    page.wait_until_in_database()
    page.reload()
    page.tab.select_option("#projects", label="main.py")
    assert page.content_of("data.bin") == DATA and page.content_of("main.py") == b"edited = True"
    assert page.tab.locator("#unsaved").is_hidden() and not asks_before_leaving(page)

    page.answer_next_dialog()
    page.choose_in_menu("File actions", "Delete this program")
    assert page.saved_work() == {}


def test_a_reload_before_the_database_is_written_loses_no_edit(page):
    page.button("New").click()
    page.add_file("data.bin", DATA)
    page.wait_until_in_database()
    page.tab.evaluate("""() => new Promise((resolve) => {
        indexedDB.open("minitorch-playground").onsuccess = ({ target }) => {
            const entries = target.result.transaction("entries", "readwrite").objectStore("entries");
            const keepBusy = () => { entries.count().onsuccess = keepBusy };
            resolve(keepBusy());
        };
    })""")
    page.write("last_words = 1")
    assert not asks_before_leaving(page)
    page.reload()
    assert page.code == "last_words = 1" and page.content_of("data.bin") == DATA


def test_two_tabs_follow_each_others_code_and_data(page):
    page.button("New").click()
    other = Playground(page.tab.context.new_page(), page.tab.url)
    other.add_file("table.csv", TABLE)
    page.tab.get_by_role("tab", name="table.csv").click()
    other.tab.get_by_role("tab", name="table.csv").click()
    other.editor.press("7")
    page.tab.locator(".cm-line", has_text="71,2").wait_for()
    page.tab.get_by_role("tab", name="main.py").click()
    page.write("mine = 1")
    other.button("New").click()
    page.tab.locator("option", has_text="main.py (2)").wait_for(state="attached")
    page.reload()
    assert page.code == "mine = 1" and page.content_of("table.csv") == b"7" + TABLE


def test_a_full_database_is_reported_and_still_saves_code(new_tab, host):
    origin, devtools = f"http://{host.address}", new_tab.context.new_cdp_session(new_tab)
    devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": 1_000_000})
    page = Playground(new_tab, host.page)
    page.button("New").click()
    page.add_file("data.bin", DATA)
    page.tab.locator("#unsaved", has_text="Not saved: data.bin (main.py).").wait_for()
    page.write("edited = True")
    assert page.tab.locator("#unsaved").is_visible() and asks_before_leaving(page)
    assert page.content_of("data.bin") == DATA

    page.reload()
    assert page.code == "edited = True" and "did not keep data.bin" in page.text("#notice")
    page.tab.get_by_role("tab", name="data.bin").click()
    page.answer_next_dialog()
    page.choose_in_menu("File actions", "Remove this file")
    page.add_file("data.bin", DATA)
    page.tab.locator("#unsaved").wait_for()
    devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin})
    page.button("Try again").click()
    page.tab.locator("#unsaved").wait_for(state="hidden")
    page.reload()
    assert page.content_of("data.bin") == DATA


def test_full_local_storage_loses_nothing(page):
    page.wait_until_in_database()
    fill_local_storage(page)
    page.write("mine = 1")
    assert "mine = 1" in str(page.saved_work())
    page.reload()
    assert page.code == "mine = 1" and page.tab.locator("#unsaved").is_hidden()


def test_without_any_storage_work_is_held_and_the_page_says_so(page):
    turn_off(page, "indexedDB", "localStorage")
    assert page.tab.locator("#unsaved").is_hidden() and not asks_before_leaving(page)
    page.button("New").click()
    page.write("mine = 1")
    page.tab.select_option("#projects", label="hooks")
    assert page.text("#unsaved").startswith("Not saved: main.py.") and asks_before_leaving(page)
    assert code_of(page, "main.py") == "mine = 1"


def test_work_done_while_the_database_is_unreadable_replaces_none_in_it(page):
    for code in ("first = 1", "second = 2"):
        page.button("New").click()
        page.write(code)
    page.wait_until_in_database()
    turn_off(page, "indexedDB")
    page.go("")
    assert "did not open its database" in page.text("#notice")
    page.button("New").click()
    page.write("later = 3")
    page.button("New").click()
    page.answer_next_dialog()
    page.choose_in_menu("File actions", "Delete this program")
    page.reload()
    assert page.code == "later = 3"

    turn_off(page)
    assert "Two versions" in page.text("#notice")
    assert [code_of(page, name) for name in own_programs(page)] == ["later = 3", "second = 2", "first = 1"]


@pytest.mark.parametrize("turned_off", [(), ("indexedDB",)], ids=["database", "no database"])
def test_the_work_of_version_1_opens_whole(page, turned_off):
    turn_off(page, *turned_off)
    store_as_version_1(page, VERSION_1["localStorage"])
    page.go("")
    page.tab.wait_for_function("() => !Object.keys(localStorage).join().includes('playground 1')")
    page.reload()
    assert own_programs(page) == ["main.py", "main.py (2)"]
    assert (page.code, page.tab.input_value("#command")) == ("second = '第二'", "main.py --rounds 2")
    assert page.content_of("data.bin") == b"\xff\0\x01" and page.content_of("table.csv") == b"x,y\n1,2\n"
    assert code_of(page, "main.py") == "first = 1" and code_of(page, "hooks (edited)") == "changed = True"
    page.tab.select_option("#projects", "exercise:fix_shapes")
    assert "16 * 4 * 4" in page.code and page.text("#exercise-state") == "✓ Solved"
    assert page.tab.locator("#hints li").count() == 1
    names = []
    page.tab.once("dialog", lambda dialog: (names.append(dialog.default_value), dialog.dismiss()))
    page.button("Hand in").click()
    assert names == ["ada"]


@pytest.mark.parametrize("turned_off", [(), ("indexedDB",)], ids=["database", "no database"])
def test_version_1_with_its_storage_nearly_full(page, turned_off):
    turn_off(page, *turned_off)
    files = [{"name": "main.py", "text": "old = 1"}, {"name": "table.csv", "text": "1,2\n" * 900_000}]
    value = json.dumps({"files": files, "command": "main.py"})
    store_as_version_1(page, {"minitorch-playground 1 own:main.py": value})
    page.reload()
    assert code_of(page, "main.py") == "old = 1"
    page.tab.wait_for_function("() => !Object.keys(localStorage).join().includes('playground 1')")
    page.write("new = 2")
    page.reload()
    assert page.code == "new = 2" and page.content_of("table.csv") == b"1,2\n" * 900_000


def test_a_tab_still_running_version_1_replaces_nothing(page):
    page.button("New").click()
    page.write("mine = 1")
    key = "minitorch-playground 1 own:main.py"
    store_as_version_1(page, {key: VERSION_1["localStorage"][key]})
    page.reload()
    assert [code_of(page, name) for name in own_programs(page)] == ["first = 1", "mine = 1"]


def test_a_link_of_version_1_opens_whole(page):
    page.go(VERSION_1["link"])
    page.tab.locator("#notice", has_text="came with a link").wait_for()
    assert page.code == "second = '第二'" and page.content_of("data.bin") == b"\xff\0\x01"


def test_a_link_leaves_out_data_that_it_cannot_hold_and_says_so(page):
    page.button("New").click()
    page.write("mine = 1")
    page.add_file("data.bin", DATA[:1_000_000])
    page.button("Share").click()
    page.tab.locator("dialog[open]", has_text="send separately: data.bin").wait_for()
    page.tab.goto(page.tab.input_value("#link"))
    page.tab.locator("#notice", has_text="came with a link").wait_for()
    assert page.code == "mine = 1" and page.text("#files") == "main.py"


def test_a_copy_of_a_link_keeps_its_data(page):
    page.open_link({"main.py": "theirs = 1", "table.csv": TABLE.decode()})
    page.button("Keep a copy").click()
    page.wait_until_in_database()
    page.reload()
    assert own_programs(page) == ["main.py"] and page.content_of("table.csv") == TABLE
