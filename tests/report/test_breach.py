import csv
import io

import pytest
from msgspec.structs import replace

from leakline.model.findings import Decision
from leakline.report.breach import COLUMNS, write_breach_csv, write_notice_csv
from tests.report.examples import DRIFTED, LEAK, SERVED, leak


def rows(report, principal):
    write_breach_csv(report, principal, out := io.StringIO())
    reader = csv.DictReader(io.StringIO(out.getvalue().encode().decode("utf-8-sig")))
    assert tuple(reader.fieldnames) == COLUMNS
    return list(reader)


def test_lists_what_was_lost_then_what_was_shown():
    lost, shown = rows(replace(LEAK, findings=(DRIFTED, SERVED)), "alice")
    assert list(lost.values())[:7] == [
        *("lost", "alice", "bob"),
        *("2026-03-03T09:14:00Z", "2026-03-08T09:14:00Z", "6", "m1 m6"),
    ]
    assert list(shown.values())[:3] == ["shown", "carol", "alice"]


def test_leaves_out_other_people_and_content():
    assert [row["finding_id"] for row in rows(LEAK, "bob")] == [SERVED.id]
    assert "allergic" not in str(rows(LEAK, "bob"))
    assert rows(LEAK, "Bob") == []


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", '=A1,"x"'])
def test_a_formula_stays_text(name):
    [row] = rows(leak(replace(SERVED, exposed_to=name, message=name)), "alice")
    assert row["exposed_to"] == row["message"] == f"'{name}"


def test_a_control_character_cannot_hide_a_formula():
    [row] = rows(leak(replace(SERVED, exposed_to="\t\r=1")), "alice")
    assert row["exposed_to"] == r"\t\r=1"


@pytest.mark.parametrize("name", ["007", "1234567890123456789", "12e3", "1-2", "1.10", "۰۰۷"])
def test_an_id_that_a_spreadsheet_would_reformat_is_a_string_constant(name):
    [row] = rows(leak(replace(SERVED, exposed_to=name)), "alice")
    assert row["exposed_to"] == f'="{name}"'


def test_excel_is_told_that_the_file_is_utf_8():
    write_breach_csv(LEAK, "alice", out := io.StringIO())
    assert out.getvalue().encode().startswith(b"\xef\xbb\xbf")


def test_a_notice_list_names_each_person_once_and_keeps_those_of_fixed_findings():
    readers = ("bob", "carol", "dave")
    report = leak(*(replace(SERVED, id=name, exposed_to=name) for name in readers))
    report = report.decided({"carol": Decision("fixed", ""), "dave": Decision("false", "a test")})

    write_notice_csv(report, report.incidents[0], out := io.StringIO())

    _, *notices = csv.reader(io.StringIO(out.getvalue()))
    assert [(*row[:3], row[5]) for row in notices] == [
        ("alice", "lost", "bob; carol", "12"),
        ("bob", "shown", "alice", "6"),
        ("carol", "shown", "alice", "6"),
    ]
    assert [row["status"] for row in rows(report, "alice")] == ["open", "fixed"]
