"""Rulings on whole incidents, their history, stale actions, and what they do to quarantines."""

import shutil
from pathlib import Path

import pytest

from leakline.alerts import stored_view
from leakline.model.errors import LeaklineError
from leakline.pipeline.erasure import forget
from leakline.storage.errors import NotFoundError, StaleError
from tests.storage.make_fixture import SETTINGS
from tests.storage.world import (
    STORE,
    decrypted,
    eventually,
    feed,
    opened,
    read,
    settings_for,
    trace_id,
    turn,
)


@pytest.fixture
def monitor(watch):
    """One incident: bob and carol were served alice's memory."""
    monitor = watch()
    feed(monitor, *STORE, read("bob", "m1"), read("carol", "m1", number=2))
    return monitor


def incident(monitor):
    report = monitor.report()
    [only] = (*report.incidents, *report.closed_incidents)
    return only


def rule(monitor, status, revision=None):
    return monitor.triage.decide_incident(incident(monitor).id, status, "checked", revision)


def statuses(monitor):
    report = monitor.report()
    return {
        f.exposed_to: f.decision and f.decision.status
        for f in (*report.findings, *report.suppressed)
    }


def held(monitor):
    return sorted(each.session for each in monitor.quarantines() if not each.released)


def test_a_fixed_incident_is_all_clear_until_it_recurs(monitor):
    rule(monitor, "fixed")
    monitor.triage.release_incident(incident(monitor).id, "deployed")
    feed(monitor, read("bob", "m1"))  # the old exposure, read again
    assert (monitor.report(flush=True).verdict, held(monitor)) == ("clean", [])

    feed(monitor, read("bob", "m1", number=3))

    assert (monitor.report().verdict, incident(monitor).status) == ("leak", "reopened")
    assert statuses(monitor) == {"bob": "reopened", "carol": "fixed"}
    [reopened] = (each for each in monitor.quarantines() if not each.released)
    assert [release.reason for release in reopened.releases] == ["deployed"]


def test_undo_goes_back_one_ruling_at_a_time_and_the_history_keeps_all(monitor):
    rule(monitor, "confirmed")
    rule(monitor, "false")
    for expected in ("confirmed", "open"):
        monitor.triage.undo_incident(incident(monitor).id)
        assert incident(monitor).status == expected
    history = [(change.status, change.undo) for change in incident(monitor).history]
    assert history == [("confirmed", False), ("false", False), (None, True), (None, True)]
    with pytest.raises(LeaklineError, match="no ruling to undo"):
        monitor.triage.undo_incident(incident(monitor).id)


def test_a_finding_that_was_dismissed_by_itself_stays_so(monitor):
    [bob] = (f.id for f in monitor.report().findings if f.exposed_to == "bob")
    monitor.triage.decide(bob, "intended", "married")
    for status in ("confirmed", "fixed"):
        assert rule(monitor, status) == 1
        assert statuses(monitor) == {"bob": "intended", "carol": status}
    assert incident(monitor).readers == ("carol",)


def test_nobody_overwrites_a_ruling_that_they_did_not_see(monitor, watch):
    seen = incident(monitor)
    rule(watch(), "confirmed", seen.revision)  # a colleague, through another process
    with pytest.raises(StaleError, match="someone ruled"):
        rule(monitor, "false", seen.revision)
    with pytest.raises(StaleError, match="someone ruled"):
        monitor.triage.undo_incident(seen.id, seen.revision)
    assert incident(monitor).status == "confirmed"


def test_an_incident_that_has_grown_can_be_confirmed_but_not_closed_unseen(monitor):
    seen, [session] = incident(monitor), (q for q in monitor.quarantines() if q.session == "s-bob")
    feed(monitor, read("bob", "m1", number=3))
    with pytest.raises(StaleError, match="new exposures"):
        rule(monitor, "fixed", seen.revision)
    with pytest.raises(StaleError, match="new exposures"):
        monitor.triage.release_incident(seen.id, "", seen.revision)
    with pytest.raises(StaleError, match="new exposure"):
        monitor.triage.release("s-bob", "", session.revision)
    assert held(monitor) == ["s-bob", "s-carol"]
    assert rule(monitor, "confirmed", seen.revision) == 2


def test_a_session_stays_held_until_each_of_its_incidents_is_released(monitor):
    feed(monitor, read("carol", "m2", number=3, via="export"))
    search, export = (each.id for each in monitor.report().incidents)
    outcome = monitor.triage.release_incident(search)
    assert (outcome.released, outcome.held, held(monitor)) == (1, 1, ["s-carol"])
    monitor.triage.release_incident(export)
    assert held(monitor) == []


def test_confirming_a_false_alarm_quarantines_what_was_exposed_meanwhile(watch):
    monitor = watch()
    feed(monitor, *turn(1, "bob", runs_as="alice"), *turn(2, "bob", runs_as="alice"))
    monitor.triage.release("s-bob-1", "dealt with as a real leak")
    rule(monitor, "false")
    monitor.triage.release("s-bob-2", "a false alarm")
    feed(monitor, *turn(3, "bob", runs_as="alice"))
    assert held(monitor) == []

    rule(monitor, "confirmed")

    assert held(monitor) == ["s-bob-2", "s-bob-3"]
    assert len(monitor.quarantine("s-bob-3").traces[trace_id(3)]) == 3


def test_forgetting_reaches_the_traces_of_dismissed_findings(state, watch):
    monitor = watch()
    feed(monitor, *turn(1, "bob", runs_as="alice"))
    rule(monitor, "false")
    feed(monitor, *turn(2, "bob", runs_as="alice"))
    monitor.close()
    with opened(state) as database:
        forget(database, settings_for(state), "bob")
    assert "bob" not in decrypted(state)


def test_a_ruling_from_format_1_has_a_history_and_can_be_undone(state, watch):
    shutil.copytree(Path(__file__).parents[1] / "storage/formats/1", state)
    monitor = watch(**SETTINGS)
    [finding] = monitor.report().suppressed
    assert [change.reason for change in finding.history] == ["a shared playlist"]
    monitor.triage.undo(finding.id)
    assert not monitor.report().suppressed


def test_an_alert_that_waited_in_format_1_reaches_slack(state, watch, webhook):
    shutil.copytree(Path(__file__).parents[1] / "storage/formats/1", state)
    watch(alerts__webhook=webhook.url, alerts__shape="slack", **SETTINGS).close()
    [message] = webhook.bodies
    assert "bob was served" in message["blocks"][1]["text"]["text"]


def test_an_unknown_incident_is_not_found(monitor):
    with pytest.raises(NotFoundError, match="no incident 'nope'"):
        monitor.triage.decide_incident("nope", "confirmed")


def test_a_report_is_not_rebuilt_while_nothing_changes(monitor):
    before = monitor.report()
    assert monitor.report().findings is before.findings
    assert monitor.quarantines() is monitor.quarantines()
    feed(monitor, read("dave", "m1", number=3))
    assert len(monitor.report().findings) == 3


def test_a_slow_report_catches_up_behind_findings_but_never_lags_a_verdict(monitor, monkeypatch):
    monkeypatch.setattr(stored_view, "_QUICK_SECONDS", -1)
    monitor.report()
    feed(monitor, read("dave", "m1", number=3))
    assert len(monitor.report().findings) == 2
    eventually(lambda: len(monitor.report().findings) == 3)

    rule(monitor, "fixed")
    assert monitor.report().verdict == "clean"
    feed(monitor, read("erin", "m1", number=4))
    assert monitor.report().verdict == "leak"
