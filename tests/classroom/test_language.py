"""Tasks, hints and feedback in Chinese."""

import ast
import re

import pytest

from tests.classroom.answers import WRONG
from tests.classroom.support import SOLUTIONS, write
from tracer.classroom.exercises.catalogue import built_in, read_exercise, write_exercise
from tracer.classroom.grading.reports import failures
from tracer.classroom.language import current, speaking
from tracer.classroom.runner.check_runner import open_runner
from tracer.classroom.runner.processes import Limits
from tracer.errors import TracerError

COUNT = {
    "exercise.toml": 'title = "Count"\nhints = ["Add."]\n'
    '[zh]\ntitle = "计数"\ntask = \'返回 2，而不是 "\\n"。\'\nhints = ["相加。"]\n'
    'comments = {"wrong" = "错了"}',
    "starter.py": '# A comment\n"""Count.\n\nReturn 2.\n"""\n\nN = 1  # wrong\n',
    "checks.py": "from tracer.classroom import expect, say\n"
    "def test_n(student): expect(student.N == 2, say('N is not 2.', 'N 不是 2。'))",
}


@pytest.fixture
def count(tmp_path):
    return read_exercise(write(tmp_path / "count", COUNT))


def test_an_exercise_speaks_the_chosen_language(count):
    assert (count.shown_title, count.shown_hints, count.starter()) == (
        "Count",
        ("Add.",),
        COUNT["starter.py"],
    )
    with speaking("zh"):
        assert (count.shown_title, count.shown_hints) == ("计数", ("相加。",))
        chinese = count.starter()
    assert current() == "en"
    assert ast.get_docstring(ast.parse(chinese)) == '计数。\n\n返回 2，而不是 "\\n"。'
    assert chinese.startswith("# A comment\n") and chinese.endswith('"""\n\nN = 1  # 错了\n')
    assert count.is_untouched(chinese) and not count.is_untouched(chinese.replace("= 1", "= 2"))


def test_a_copy_has_both_languages(count, tmp_path):
    with speaking("zh"):
        write_exercise(count, tmp_path / "copy/count", hidden=False)
    copy = read_exercise(tmp_path / "copy/count")
    assert (copy.title, copy.zh, copy.starter()) == (count.title, count.zh, count.starter())


def test_an_amendment_drops_the_translation_of_what_it_replaces(count, tmp_path):
    files = {"starter.py": '"""Return 3."""\n', "exercise.toml": 'hints = ["Subtract."]'}
    amended = read_exercise(write(tmp_path / "mine/count", files), count)
    with speaking("zh"):
        assert amended.starter() == files["starter.py"]
        assert (amended.shown_title, amended.shown_hints) == ("计数", ("Subtract.",))


def test_the_language_reaches_the_checks(count):
    with speaking("zh"), open_runner([count], Limits(seconds=60)) as runner:
        (result,) = runner.run({"count.py": "N = 3"}, [count])
    assert list(result.problems.values()) == ["N 不是 2。"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("zh = 3", "zh must be a table"),
        ("[zh]\ntips = []", "no setting 'tips'"),
        ("[zh]\nhints = 'a'", "list of"),
    ],
)
def test_a_faulty_translation_is_named(tmp_path, table, message):
    with pytest.raises(TracerError, match=message):
        read_exercise(write(tmp_path / "count", COUNT | {"exercise.toml": table}))


# ---- The built-in exercises

BUILT_IN = [exercise for exercise in built_in() if exercise.kind != "predict"]
each_exercise = pytest.mark.parametrize("exercise", BUILT_IN, ids=lambda exercise: exercise.name)
CHINESE = re.compile("[\u4e00-\u9fff]")
ENGLISH = re.compile(r"\b[A-Za-z]{2,} [a-z]{2,}\b")


def texts_outside_say(node):
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "say":
        assert CHINESE.search(ast.unparse(node.args[1])), ast.unparse(node)
        english, chinese = (sorted(re.findall("{.*?}", ast.unparse(each))) for each in node.args)
        assert english == chinese, "both name the same values"
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # no docstring
        for child in ast.iter_child_nodes(node):
            yield from texts_outside_say(child)


@each_exercise
def test_no_feedback_lacks_its_chinese(exercise):
    checks = ast.parse(exercise.parts["checks.py"].read_text(encoding="utf-8"))
    assert [text for text in texts_outside_say(checks) if re.search("[A-Za-z] [A-Za-z]|^ [a-z]", text)] == []
    tests = {node.name for node in checks.body if getattr(node, "name", "").startswith("test_")}
    assert set(exercise.zh.tests) == tests


@each_exercise
def test_no_task_or_hint_lacks_its_chinese(exercise):
    with speaking("zh"):
        title, hints, starter = exercise.shown_title, exercise.shown_hints, exercise.starter()
    program, original = ast.parse(starter), ast.parse(exercise.starter())
    comments = re.findall(r"(?m)(?:  # |^ +\"\"\")(.*)", starter)
    assert len(hints) == len(exercise.hints)
    assert all(CHINESE.search(text) for text in (title, exercise.zh.task, *hints, *comments))
    assert ast.get_docstring(program).startswith(title)
    assert [type(node) for node in ast.walk(program)] == [type(node) for node in ast.walk(original)]


def test_a_failure_is_told_in_chinese_throughout():
    exercises = [
        each for each in BUILT_IN if each.name in ("use_buffer", "fix_silent_load", "fix_layer_list")
    ]
    with speaking("zh"), open_runner(exercises, Limits(seconds=60)) as runner:
        files = {each.file: SOLUTIONS[each.name].replace(*WRONG[each.name][-1], 1) for each in exercises}
        texts = [failures(result) for result in runner.run(files, exercises)]
    for text in texts:
        assert CHINESE.search(text) and not ENGLISH.search(re.sub("python -m .*", "", text)), text
