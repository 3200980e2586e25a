"""Results are current only for the code and the command that produced them."""

from tracer.trace.file import load

MISMATCH = "import torch\nprint('ran')\ntorch.nn.Linear(4, 2)(torch.ones(2, 5))\n"


def state(play):
    """Whether the results are labelled as outdated, can be downloaded, and are marked in the editor."""
    return {
        "label": play.tab.locator("#outdated").is_visible(),
        "download": play.tab.locator("#downloads button:enabled").count() > 0,
        "marks": play.tab.locator(".cm-lintRange").count() > 0,
    }


CURRENT = {"label": False, "download": True, "marks": True}
OUTDATED = {"label": True, "download": False, "marks": False}
NOTHING = {"label": False, "download": False, "marks": False}


def test_an_edit_outdates_the_results_until_it_is_undone_or_run(play, tmp_path):
    play.run(MISMATCH)
    assert state(play) == CURRENT
    play.editor.press("#")
    assert state(play) == OUTDATED
    assert "shape-mismatch" in play.view("Findings") and state(play) == OUTDATED
    play.editor.press("ControlOrMeta+z")
    assert state(play) == CURRENT

    play.tab.fill("#command", "main.py --rounds 1")
    assert state(play) == OUTDATED
    play.tab.fill("#command", "main.py")
    assert state(play) == CURRENT
    play.answer_next_dialog("model.py")
    play.choose_in_menu("File actions", "New file")
    assert state(play) == OUTDATED

    play.tab.get_by_role("tab", name="main.py").click()
    play.write(MISMATCH.replace("5", "4"))
    play.press("Run")
    assert state(play) == CURRENT | {"marks": False}
    assert load(play.download("The trace", tmp_path)).failure is None


def test_nothing_of_the_previous_run_is_left_after_stop(play):
    play.run(MISMATCH)
    play.write("print('looping')\nwhile True: pass")
    play.button("Run").click()
    play.tab.locator("#output", has_text="looping").wait_for()
    assert state(play) == NOTHING
    play.press("Stop")
    assert state(play) == NOTHING and play.tab.locator("#views button:enabled, .count").count() == 0
    assert "Linear" not in play.text("#view") and play.text("#output").strip() == "looping"


def test_a_run_is_outdated_by_an_edit_made_while_it_ran(play):
    play.open_link(MISMATCH)
    # In one task, so that the run cannot end before the edit.
    play.tab.evaluate("""() => {
        document.querySelector("#run").click();
        const command = document.querySelector("#command");
        command.value += " --rounds 1";
        command.dispatchEvent(new Event("input"));
    }""")
    play.settle()
    assert "Linear" in play.text("#view") and state(play) == OUTDATED
