from msgspec import structs

from leakline.alerts import quarantine
from leakline.alerts.casebook import Casebook
from leakline.config.settings import Settings
from tests.storage.world import (
    ALLERGY,
    LEAK,
    STORE,
    age,
    facts_of,
    feed,
    gap,
    opened,
    pairs,
    read,
    row,
    run,
    sql,
    stored,
    turn,
)


def test_the_log_levels_off_and_says_what_it_evicted(state, watch):
    monitor = watch(state__max_facts=30)
    feed(monitor, *STORE)
    for number in range(40):
        feed(monitor, *turn(number, f"user{number}", typed=f"Question {number}"))

    report, counters = monitor.report(), monitor.counters()
    assert counters.facts <= 30 + len(STORE)
    assert gap(report, "evicted").count == counters.evicted_facts == 122 - counters.facts
    assert sql(state, "SELECT sum(size) FROM batches") == [(counters.facts,)]
    assert len(monitor._mirror.texts) < 15
    assert report.coverage.items == len(STORE)


def test_a_finding_outlives_its_evicted_facts(watch):
    monitor = watch(state__max_facts=7)
    feed(monitor, *turn(1, "alice", typed=ALLERGY))
    feed(monitor, *turn(2, "bob", answer=ALLERGY))
    for number in (3, 4, 5):
        feed(monitor, *turn(number, "carol"))
        assert pairs(monitor.report(flush=True)) == [("alice", "bob")]
    assert len(monitor.quarantine("s-bob-2").traces.popitem()[1]) == 3


def test_a_relabel_outlives_the_row_s_first_version(state, watch):
    monitor = watch()
    feed(monitor, *STORE)
    age(state, 20)
    feed(monitor, row("m1", "bob", ALLERGY))
    age(state, 20)
    monitor.step()
    assert gap(monitor.report(flush=True), "evicted").count == 2
    assert pairs(monitor.report(flush=True)) == [("alice", "bob")]


def test_a_waiting_trace_is_judged_before_it_is_evicted(watch):
    monitor = watch(state__max_facts=2)
    spans = turn(1, "alice", runs_as="bob")
    feed(monitor, *(structs.replace(s, parent_id=s.parent_id or "f" * 16) for s in spans))
    assert monitor.report().findings
    assert monitor.counters().facts == 0


def test_a_text_that_was_known_is_kept_though_its_facts_went_meanwhile(watch):
    monitor = watch(state__max_facts=7)
    feed(monitor, *turn(1, "alice", typed=ALLERGY))
    slow = facts_of(*turn(4, "alice", typed=ALLERGY), known=monitor.known)
    feed(monitor, *turn(2, "carol"), *turn(3, "carol"))
    monitor.step()
    assert not slow.texts

    monitor.submit(slow)
    feed(monitor, *turn(5, "bob", answer=ALLERGY))
    assert pairs(monitor.report()) == [("alice", "bob")]


def test_old_facts_and_findings_go_but_decisions_and_open_quarantines_stay(state):
    first, _ = run(state, *LEAK, *turn(1, "carol", runs_as="dave")).findings
    with opened(state) as database:
        Casebook(database, Settings()).decide(first.id, "false", "a test account")
        quarantine.release(database, "s-carol-1", "")
    age(state, 31)

    run(state, row("m9", "erin", "Keeps bees"))

    assert stored(state).findings == stored(state).suppressed == ()
    assert sql(state, "SELECT size FROM batches") == [(1,)]
    kinds = {kind for (kind,) in sql(state, "SELECT kind FROM records")}
    assert kinds == {"boundary", "coverage", "rules", "rulings", "quarantines"}
    report = run(state, read("bob", "m1"))
    assert (report.findings, gap(report, "evicted").count) == ((), 6)


def test_a_row_that_is_still_in_its_store_keeps_its_owner(state):
    for _ in range(3):
        assert gap(run(state, *STORE), "evicted") is None
        age(state, 20)
    assert pairs(run(state, row("m1", "bob", ALLERGY))) == [("alice", "bob")]


def test_a_run_sees_the_one_before_it_however_long_ago(state):
    run(state, *STORE)
    age(state, 365)
    assert pairs(run(state, row("m1", "bob", ALLERGY))) == [("alice", "bob")]
