"""What follows from storing findings: events, quarantines, reopenings and alerts."""

from collections.abc import Iterable, Mapping

from leakline.alerts import decisions, events, quarantine, throttle, webhook
from leakline.config.settings import Settings
from leakline.model.facts import Span
from leakline.model.findings import Finding, Place
from leakline.storage.database import Database


def react(
    database: Database,
    settings: Settings,
    sightings: Iterable[tuple[Finding, Finding | None]],
    traces: Mapping[str, Iterable[Span]],
) -> list[str]:
    """Act on findings that were just stored, in the same transaction.

    Each sighting is a finding without its excerpt, and that finding as it was stored before, if
    it was. Returns the ids of those that are new and not suppressed.
    """
    new: list[str] = []
    exposed: list[tuple[Finding, Place]] = []
    news: dict[str, bool] = {}
    traced, dismissed = set[str | None](), set[str | None]()
    for finding, before in sightings:
        earlier = {_occasion(place) for place in before.exposures} if before else set()
        fresh = [place for place in finding.exposures if _occasion(place) not in earlier]
        ruling = decisions.RULINGS.get(database, finding.id)
        decision = decisions.decision_on(finding.id, ruling, settings)
        recurred = bool(fresh and decision and decision.status == "fixed")
        if recurred:
            reopening = decisions.ruling_of("reopened", "it recurred after it was marked fixed")
            decisions.apply(database, finding.id, finding, reopening)
            database.count("revision")
        elif decision and decision.suppresses:
            dismissed.update(place.trace_id for place in fresh)
            continue
        if before is None:
            new.append(finding.id)
            data = {"finding": webhook.brief(finding)}
            events.emit(database, "finding.opened", events.involved(finding), data)
        if fresh:
            news[finding.id] = recurred or before is None
        exposed += ((finding, place) for place in fresh)
        traced.update(place.trace_id for place in finding.exposures)
    quarantine.impose(database, exposed)
    quarantine.preserve(database, _spans(traces, traced))
    quarantine.set_aside(database, _spans(traces, dismissed - traced))
    if news and settings.alerts.webhook:
        throttle.note_exposures(database, news)
    return new


def _spans(traces: Mapping[str, Iterable[Span]], ids: set[str | None]) -> dict[str, list[Span]]:
    return {key: [*spans] for key in ids if key and (spans := traces.get(key))}


def _occasion(place: Place) -> object:
    """Identifies an exposure. It leaves out the span, which a late span may change."""
    return place.trace_id or (place.source, place.read_id, place.item_id, place.session_id)
