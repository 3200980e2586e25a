"""Rosters, as systems export them and spreadsheets save them."""

import openpyxl
import pytest

from tracer.classroom.submissions.roster import read_roster
from tracer.errors import TracerError

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (880),Homework 3 (912),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,10.00,20.00,(read only)
"Lee, Ann",1001,0070011,alee,Section A,9.00,,90.00
"Müller, Jörg",1002,0070012,jmuller,Section A,7.50,,75.00
"""
MOODLE = """\
Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",\
"Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 1001","Lee, Ann",alee@example.edu,"Submitted for grading",,100.00,Yes,"2 March 2026",-,
"Participant 1002","Müller, Jörg",jm@example.edu,"Submitted for grading - 2 hours late",,100.00,Yes,-,-,
"""
GERMAN_MOODLE = """\
ID,"Vollständiger Name",E-Mail-Adresse,Status,Bewertung,Bestwertung,"Bewertung kann geändert werden",Zuletzt
Teilnehmer/in1001,"Lee, Ann",alee@example.edu,Abgegeben,,"100,00",Ja,-
Teilnehmer/in1002,"Müller, Jörg",jm@example.edu,Abgegeben,,"100,00",Ja,-
"""
BOTH = [("1001", "Lee, Ann"), ("1002", "Müller, Jörg")]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "roster.csv").write_bytes(text.encode(encoding))
    roster = read_roster(tmp_path / "roster.csv")
    return roster.system, [(student.id, student.name) for student in roster.students]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("system", "text"),
    [
        ("canvas", CANVAS),
        ("moodle", MOODLE),
        ("moodle", MOODLE + "Total,,,,,200.00\n"),
        ("moodle", GERMAN_MOODLE),
        ("list", "sep=;\r\nName;Student ID\r\nLee, Ann;1001\r\n;\r\nMüller, Jörg;1002\r\n"),
        ("list", "Deep learning, spring\n\n\tid\tname\n\t1001.0\tLee, Ann\n\t'1002\tMüller,\xa0Jörg\n"),
        ("list", "Matrikel;Name\n1.001;Lee, Ann\n1.002;Müller, Jörg\n1.002;Müller, Jörg"),
        ("list", "Lee, Ann;1001\nMüller, Jörg;1002\n"),
        ("list", '1001,"Lee, Ann"\n1002,"Müller, Jörg"\n'),
    ],
)
def test_the_same_class_in_many_forms(tmp_path, system, text, encoding):
    assert read(tmp_path, text, encoding) == (system, BOTH)


@pytest.mark.parametrize(
    ("text", "students"),
    [
        ("ann\nbob2\n", [("ann", "ann"), ("bob2", "bob2")]),
        ("0071\n0072\n", [("0071", "0071"), ("0072", "0072")]),
        ("Matrikel\n0071\n", [("0071", "0071")]),
        ("序号,学号,姓名\n1,2026001,张三\n", [("2026001", "张三")]),
        ("First name,Last name,Email\nAnn,Lee,a@example.edu\n", [("a@example.edu", "Ann Lee")]),
    ],
)
def test_plain_lists(tmp_path, text, students):
    assert read(tmp_path, text, "gbk") == ("list", students)


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the course"])
    sheet = book.create_sheet("Class")
    for row in [["Spring"], [], ["Student ID", "Name"], [1001, "Lee, Ann"], [1002.0, "Müller, Jörg"]]:
        sheet.append(row)
    book.save(tmp_path / "class.xlsx")
    assert [(each.id, each.name) for each in read_roster(tmp_path / "class.xlsx").students] == BOTH
    book.copy_worksheet(sheet)
    book.save(tmp_path / "class.xlsx")
    with pytest.raises(TracerError, match="the sheet Class or Class Copy"):
        read_roster(tmp_path / "class.xlsx")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "it is empty"),
        ("id,name\n", "lists no student"),
        ("id,name\n1,Ann\n1,Bob\n", "Ann and Bob both have the id 1"),
        ("id,name\n1,Ann\n,Bob\n", "'Bob' has no id"),
        ("id,name\n2.02601E+11,Ann\n", "rounded an id"),
        ("Lee,Ann\nLi,Bo\n", "which column"),
        ("PK\x03\x04", "Save it as CSV or .xlsx"),
    ],
)
def test_a_roster_that_cannot_be_trusted_is_refused(tmp_path, text, words):
    with pytest.raises(TracerError, match=words):
        read(tmp_path, text)
