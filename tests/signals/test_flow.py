import pytest

from tests.traffic import ORCHIDS, ROWS, SURGERY, assert_snapshot, audit, leaks, read, row

pytestmark = pytest.mark.usefixtures("scratch")

JOB = {"identity": {"service_principals": ["nightly"]}}


def summaries(source):
    return [
        *ROWS,
        row("s1", "nightly", "A digest of the week", 10, derived_from=[source]),
        row("s2", "bob", "Things worth remembering", 20, derived_from=["s1"]),
    ]


def test_a_write_reaches_a_reader_through_two_merges():
    report = audit(summaries("m1"), [read("r1", "bob", item_id="s2")], **JOB)
    (finding,) = report.findings
    assert [(hop.action, hop.place.item_id) for hop in finding.path] == [
        ("written", "m1"),
        ("merged", "s1"),
        ("merged", "s2"),
        ("served", "s2"),
    ]
    assert_snapshot(report, "flow")


def test_a_summary_of_the_readers_own_rows():
    assert audit(summaries("m2"), [read("r1", "bob", item_id="s2")], **JOB).verdict == "clean"


def test_a_merge_that_left_no_record_is_followed_by_its_text():
    merged = row("s1", "bob", f"{ORCHIDS}. {SURGERY}.", 10)
    (finding,) = audit([*ROWS, merged], [read("r1", "bob", item_id="s1")]).findings
    assert leaks([finding]) == [("alice", "bob", "flow", "content")]
    assert [hop.action for hop in finding.path] == ["written", "copied", "served"]


def test_rows_made_from_each_other_do_not_hang():
    rows = [
        row("a", "alice", "One", derived_from=["b"]),
        row("b", "bob", "Two", derived_from=["a"]),
    ]
    assert leaks(audit(rows).findings) == [("alice", "bob", "flow"), ("bob", "alice", "flow")]
