"""A state that an earlier release wrote keeps working."""

import shutil
from pathlib import Path

import pytest

from leakline.storage import log, schema
from tests.storage.make_fixture import OBSERVATIONS, SETTINGS, TYPED
from tests.storage.world import (
    ALLERGY,
    events,
    facts_of,
    opened,
    pairs,
    row,
    run,
    sql,
    trace_id,
    turn,
)


@pytest.fixture(params=range(1, schema.VERSION + 1))
def old(request, state):
    return shutil.copytree(Path(__file__).with_name("formats") / str(request.param), state)


def test_findings_decisions_quarantines_and_alerts_are_all_there(old, watch, webhook):
    announced = []
    monitor = watch(announced.append, alerts__webhook=webhook.url, **SETTINGS)

    report = monitor.report(flush=True)

    assert not announced  # so the findings still have their ids
    assert pairs(report) == [("alice", "bob"), ("frank", "dave")]
    assert [f.decision.reason for f in report.suppressed] == ["a shared playlist"]
    assert [note.message for note in report.notes] == ["a namespace is shared"]
    assert (report.coverage.spans, report.coverage.reads) == (6, 2)
    assert len(report.traces[trace_id(2)]) == 3
    reasons = {each.session: each.release_reason for each in monitor.quarantines()}
    assert reasons == {"s-bob": "", "s-dave-2": "", "s-erin": "not a leak"}
    assert monitor.quarantine("s-dave-2").tools == ("lookup",)
    monitor.close()
    assert [alert["findings"][0]["exposed_to"] for alert in webhook.bodies] == ["bob"]
    assert len(events(old)) == 8


def test_its_owners_and_texts_are_still_known(old):
    report = run(old, row("m1", "grace", ALLERGY), *turn(3, "heidi", answer=TYPED), **SETTINGS)
    assert pairs(report) == [("alice", "grace"), ("carol", "heidi")]


def test_its_facts_are_not_stored_a_second_time(old):
    before = sql(old, "SELECT id FROM batches")
    run(old, *OBSERVATIONS, **SETTINGS)
    assert sql(old, "SELECT id FROM batches") == before


def test_fingerprints_mean_what_they_did(old):
    """A state has no text to fingerprint again, so a change here blinds it to all that it holds."""
    with opened(old, **SETTINGS) as database, database.reading():
        kept = {d: text for batch in log.read(database) for d, text in batch.facts.texts.items()}
    fresh = facts_of(*OBSERVATIONS).texts
    assert {d: (text.words, text.identifiers) for d, text in kept.items()} == {
        d: (text.words, text.identifiers) for d, text in fresh.items()
    }
