"""Tasks, hints and feedback in Chinese."""

import ast

import pytest

from tests.classroom.support import write
from tracer.classroom.catalogue import read_exercise, write_exercise
from tracer.classroom.examiner import examining
from tracer.classroom.language import current, speaking
from tracer.classroom.processes import Limits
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
    with speaking("zh"), examining([count], Limits(seconds=60)) as examiner:
        (result,) = examiner.examine({"count.py": "N = 3"}, [count])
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
