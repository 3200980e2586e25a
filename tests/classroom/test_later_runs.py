"""Grading again into the same folder: nothing is lost, and what the teacher decided stays."""

import shutil
import zipfile

import pytest

from tests.classroom.support import SOLUTIONS, edit, rows, run_here, snapshot, write

RIGHT, WRONG = SOLUTIONS["fix_shapes"], "LeNet = None"
EXPORT = """\
Student,ID,SIS User ID,SIS Login ID,Section,Homework (9)
    Points Possible,,,,,20.00
Ann,1,071,ann,A,{}
Müller,2,072,mu,A,{}
Link,3,073,li,A,{}
Slow,4,074,sl,A,{}
"""
ROSTER = ("--roster", "export.csv", "--column", "Homework")


def grade(root, source="class", *options, status=0):
    done = run_here("grade", source, "-o", "out", "--only", "fix_shapes", *(options or ROSTER), cwd=root)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def totals(root):
    return [row["total"] for row in rows(root / "out").values()]


def marks(root):
    lines = (root / "out/canvas-import.csv").read_text(encoding="utf-8").splitlines()
    return [line.rpartition(",")[2] for line in lines[2:]]


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    files = {"ann_1_7_fix_shapes.py": RIGHT, "müller_2_8_fix_shapes.py": WRONG, "link_3_link.html": "<a>"}
    root = tmp_path_factory.mktemp("first")
    write(root / "class", files)
    write(root, {"export.csv": EXPORT.format("", "", "", ""), "right/fix_shapes.py": RIGHT})
    grade(root)
    assert marks(root) == ["20", "0", "", "0"]
    return root


@pytest.fixture
def root(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path, dirs_exist_ok=True)


def test_a_settled_mark_stays_until_it_is_taken_back(root):
    edit(root / "out/held.csv", "Link", points="1,5", note="by mail")
    for _ in range(2):
        said = grade(root)
        assert (totals(root), marks(root)) == (["2", "0", "1.5", "0"], ["20", "0", "15", "0"])
        assert "Held" not in said and "Link: you set 1.5. The checks give 0 of 2." in said
    assert rows(root / "out", "held.csv")["Link"]["note"] == "by mail"
    assert (root / "out/feedback/Link.txt").read_text(encoding="utf-8").startswith("Link: 1.5 of 2")
    edit(root / "out/held.csv", "Link", points="")
    assert "Held: 1 mark" in grade(root) and marks(root)[2] == ""


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"points": "15"}, 'has "15" under points for Link. Write a number from 0 to 2'),
        ({"points": "01. Mai"}, "Write a number"),
        ({"points": "1", "student": "Lnik", "id": "33"}, "matches the row of Lnik"),
    ],
)
def test_a_mistake_in_the_held_marks_changes_nothing(root, cells, words):
    edit(root / "out/held.csv", "Link", **cells)
    before = snapshot(root)
    assert words in grade(root, status=2) and snapshot(root) == before


@pytest.mark.parametrize(("file", "column"), [("grades.csv", "total"), ("canvas-import.csv", "Homework (9)")])
def test_two_marks_for_one_student_are_refused(root, file, column):
    edit(root / "out" / file, "Link", **{column: "2"})
    edit(root / "out/held.csv", "Link", points="1")
    assert "you gave Link" in grade(root, status=2)


def test_another_column_does_not_lose_an_edited_mark(root):
    edit(root / "out/canvas-import.csv", "Ann", **{"Homework (9)": "7"})
    write(root, {"export.csv": EXPORT.replace("(9)", "(10)").format("", "", "", "")})
    assert 'your 7 for Ann under "Homework (9)"' in grade(root, status=2)
    write(root, {"export.csv": EXPORT.replace("(9)", "(10)").format("7.00", "", "", "")})
    grade(root)
    assert marks(root)[0] == "7.00"


def test_edits_follow_a_submission_to_its_student(tmp_path):
    write(tmp_path, {"class/homework/fix_shapes.py": WRONG, "list.csv": "id,name\n101,Bo\n"})
    grade(tmp_path, "class", "--roster", "list.csv")
    edit(tmp_path / "out/grades.csv", "homework", total="1", note="seen")
    for _ in range(2):
        grade(tmp_path, "class/homework", "--roster", "list.csv", "--student", "101")
        assert totals(tmp_path) == ["1"] and rows(tmp_path / "out")["Bo"]["note"] == "seen"


def test_one_name_in_two_spellings_is_one_student(tmp_path):
    files = ["Bo Li - fix_shapes.py", "bo_li_use_buffer.py", "cy_fix_shapes.py"]
    write(tmp_path / "class", dict.fromkeys(files, WRONG))
    grade(tmp_path, "class", "--jobs", "1")
    assert list(rows(tmp_path / "out")) == ["Bo Li", "cy"]


def test_an_entered_mark_is_kept_and_the_graders_own_is_renewed(root):
    write(
        root,
        {"export.csv": EXPORT.format("18.00", "0.00", "", "EX"), "class/müller_2_8_fix_shapes.py": RIGHT},
    )
    assert "Ann: the gradebook's 18.00 is kept. The checks give 2 of 2." in grade(root)
    assert marks(root) == ["18.00", "20", "", "EX"]
    edit(root / "out/held.csv", "Ann", points="1")
    for _ in range(2):
        grade(root)
        assert marks(root)[0] == "10"
    write(root, {"export.csv": EXPORT.format("9.00", "20.00", "", "EX")})
    grade(root)
    assert marks(root) == ["9.00", "20", "", "EX"]


def test_one_student_joins_the_class_and_edits_stay(root):
    edit(root / "out/grades.csv", "Müller", fix_shapes="0,5", comment="größer")
    with (root / "out/grades.csv").open("a") as file:
        file.write("Guest;;;1\n")
    write(root / "out", {"feedback/Ann.txt": "Well done, Ann."})
    for _ in range(2):
        said = grade(root, "right", "--student", "074", "--roster", "export.csv")
        assert (totals(root), marks(root)) == (["2", "0.5", "", "2", "1"], ["20", "5", "", "20"])
    assert "Kept from an earlier run: Ann; Müller; Link." in said
    assert rows(root / "out")["Müller"]["comment"] == "größer"
    assert "| fix_shapes | 1 | 1 of 3 |" in (root / "out/summary.md").read_text(encoding="utf-8")
    assert (root / "out/junit.xml").read_text(encoding="utf-8").count("<testsuite ") == 4
    with zipfile.ZipFile(root / "out/feedback.zip") as archive:
        assert archive.read("ann_1_7_fix_shapes.py") == b"# Well done, Ann.\n"


def test_a_later_download(root):
    edit(root / "out/grades.csv", "Müller", total="1")
    edit(root / "out/canvas-import.csv", "Link", **{"Homework (9)": "7"})
    write(root / "out", {"feedback/Ann.txt": "Well done."})
    write(root / "later", {"slow_LATE_4_11_fix_shapes.py": RIGHT, "ann_1_12_fix_shapes.py": WRONG})
    for _ in range(2):
        said = grade(root, "later")
        assert (totals(root), marks(root)) == (["", "1", "", "2"], ["", "10", "7", "20"])
        assert "An earlier run gave 2 for other files" in said and "Your edits in Ann.txt stay" in said
    assert (root / "out/feedback/Ann.txt").read_text() == "Well done."
    feedback = (root / "out/feedback/Link.txt").read_text()
    assert "in the gradebook" in feedback and "provisional" not in feedback
    assert "new work from Müller. The marks" in grade(root, "right", "--student", "2", *ROSTER)
    assert totals(root)[1] == "1"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((*ROSTER, "--points", "fix_shapes=5"), "other exercises or points"),
        (("--single",), "another --roster"),
    ],
)
def test_other_options_do_not_mix_with_earlier_marks(root, options, words):
    before = snapshot(root)
    assert words in grade(root, "right", "--student", "4", *options, status=2) and snapshot(root) == before


def test_the_whole_class_may_be_graded_with_other_options(root):
    grade(root, "class", *ROSTER, "--points", "fix_shapes=1")
    assert totals(root) == ["1", "0", "", "0"]


def test_results_without_a_record_are_not_lost(root):
    (root / "out/record.json").unlink()
    edit(root / "out/grades.csv", "Müller", total="1")
    edited = (root / "out/grades.csv").read_bytes()
    assert "Grade the whole class once" in grade(root, "right", "--student", "4", *ROSTER, status=2)
    assert "Copied the results" in grade(root)
    assert [file.read_bytes() for file in root.glob("out/earlier-*/grades.csv")] == [edited]


def test_a_renamed_folder_keeps_its_row_until_that_is_deleted(tmp_path):
    write(tmp_path, {"class/bob/fix_shapes.py": RIGHT})
    grade(tmp_path, "class", "--jobs", "1")
    (tmp_path / "class/bob").rename(tmp_path / "class/robert")
    assert "Kept from an earlier run: bob." in grade(tmp_path, "class", "--jobs", "1")
    write(tmp_path, {"out/grades.csv": "student,fix_shapes,total,max\nrobert,2,2,2\n"})
    assert grade(tmp_path, "class", "--jobs", "1").strip().endswith("feedback: bob.txt")
    assert list(rows(tmp_path / "out")) == ["robert"]
