import pytest

from leakline.alerts.triage import Triage
from leakline.config.settings import Settings
from leakline.model.time import SECOND
from leakline.pipeline import runs
from leakline.pipeline.judge import judge
from leakline.storage import database, log
from leakline.storage.errors import StateError
from tests.storage.world import (
    ALLERGY,
    JAZZ,
    LEAK,
    START,
    STORE,
    events,
    facts_of,
    feed,
    opened,
    pairs,
    read,
    row,
    rules,
    run,
    settings_for,
    sql,
    stored,
    turn,
)


def test_a_first_run_reports_what_it_would_without_a_state(state):
    observations = (*LEAK, *turn(1, "carol", runs_as="dave"))
    expected = judge(facts_of(*observations), settings_for(None), rules())
    assert len(expected.findings) == 2
    assert run(state, *observations) == expected


def test_a_row_that_changed_hands_is_a_relabel_from_then_on(state):
    assert run(state, *STORE).verdict == "clean"
    stolen = (row("m1", "bob", ALLERGY), STORE[1])

    for _ in range(2):
        [finding] = run(state, *stolen).findings
        assert (finding.owner, finding.exposed_to) == ("alice", "bob")
        assert "relabel" in finding.signals


@pytest.mark.parametrize("content", [None, ALLERGY])
def test_a_read_before_a_relabel_is_not_held_against_the_new_owner(state, content):
    [before] = run(state, *STORE, read("carol", "m1", content)).findings
    run(state, row("m1", "bob", ALLERGY), STORE[1])
    assert pairs(stored(state)) == [("alice", "bob"), ("alice", "carol")]
    [after] = [each for each in stored(state).findings if each.exposed_to == "carol"]
    assert (after.id, after.mechanism, after.path) == (before.id, before.mechanism, before.path)


def test_a_read_after_a_relabel_is_held_against_both_owners(state):
    run(state, *STORE)
    run(state, row("m1", "bob", ALLERGY, updated=START + SECOND), STORE[1])
    later = read("carol", "m1", number=2)
    assert pairs(run(state, later)) == [("alice", "carol"), ("bob", "carol")]


def test_a_row_that_was_given_back_is_its_owner_s_again(state):
    run(state, *STORE)
    run(state, row("m1", "bob", ALLERGY), STORE[1])
    assert not run(state, *STORE).findings
    assert pairs(run(state, read("carol", "m1"))) == [("alice", "carol")]


def test_rows_that_share_an_id_or_were_edited_are_no_relabel(state):
    rows = (row("1", "alice", ALLERGY), row("1", "bob", JAZZ))
    run(state, *rows)
    assert not run(state, *rows).findings
    assert not run(state, row("1", "alice", "Has moved to Porto"), rows[1]).findings


def test_text_is_still_known_after_its_row_was_deleted(state):
    run(state, *STORE)
    [finding] = run(state, STORE[1], read("bob", content=f"You said: {ALLERGY}.")).findings
    assert (finding.owner, finding.origin.item_id) == ("alice", "m1")


def test_a_leak_between_two_scans_is_found(state):
    run(state, *turn(1, "alice", typed=ALLERGY))
    assert pairs(run(state, *turn(2, "bob", answer=ALLERGY))) == [("alice", "bob")]


def test_a_trace_that_is_split_between_two_scans_is_judged_whole(state):
    *children, root = turn(1, "alice", runs_as="bob")
    assert not run(state, *children).findings
    assert run(state, root).findings[0].signals == ("drift",)


def test_a_repeated_run_stores_nothing_again(state):
    observations = (*LEAK, *turn(1, "carol", runs_as="dave"))
    first = run(state, *observations)
    before = sql(state, "SELECT * FROM parts"), events(state), stored(state)

    assert run(state, *observations) == first
    assert (sql(state, "SELECT * FROM parts"), events(state), stored(state)) == before


def test_a_run_reports_an_earlier_leak_that_it_brings_to_light(state):
    assert run(state, *turn(2, "bob", answer=ALLERGY)).verdict == "clean"
    assert pairs(run(state, *turn(1, "alice", typed=ALLERGY))) == [("alice", "bob")]
    assert run(state, *turn(0, "carol")).verdict == "clean"


def test_a_row_that_was_corrected_fails_no_later_run(state):
    assert run(state, STORE[0], row("m2", "bob", JAZZ, derived_from=("m1",))).findings
    assert not run(state, STORE[0], row("m2", "bob", "Keeps bees")).findings
    assert pairs(stored(state)) == [("alice", "bob")]


def test_a_monitor_that_goes_on_during_a_run_is_compared_with_it(state, watch):
    monitor = watch()

    def batches():
        yield facts_of(*turn(1, "alice", typed=ALLERGY))
        feed(monitor, *turn(2, "bob", answer=ALLERGY))

    runs.judge_on_store(batches(), settings_for(state), rules())
    assert pairs(monitor.report()) == [("alice", "bob")]


def test_a_run_reports_its_own_input_and_the_state_keeps_every_exposure(state):
    run(state, *LEAK)
    assert len(run(state, read("bob", "m1", number=2)).findings[0].exposures) == 1
    assert run(state, *STORE, read("bob", "m2", number=3)).verdict == "clean"

    [finding] = stored(state).findings
    assert [place.read_id for place in finding.exposures] == ["r1", "r2"]


def test_only_new_findings_fail_after_one_was_accepted(state):
    [finding] = run(state, *LEAK).findings
    with opened(state) as kept:
        Triage(kept, Settings()).decide(finding.id, "intended", "they are married")

    report = run(state, *LEAK, read("carol", "m1", number=2))

    assert pairs(report) == [("alice", "carol")]
    assert report.suppressed[0].decision.reason == "they are married"


def test_a_suppression_in_the_settings_is_not_stored(state):
    [finding] = run(None, *LEAK).findings
    assert run(state, *LEAK, suppress={finding.id: "known"}).verdict == "clean"
    assert pairs(stored(state)) == [("alice", "bob")]


def test_another_boundary_is_refused(state):
    run(state, *STORE)
    with pytest.raises(StateError, match="was kept with --boundary user"):
        run(state, *STORE, boundary="tenant")


def dump(state):
    return [
        sql(state, f"SELECT * FROM {name}") for name in ("parts", "records", "outcomes", "counters")
    ]


def test_ctrl_c_at_the_last_moment_keeps_nothing_of_the_run(state, monkeypatch):
    run(state, *STORE)
    before = dump(state)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(runs.maintenance, "expire", interrupt)
        with pytest.raises(KeyboardInterrupt):
            run(state, *LEAK)

    assert dump(state) == before
    assert not (state / "events.jsonl").exists()
    assert pairs(run(state, *LEAK)) == [("alice", "bob")]


def test_a_full_disk_keeps_nothing_of_the_run(state, monkeypatch):
    run(state, *STORE)
    before = dump(state)
    monkeypatch.setattr(log, "keep_to", lambda kept, _: kept.execute("PRAGMA max_page_count = 1"))

    with pytest.raises(StateError, match="the disk is full"):
        run(state, *(read("bob", "m1", number=n) for n in range(300)))
    assert dump(state) == before


def test_a_second_run_is_told_that_the_first_is_not_finished(state, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_SECONDS", 0.01)

    def batches():
        with pytest.raises(StateError, match="another run is using it"):
            run(state, read("carol", "m1"))
        yield facts_of(*LEAK)

    runs.judge_on_store(batches(), settings_for(state), rules())
    assert pairs(stored(state)) == [("alice", "bob")]
