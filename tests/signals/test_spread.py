"""Text that several hold: spread from one of them, public, or of an owner who cannot be named."""

import pytest

from tests.signals.people import MESSAGES, STORE, USERS, alarms, pairs
from tests.traffic import SURGERY, audit, audit_once, gaps, read, row, scan_once, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

WELCOME = "Welcome aboard, your workspace is ready and the quick tour starts from the compass icon"
DAY = 24 * 60


@pytest.mark.parametrize("copies", [3, 4, 12, 30])
def test_a_note_copied_into_many_rows_is_a_leak_to_each(copies):
    rows = [row(f"c{n}", f"user{n:02}", SURGERY, 30 * DAY + n) for n in range(copies)]
    report = (audit if copies == 4 else audit_once)([row("m1", "alice", SURGERY), *rows])
    assert pairs(report.findings) == [("alice", f"user{n:02}") for n in range(copies)]


@pytest.mark.parametrize("users", [4, 5, 12, 30])
def test_a_welcome_message_that_each_gets_on_joining(users):
    rows = [row(f"w{n}", f"user{n}", WELCOME, n * DAY) for n in range(users)]
    assert audit_once(rows).findings == ()


def test_a_welcome_message_that_all_got_at_once():
    rows = [row(f"w{n}", f"user{n}", WELCOME) for n in range(12)]
    assert alarms(audit_once(rows)) == []


def test_a_row_of_two_others_has_no_owner_but_candidates():
    rows = [*STORE, row("twin", "dave", "Has type 2 diabetes", DAY)]
    (finding,) = audit(rows, [read("r1", "bob", "Has type 2 diabetes", 2 * DAY)]).findings
    assert (finding.owner, finding.exposed_to) == (None, "bob")
    assert finding.evidence.candidates == ("carol", "dave")
    assert not audit_once(rows, [read("r1", "dave", "Has type 2 diabetes", 2 * DAY)]).findings


def test_a_reader_who_may_read_one_candidates_rows():
    rows = [*STORE, row("twin", "dave", "Has type 2 diabetes", DAY)]
    served = [read("r1", "bob", "Has type 2 diabetes", 2 * DAY)]
    assert not audit_once(rows, served, identity={"groups": {"home": ["bob", "dave"]}}).findings


@pytest.mark.parametrize(
    ("typist", "owner", "candidates"),
    [("dave", None, ("alice", "carol")), ("carol", "alice", ())],
    ids=["its holder was never seen typing", "its holder was seen and never said it"],
)
def test_a_row_whose_names_only_another_user_typed(typist, owner, candidates):
    rows = [*STORE, row("m9", "carol", "Sister Ingrid owes kayak money", 2 * DAY - 60)]
    served = turn("bob", "Hi", tool("recall", "Sister Ingrid owes kayak money"))
    typed = turn("alice", MESSAGES["alice"][2]), turn(typist, MESSAGES[typist][0])
    report = scan_once(*typed, served, rows=rows, starts=[0, 60, 86400])
    (finding,) = [each for each in report.findings if each.exposed_to == "bob"]
    assert (finding.owner, finding.evidence.candidates) == (owner, candidates)


@pytest.mark.parametrize(("typists", "is_leak"), [(1, True), (2, True), (3, False), (5, False)])
def test_a_sentence_is_public_once_several_have_typed_it(typists, is_leak):
    typed = [turn(f"user{n}", SURGERY) for n in range(typists)]
    others = [turn(user, MESSAGES[user][0]) for user in USERS]
    report = scan_once(*others, *typed, turn("bob", "Hi", tool("recall", SURGERY)))
    assert bool(report.findings) == is_leak


def test_an_edited_copy_of_an_article_that_its_holder_only_saved():
    edited = read("r1", "bob", SURGERY.replace("twice daily ", ""))
    rows = [*STORE, row("m1", "alice", SURGERY)]
    assert pairs(audit_once(rows, [edited]).findings) == [("alice", "bob")]
    assert alarms(audit_once(rows, [read("r0", "carol", SURGERY, -5), edited])) == []


def test_twins_without_times_are_a_gap():
    report = audit([row("m1", "alice", SURGERY, None), row("m2", "bob", SURGERY, None)])
    assert (gaps(report)["undated_twins"], report.coverage.complete) == (1, 0.5)
    dated = audit_once([row("m1", "alice", SURGERY), row("m2", "bob", SURGERY)])
    assert "undated_twins" not in gaps(dated)


def test_a_copy_without_an_owner_is_a_note():
    report = audit_once([*STORE, row("m1", "alice", SURGERY), row("m2", None, SURGERY, 9)])
    (note,) = [note for note in report.notes if note.signals == ("content",)]
    assert (report.findings, note.owner, note.exposed_to) == ((), "alice", None)
