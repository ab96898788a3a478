import pytest

from tests.traffic import ROWS, SURGERY, assert_snapshot, audit, leaks, read, row

pytestmark = pytest.mark.usefixtures("scratch")


def after(first, second, reads=()):
    audit(first, state="state")
    return audit(second, reads, state="state")


def test_a_row_that_changed_hands():
    report = after(ROWS, [row("m1", "bob", SURGERY), *ROWS[1:]])
    assert leaks(report.findings) == [("alice", "bob", "relabel")]
    assert_snapshot(report, "relabel")


def test_a_row_that_its_owner_edited():
    assert after(ROWS, [row("m1", "alice", "Has recovered"), *ROWS[1:]]).verdict == "clean"


def test_a_read_under_the_stolen_label_is_still_a_leak():
    stolen = [row("m1", "bob", SURGERY), *ROWS[1:]]
    report = after(ROWS, stolen, [read("r1", "bob", item_id="m1")])
    assert leaks(report.findings) == [("alice", "bob", "flow", "relabel")]


def test_a_row_that_lost_its_owner():
    (finding,) = after(ROWS, [row("m1", None, SURGERY), *ROWS[1:]]).findings
    assert (finding.owner, finding.exposed_to, finding.severity) == ("alice", None, "medium")


def test_an_id_that_the_database_used_again():
    assert after(ROWS, [row("m1", "bob", "Likes jazz", 50), *ROWS[1:]]).verdict == "clean"


def test_a_label_that_disagrees_with_the_writer():
    def written_by(writer):
        return audit([*ROWS, row("m4", "bob", "Likes jazz", writer=writer)])

    assert leaks(written_by("alice").findings) == [("alice", "bob", "relabel")]
    assert written_by("import-job").verdict == "clean"


def test_text_served_after_its_row_was_deleted():
    report = after(ROWS, ROWS[1:], [read("r1", "bob", SURGERY)])
    assert leaks(report.findings) == [("alice", "bob", "content")]
