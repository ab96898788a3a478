import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from leakline.model.coverage import Gap
from leakline.pipeline import consumer, scheduler
from leakline.pipeline.evaluation import Evaluation
from leakline.pipeline.judge import judge
from leakline.storage import catch_up, log
from leakline.storage.errors import NotFoundError, StateError
from leakline.storage.store import Store
from tests.storage.world import (
    ALLERGY,
    JAZZ,
    LEAK,
    STORE,
    events,
    eventually,
    facts_of,
    feed,
    gap,
    opened,
    pairs,
    parts,
    read,
    row,
    rules,
    run,
    settings_for,
    sql,
    turn,
)

TRAFFIC = [
    *turn(1, "alice", typed=ALLERGY),
    *turn(2, "bob", answer=ALLERGY),
    *turn(3, "carol", runs_as="alice"),
    *turn(4, "dave", typed=JAZZ),
    *turn(5, "erin", typed=JAZZ),
    *turn(6, "erin", answer=JAZZ),  # looks like a leak until her own turn has arrived
    row("m1", "frank", "Keeps bees"),
    read("bob", "m1"),
]


def test_a_trace_is_judged_when_its_root_arrives(watch):
    found = []
    monitor = watch(found.append)
    *children, root = turn(1, "alice", runs_as="bob")

    feed(monitor, *children)
    report = monitor.report()
    assert (report.verdict, gap(report, "waiting").count) == ("unchecked", 1)

    feed(monitor, root)
    assert [finding.signals for finding in found] == [("drift",)]
    assert gap(monitor.report(), "waiting") is None


def rootless(spans):
    return [structs.replace(span, parent_id=span.parent_id or "f" * 16) for span in spans]


def test_a_trace_without_a_root_is_judged_after_the_timeout(watch):
    monitor = watch(state__trace_timeout=0.05)
    feed(monitor, *rootless(turn(1, "alice", runs_as="bob")))
    eventually(lambda: monitor.report().findings)


def test_a_flush_does_not_wait_for_roots(watch):
    monitor = watch()
    feed(monitor, *rootless(turn(1, "alice", runs_as="bob")))
    assert not monitor.report().findings
    assert monitor.report(flush=True).findings


def test_a_late_span_has_its_trace_judged_again_and_counted_once(watch):
    monitor = watch()
    tool, agent, root = turn(1, "alice", runs_as="bob")
    feed(monitor, root)
    feed(monitor, agent, tool)

    report = monitor.report()
    assert len(report.findings) == 1
    assert (report.coverage.spans, report.coverage.traces) == (3, 1)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_arrival_ends_as_a_batch_scan_does(watch, seed):
    expected = judge(facts_of(*TRAFFIC), settings_for(None), rules())
    assert len(expected.findings) == 3
    monitor = watch(directory=None, state__trace_timeout=seed % 2 * 30)

    for observation in random.Random(seed).choices(TRAFFIC, k=5) + shuffled(TRAFFIC, seed):
        feed(monitor, observation)

    assert monitor.report(flush=True) == expected


def shuffled(items, seed):
    return random.Random(seed).sample(items, len(items))


def test_a_finding_that_later_facts_explain_is_withdrawn(state, watch):
    monitor = watch()
    feed(monitor, *turn(4, "dave", typed=JAZZ), *turn(6, "erin", answer=JAZZ))
    [finding] = monitor.report().findings

    feed(monitor, *turn(5, "erin", typed=JAZZ))

    assert monitor.report().verdict == "clean"
    assert [e["finding_id"] for e in events(state, "finding.withdrawn")] == [finding.id]
    assert all(quarantine.released for quarantine in monitor.quarantines())


def test_a_monitor_with_other_settings_withdraws_nothing(watch):
    feed(watch(), *LEAK)
    lenient = watch(identity__groups={"family": ["alice", "bob"]})
    assert pairs(lenient.report(flush=True)) == [("alice", "bob")]


def test_a_retried_batch_changes_nothing(state, watch):
    found = []
    monitor = watch(found.append)
    batch = (*TRAFFIC, Gap("bad_span", "had no id", "fix the exporter", unit="span"))
    feed(monitor, *batch)
    before = monitor.report(), sql(state, "SELECT * FROM parts"), events(state)

    feed(monitor, *batch)
    feed(watch(found.append), *batch)

    assert (monitor.report(), sql(state, "SELECT * FROM parts"), events(state)) == before
    assert len(found) == 3


def test_gaps_add_up_and_passing_ones_are_replaced(watch):
    monitor = watch()
    dropped = Gap("dropped", "did not fit the queue", "raise its size", 2, "call")
    feed(monitor, *STORE, dropped)
    feed(monitor, dropped)
    monitor.set_gaps("store", [Gap("store", "The store is down", "start it", error=True)])
    assert (gap(monitor.report(), "dropped").count, monitor.report().verdict) == (4, "unchecked")

    monitor.set_gaps("store", [])
    assert monitor.report().verdict == "clean"


def test_reading_a_store_again_stores_only_what_changed(state, watch):
    monitor = watch()
    feed(monitor, *STORE)
    feed(monitor, *STORE)
    feed(monitor, row("m1", "bob", ALLERGY), STORE[1])

    assert [part.contents.facts for part in parts(state)] == [2, 1]
    assert "relabel" in monitor.report().findings[0].signals


def test_a_restart_keeps_findings_decisions_and_waiting_spans(watch):
    found = []
    first = watch(found.append)
    *children, root = turn(1, "carol", runs_as="dave")
    feed(first, *LEAK, *children)
    first.triage.decide(found[0].id, "false", "a test account")
    first.close()

    second = watch(found.append)
    feed(second, root)

    assert [finding.signals[0] for finding in found] == ["provenance", "drift"]
    assert [finding.id for finding in second.report().suppressed] == [found[0].id]
    second.triage.decide(found[0].id, None)
    assert len(second.report().findings) == 2
    with pytest.raises(NotFoundError):
        second.triage.decide("0" * 16, "confirmed")
    with pytest.raises(StateError, match="closed"):
        first.submit(facts_of(*STORE))


def test_monitors_and_runs_on_one_directory_see_each_other(state, watch):
    found = []
    one, other = watch(found.append), watch(found.append)
    run(state, *STORE)
    feed(one, *turn(1, "carol", typed=JAZZ[::-1]))
    feed(other, *turn(2, "dave", answer=JAZZ[::-1]), read("bob", "m1"))

    assert pairs(one.report()) == pairs(other.report()) == [("alice", "bob"), ("carol", "dave")]
    assert len(found) == 2


def test_threads_may_submit_while_it_runs(watch):
    found = []
    monitor = watch(found.append)
    monitor.start()
    batches = [facts_of(*turn(n, f"user{n}", runs_as="mallory")) for n in range(24)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(monitor.submit, batches * 2))

    eventually(lambda: len(found) == 24 and not monitor.backlog)
    assert monitor.report(flush=True).coverage.spans == 72
    assert len(found) == 24


def test_catching_up_survives_a_restart_and_does_not_hold_up_new_facts(watch, monkeypatch):
    found = []
    monkeypatch.setattr(scheduler, "_LEAST_REST_SECONDS", 3600)
    first = watch(found.append)
    feed(first, *turn(2, "bob", answer=ALLERGY))
    feed(first, *turn(1, "alice", typed=ALLERGY))  # only hindsight shows this one
    feed(first, *turn(3, "carol", runs_as="dave"))
    assert [finding.signals for finding in found] == [("drift",)]

    assert pairs(watch().report()) == [("alice", "bob"), ("dave", "carol")]


def test_catching_up_waits_while_many_facts_do_but_not_for_ever(watch, monkeypatch):
    monkeypatch.setattr(scheduler, "_LEAST_REST_SECONDS", 0)
    monkeypatch.setattr(scheduler, "_BUSY_FACTS", 1)
    monkeypatch.setattr(consumer, "_FACTS_AT_ONCE", 3)
    found = []
    monitor = watch(found.append)
    monitor.submit(facts_of(*turn(2, "bob", answer=ALLERGY)))
    monitor.submit(facts_of(*turn(1, "alice", typed=ALLERGY)))  # only hindsight shows this one
    for number in range(3, 8):
        monitor.submit(facts_of(*turn(number, "carol")))
    for _ in range(3):
        monitor.step()
    assert not found

    monkeypatch.setattr(scheduler, "_BUSY_DELAY_SECONDS", 0)
    monitor.step()
    assert (len(found), monitor.backlog > 0) == (1, True)


def test_a_flush_does_not_wait_for_all_of_a_states_catching_up(watch, monkeypatch):
    monkeypatch.setattr(scheduler, "_LEAST_REST_SECONDS", 3600)
    monitor = watch()
    feed(monitor, *turn(2, "bob", answer=ALLERGY))
    feed(monitor, *turn(1, "alice", typed=ALLERGY))  # only hindsight shows this one
    with monkeypatch.context() as hurried:
        hurried.setattr(scheduler, "_FLUSHING_SECONDS", 0)
        early = monitor.report(flush=True)
    late = monitor.report(flush=True)

    assert (pairs(early), pairs(late)) == ([], [("alice", "bob")])
    kinds = [{gap.kind for gap in report.coverage.gaps} for report in (early, late)]
    assert kinds[0] - kinds[1] == {"catching_up"}


def test_traffic_in_order_leaves_nothing_to_catch_up_on(state, watch):
    monitor = watch()
    feed(monitor, *turn(1, "alice", typed=ALLERGY, answer="Noted"))
    feed(monitor, *turn(2, "bob", typed=JAZZ, answer="How nice"))
    with opened(state) as database:
        assert catch_up.pending(database) is None


def test_a_store_is_judged_only_once_all_of_it_is_in(watch, monkeypatch):
    monkeypatch.setattr(consumer, "_LARGEST_BATCH", 1)
    monkeypatch.setattr(consumer, "_FACTS_AT_ONCE", 1)
    found = []
    monitor = watch(found.append)
    monitor.submit(facts_of(row("m2", "bob", JAZZ, derived_from=("m1",)), STORE[0], STORE[1]))
    monitor.step()
    monitor.step()
    assert not found

    assert pairs(monitor.report()) == [("alice", "bob")]


def test_what_was_acknowledged_and_not_judged_is_an_error_for_other_readers(state, watch):
    monitor = watch()
    monitor.submit(facts_of(*LEAK))
    with opened(state) as database:
        assert [(gap.count, gap.error) for gap in log.unjudged(database)] == [(3, True)]
        monitor.report()
        assert log.unjudged(database) == ()


def test_a_failing_judge_is_a_gap_until_it_recovers(watch, monkeypatch, caplog):
    monitor = watch()
    feed(monitor, *STORE)

    def fail(*_, **__):
        raise ValueError(ALLERGY)

    with monkeypatch.context() as patch:
        patch.setattr(Evaluation, "judge", fail)
        feed(monitor, read("bob", "m1"))
        report = monitor.report()

    assert report.verdict == "unchecked"
    message = gap(report, "judging_failed").message
    assert re.fullmatch(r"Judging failed: ValueError at test_monitor.py:\d+", message)
    assert "walnuts" not in caplog.text
    assert pairs(monitor.report()) == [("alice", "bob")]
    assert gap(monitor.report(), "judging_failed") is None


def test_a_callback_may_ask_for_a_report_and_may_raise(watch):
    seen = []

    def on_finding(_):
        seen.append(monitor.report().verdict)
        raise RuntimeError

    monitor = watch(on_finding)
    feed(monitor, *LEAK, read("carol", "m1", number=2))
    assert seen == ["leak", "leak"]


def test_a_full_disk_refuses_the_batch_and_a_retry_keeps_it(watch):
    monitor = watch()
    batch = facts_of(*STORE, *(read("bob", "m1", number=n) for n in range(300)))
    monitor._database.execute("PRAGMA max_page_count = 1")
    with pytest.raises(StateError, match="the disk is full"):
        monitor.submit(batch)
    assert monitor.counters().facts == 0

    monitor._database.execute("PRAGMA max_page_count = 100000")
    monitor.submit(batch)
    assert len(monitor.report().findings[0].exposures) == 300


def test_a_temporary_store_recovers_from_a_failure_in_a_merge(watch, monkeypatch):
    monitor = watch(directory=None)
    feed(monitor, *turn(0, "alice", typed=ALLERGY))
    with monkeypatch.context() as patch:
        patch.setattr(Store, "commit", None)
        for number in range(1, 9):
            feed(monitor, *turn(number, "carol"))
    assert monitor.counters().judging_failures_total

    feed(monitor, *turn(9, "bob", answer=ALLERGY))
    assert pairs(monitor.report()) == [("alice", "bob")]
