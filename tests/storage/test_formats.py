"""A state that an earlier release wrote keeps working."""

import shutil
from pathlib import Path

import pytest

from leakline.model.facts import Text
from leakline.model.observations import Deletion
from leakline.pipeline.key_rotation import rotate_key
from leakline.storage import log, schema
from tests.storage.make_fixture import OBSERVATIONS, SETTINGS, TYPED
from tests.storage.world import (
    ALLERGY,
    JAZZ,
    START,
    events,
    facts_of,
    opened,
    pairs,
    read,
    records,
    row,
    run,
    stored,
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
    assert {("alice", "grace"), ("carol", "heidi")} <= set(pairs(report))


def test_its_owners_are_still_known_under_a_new_key(old):
    run(old, **SETTINGS)
    with opened(old, **SETTINGS) as database:
        rotate_key(database, "another key")
    report = run(old, read("grace", "m1", number=3), **SETTINGS | {"state__key": "another key"})
    assert ("alice", "grace") in pairs(report)


def test_its_rows_still_explain_the_text_of_a_deleted_twin(old):
    twin = Deletion("store", "m9", START, "bob", content=JAZZ)
    report = run(old, twin, read("bob", None, JAZZ, number=3), **SETTINGS)
    assert not any("erased" in finding.signals for finding in (*report.findings, *report.notes))


def test_its_facts_are_not_stored_a_second_time(old):
    run(old, *OBSERVATIONS, **SETTINGS)
    counts = [len(records(old, f"facts.{kind}", **SETTINGS)) for kind in ("holdings", "reads")]
    assert counts == [3, 2]
    assert stored(old, **SETTINGS).coverage.spans == 6


def test_its_findings_are_shown_before_its_facts_are_moved(old):
    with opened(old, **SETTINGS) as database:
        assert log.unjudged(database) == ()
    assert pairs(stored(old, **SETTINGS)) == [("alice", "bob"), ("frank", "dave")]


def test_fingerprints_mean_what_they_did(old):
    """A state has no text to fingerprint again, so a change here blinds it to all that it holds."""
    run(old, **SETTINGS)
    kept = {t.digest: t.words for t in records(old, "table.texts", Text, **SETTINGS)}
    assert kept == {digest: text.words for digest, text in facts_of(*OBSERVATIONS).texts.items()}
