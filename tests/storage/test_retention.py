from msgspec import structs

from leakline.alerts import quarantine
from leakline.alerts.triage import Triage
from leakline.config.settings import Settings
from tests.storage.world import (
    ALLERGY,
    LEAK,
    STORE,
    feed,
    gap,
    opened,
    pairs,
    parts,
    read,
    records,
    row,
    run,
    sql,
    stored,
    turn,
)


def test_a_limit_on_facts_is_kept_and_lowers_the_coverage(state, watch):
    monitor = watch(state__max_facts=30)
    feed(monitor, *STORE)
    for number in range(20):
        feed(monitor, *turn(number, f"user{number}", typed=f"Question {number}"))

    report, counters = monitor.report(), monitor.counters()
    assert counters.facts == 30 + len(STORE)
    assert gap(report, "evicted").count == counters.evicted_facts == 30
    assert gap(report, "evicted").incomplete
    assert len(records(state, "facts.spans")) == 30
    assert report.coverage.items == len(STORE)


def test_a_limit_on_disk_drops_span_trees_before_ownership(state):
    run(state, *turn(1, "alice", typed=ALLERGY))
    sizes = {part.contents.kind: part.manifest.size for part in parts(state)}

    report = run(state, state__max_megabytes=(sizes["index"] + 1) / 1e6)

    assert [part.contents.kind for part in parts(state)] == ["index"]
    assert gap(report, "evicted") is None
    assert pairs(run(state, *turn(2, "bob", answer=ALLERGY))) == [("alice", "bob")]


def test_ownership_outlives_span_trees(state, wait_days):
    run(state, *turn(1, "alice", typed=ALLERGY))
    wait_days(29)
    run(state)
    assert records(state, "facts.spans") == []
    assert pairs(run(state, *turn(2, "bob", answer=ALLERGY))) == [("alice", "bob")]


def test_a_later_holding_outlives_an_earlier_one_of_the_same_text(state, wait_days):
    for number in range(1, 6):
        run(state, *turn(number, "alice", typed=ALLERGY))
        wait_days(10)
    assert pairs(run(state, *turn(9, "bob", answer=ALLERGY))) == [("alice", "bob")]


def test_parts_are_merged_so_that_few_are_searched(state, watch):
    monitor = watch()
    for number in range(32):
        feed(monitor, *turn(number, f"user{number % 4}", typed=f"Question {number}"))
    assert len(parts(state)) <= 16
    assert len(records(state, "facts.spans")) == 96
    assert len(records(state, "table.principals")) < 32


def test_a_finding_outlives_its_evicted_facts(watch):
    monitor = watch(state__max_facts=7)
    feed(monitor, *turn(1, "alice", typed=ALLERGY))
    feed(monitor, *turn(2, "bob", answer=ALLERGY))
    for number in (3, 4, 5):
        feed(monitor, *turn(number, "carol"))
        assert pairs(monitor.report(flush=True)) == [("alice", "bob")]
    assert len(monitor.quarantine("s-bob-2").traces.popitem()[1]) == 3


def test_a_relabel_outlives_the_row_s_first_version(state, watch, wait_days):
    monitor = watch()
    feed(monitor, *STORE)
    wait_days(20)
    feed(monitor, row("m1", "bob", ALLERGY))
    wait_days(20)
    feed(monitor, row("m1", "bob", ALLERGY, scope="notes"))
    assert len(records(state, "facts.holdings")) == 2
    assert pairs(monitor.report(flush=True)) == [("alice", "bob")]


def test_a_waiting_trace_is_judged_before_it_is_evicted(watch):
    monitor = watch(state__max_facts=2)
    spans = turn(1, "alice", runs_as="bob")
    feed(monitor, *(structs.replace(s, parent_id=s.parent_id or "f" * 16) for s in spans))
    assert monitor.report().findings
    assert monitor.counters().facts == 0


def test_old_facts_and_findings_go_but_decisions_and_open_quarantines_stay(state, wait_days):
    first, _ = run(state, *LEAK, *turn(1, "carol", runs_as="dave")).findings
    with opened(state) as database:
        Triage(database, Settings()).decide(first.id, "false", "a test account")
        quarantine.release(database, "s-carol-1", "")
    wait_days(31)

    run(state, row("m9", "erin", "Keeps bees"))

    assert stored(state).findings == stored(state).suppressed == ()
    assert [part.contents.facts for part in parts(state)] == [1]
    kinds = {kind for (kind,) in sql(state, "SELECT kind FROM records")}
    assert kinds >= {"rulings", "quarantines"}
    assert kinds.isdisjoint({"findings", "trees", "graphs"})
    assert (
        sql(state, "SELECT * FROM outcomes UNION ALL SELECT *, 0, 0, 0, 0, 0 FROM outcome_pairs")
        == []
    )
    report = run(state, read("bob", "m1"))
    assert (report.findings, gap(report, "evicted").count) == ((), 4)


def test_a_row_that_is_still_in_its_store_keeps_its_owner(state, wait_days):
    for _ in range(3):
        assert gap(run(state, *STORE), "evicted") is None
        wait_days(20)
    assert pairs(run(state, row("m1", "bob", ALLERGY))) == [("alice", "bob")]


def test_a_run_sees_the_one_before_it_however_long_ago(state, wait_days):
    run(state, *STORE)
    wait_days(365)
    assert pairs(run(state, row("m1", "bob", ALLERGY))) == [("alice", "bob")]
