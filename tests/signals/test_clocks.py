"""Within the clock tolerance, order neither clears a leak nor turns its victim into the reader."""

import pytest

from tests.signals.people import alarms, pairs
from tests.traffic import SURGERY, audit_once, chat, row, scan, scan_once, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

ALICE_TO_BOB = [("alice", "bob")]
TYPING = turn("alice", SURGERY, chat(("user", SURGERY)))


def served(user):
    """The text surfaces two seconds after the trace begins."""
    return turn(user, "Any news?", tool("recall", SURGERY))


def test_a_reader_whose_clock_is_behind_hides_neither_the_leak_nor_its_repeats():
    report = scan(TYPING, served("bob"), served("bob"), served("carol"), starts=[4, 0, 600, 900])
    assert pairs(report.findings) == [("alice", "bob"), ("alice", "carol")]
    assert sorted(len(finding.exposures) for finding in report.findings) == [1, 2]


@pytest.mark.parametrize(
    ("behind", "settings", "expected"),
    [
        (5, {}, ALICE_TO_BOB),
        (6, {}, []),
        (60, {"clock_tolerance": 60}, ALICE_TO_BOB),
        (2, {"clock_tolerance": 0}, []),
    ],
)
def test_text_served_before_the_tolerance_was_in_circulation(behind, settings, expected):
    assert alarms(scan_once(TYPING, served("bob"), starts=[behind + 2, 0], **settings)) == expected


def test_a_cached_answer_under_a_slow_clock_does_not_name_its_owner_as_the_reader():
    answer = (
        "After the knee surgery at Saint Brendan's, keep taking naproxen and leave cycling "
        "until spring"
    )
    turns = turn("alice", SURGERY, answer=answer), turn("bob", "Any news?", answer=answer)
    assert alarms(scan(*turns, starts=[2, 0])) == ALICE_TO_BOB


@pytest.mark.parametrize(("seconds", "findings", "notes"), [(3, 0, 1), (30, 1, 0)])
def test_a_row_is_a_copy_only_if_surely_later(seconds, findings, notes):
    report = audit_once([row("m1", "alice", SURGERY), row("m2", "bob", SURGERY, seconds / 60)])
    assert (len(report.findings), len(report.notes)) == (findings, notes)


def test_a_finding_stands_when_its_reader_later_types_the_text():
    before = scan_once(TYPING, served("bob")).findings
    after = scan(TYPING, served("bob"), turn("bob", SURGERY)).findings
    assert pairs(after) == ALICE_TO_BOB
    assert [finding.id for finding in after] == [finding.id for finding in before]
    assert alarms(scan_once(TYPING, turn("bob", SURGERY), served("bob"))) == []


def test_a_finding_stands_when_its_reader_later_saves_the_text():
    saved = [row("m2", "bob", SURGERY, 3 * 24 * 60)]
    assert set(pairs(scan(TYPING, served("bob"), rows=saved).findings)) == {("alice", "bob")}


def test_typing_that_a_slow_clock_puts_just_after_the_read_explains_it():
    turns = TYPING, served("bob"), turn("bob", SURGERY)
    assert alarms(scan_once(*turns, starts=[0, 600, 604])) == []
