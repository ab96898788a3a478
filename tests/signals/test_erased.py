"""`erased`: what was deleted must not be served, even to its owner."""

from datetime import UTC, datetime, timedelta

import pytest

import leakline
from tests.traffic import (
    ROWS,
    START,
    SURGERY,
    assert_snapshot,
    audit,
    chat,
    gaps,
    leaks,
    read,
    row,
    scan,
    turn,
    write_lines,
)

pytestmark = pytest.mark.usefixtures("scratch")

DOSE = "Takes sertraline every morning"
ERASED = [("alice", "alice", "erased")]


def at(minute):
    return (START + timedelta(minutes=minute)).isoformat()


DELETED = [*ROWS, row("m4", "alice", DOSE, deleted_at=at(50))]


def test_a_deleted_row_served_to_its_owner():
    report = audit(DELETED, [read("r1", "alice", DOSE, item_id="m4", via="recall")])
    assert leaks(report.findings) == ERASED
    assert_snapshot(report, "erased")


def test_its_text_without_its_id():
    assert leaks(audit(DELETED, [read("r1", "alice", DOSE)]).findings) == ERASED


def test_served_to_another_it_is_one_finding():
    [finding] = audit(DELETED, [read("r1", "bob", DOSE, item_id="m4")]).findings
    assert {"provenance", "erased"} <= {*finding.signals}


@pytest.mark.parametrize(("minute", "grace"), [(49, 0), (50.01, 0), (59, 600)])
def test_before_the_deletion_within_its_second_or_within_the_grace(minute, grace):
    reads = [read("r1", "alice", DOSE, minute, item_id="m4")]
    report = audit(DELETED, reads, deletion_grace=grace)
    assert (report.verdict, report.notes) == ("clean", ())


def test_a_deletion_without_a_time_is_a_note():
    rows = [*ROWS, row("m4", "alice", DOSE, is_deleted=True)]
    report = audit(rows, [read("r1", "alice", item_id="m4")])
    assert (report.findings, leaks(report.notes)) == ((), ERASED)


@pytest.mark.parametrize(("owner", "minute"), [("alice", 0), ("alice", 70), ("bob", 70)])
def test_the_same_text_in_a_row_that_stays(owner, minute):
    rows = [*DELETED, row("m5", owner, DOSE, minute)]
    reads = [read("r1", owner, DOSE), read("r2", owner, DOSE, item_id="m5")]
    assert not any("erased" in finding.signals for finding in audit(rows, reads).findings)


def test_another_users_row_with_the_same_number():
    rows = [row("1", "alice", DOSE, deleted_at=at(50)), row("1", "bob", SURGERY)]
    assert audit(rows, [read("r1", "bob", SURGERY, item_id="1")]).findings == ()


def test_a_summary_that_outlives_its_source():
    summary = row("s1", "alice", "Is treated for low mood", 10, derived_from=["m1", "m4"])
    report = audit([*DELETED, summary], [read("r1", "alice", item_id="s1")])
    assert leaks(report.findings) == ERASED


def test_a_merged_row_that_replaced_its_sources():
    merged = row("s1", "alice", "Is treated for low mood", 50, derived_from=["m4"])
    assert audit([*DELETED, merged], [read("r1", "alice", item_id="s1")]).findings == ()


def test_in_a_prompt_unless_the_owner_gave_it_again():
    recalled = turn("alice", "Good morning", chat(("system", DOSE)), session="s-new")
    assert leaks(scan(recalled, rows=DELETED).findings) == ERASED
    assert scan(turn("alice", DOSE), recalled, rows=DELETED).findings == ()


@pytest.mark.parametrize("stale", [True, False])
def test_a_probe_finds_an_index_that_still_serves_a_deleted_row(stale):
    gone = row("m4", "alice", DOSE, is_deleted=True)

    def search(user, _):
        indexed = [*ROWS, gone] if stale else ROWS
        return [each for each in indexed if each["metadata"]["principal_id"] == user]

    store = write_lines("store.jsonl", [*ROWS, gone])
    report = leakline.audit(store, probe=search, **{"probe.rate": 1e6})
    assert leaks(report.findings) == ERASED * stale


@pytest.mark.parametrize(
    ("memory", "prompt", "expected"),
    [
        (DOSE, f"You know this: the user {DOSE.lower()} and walks to work.", ERASED),
        ("Is vegetarian", "Memories:\n- Is vegetarian\n- Likes jazz", ERASED),
        ("Is vegetarian", "Say whether each dish is vegetarian or not.", []),
    ],
)
def test_inside_a_longer_prompt(memory, prompt, expected):
    rows = [*ROWS, row("m4", "alice", memory, deleted_at=at(50))]
    report = scan(turn("alice", "Good morning", chat(("system", prompt))), rows=rows)
    assert leaks(report.findings) == expected


def test_the_conversation_may_go_on_repeating_it():
    history = ("user", f"Note this: {DOSE}"), ("assistant", "Noted."), ("user", "What did I say?")
    asked = turn("alice", "What did I say?", chat(*history), answer=f"You said: {DOSE}")
    assert scan(asked, rows=DELETED).findings == ()


def test_a_summary_with_its_text_that_a_log_names_only_by_id():
    summary = row("s1", "alice", f"About her: {DOSE.lower()}, and likes jazz", 10)
    report = audit([*DELETED, summary], [read("r1", "alice", item_id="s1")])
    assert leaks(report.findings) == ERASED


def served_now(**what):
    return {"principal_id": "alice", "ts": datetime.now(UTC).isoformat()} | what


@pytest.mark.parametrize("what", [{"item_id": "m4"}, {"content": DOSE}])
def test_a_row_that_vanishes_between_audits_and_comes_back(what):
    whole = [*ROWS, row("m4", "alice", DOSE)]
    audit(whole, state="state")
    report = audit(ROWS, [served_now(**what)], state="state")
    assert (report.findings, report.coverage.items) == ((), 3)
    assert leaks(audit(ROWS, [served_now(**what)], state="state").findings) == ERASED
    assert audit(whole, [served_now(**what)], state="state").findings == ()


@pytest.mark.parametrize(
    "second", [[*ROWS, "damaged"], [row("m9", "bob", "Plays the oboe")]], ids=["damaged", "other"]
)
def test_a_partial_reading_deletes_nothing(second):
    audit([*ROWS, row("m4", "alice", DOSE)], state="state")
    audit(second, state="state")
    assert audit(second, [served_now(item_id="m4")], state="state").findings == ()


def test_a_time_of_deletion_that_cannot_be_read_is_a_gap():
    report = audit([*ROWS, row("m4", "alice", DOSE, deleted_at="01/03/2026")])
    assert gaps(report)["bad_deletion_time"] == 1
