"""Decides when an incident alerts: at once when it opens or reopens, and then as it grows.

Storing a finding only notes that it has news, in the same transaction. `queue_due` later turns
those notes into alerts, since that takes the whole incident.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from leakline.alerts import outbox, webhook
from leakline.alerts.stored_view import StoredView
from leakline.config.settings import Settings
from leakline.model.incidents import Incident
from leakline.model.report import Report
from leakline.model.time import SECOND
from leakline.storage.database import Database
from leakline.storage.records import Records

_DOUBLED_WAIT_SECONDS = 60.0
"""An incident that has doubled does not wait out the cooldown, but gathers for this long."""
_NEXT_DUE = "next_announcement"
"""The counter that holds when `queue_due` next has work, or 0 for never."""


class _LastAlert(Struct, frozen=True):
    time: int
    """When the incident last alerted."""
    findings: int
    """How many it had then."""
    waiting: frozenset[str] = frozenset()
    """The findings with exposures since."""


_NEWS = Records("news", dict[str, bool])
_LAST_ALERTS = Records("announced", _LastAlert)
"""By incident id."""


def note_exposures(database: Database, news: Mapping[str, bool]) -> None:
    """Note the findings that have a new exposure: True for one that is new or has come back."""
    _NEWS.put(database, uuid.uuid4().hex, dict(news))
    database.set_counter(_NEXT_DUE, 1)


def queue_due(database: Database, view: StoredView, settings: Settings, *, last: bool) -> None:
    """Queue the alerts that are due. With `last`, queue every summary that waits."""
    due = database.counter(_NEXT_DUE)
    if not due or (due > time.time_ns() and not last):
        return
    with view.lock:
        noted = _NEWS.all(database)  # read first, so that the report holds all that they name
        report = view.report()
    with database.writing():
        unclaimed = _NEWS.all(database)  # another process may have been quicker
        news = defaultdict[str, bool](bool)
        for key in noted.keys() & unclaimed.keys():
            for finding_id, is_new in unclaimed.pop(key).items():
                news[finding_id] |= is_new
            _NEWS.delete(database, key)
        dues = (
            _alert_if_due(database, report, each, news, settings, last) for each in report.incidents
        )
        next_due = min(filter(None, dues), default=0)
        database.set_counter(_NEXT_DUE, 1 if unclaimed else next_due)


def _alert_if_due(
    database: Database,
    report: Report,
    incident: Incident,
    news: Mapping[str, bool],
    settings: Settings,
    last: bool,
) -> int | None:
    """Alert for one incident if it is time to. Otherwise return when it will be."""
    before, now = _LAST_ALERTS.get(database, incident.id), time.time_ns()
    earlier = before.waiting if before else frozenset[str]()
    waiting = frozenset(key for key in incident.findings if key in news or key in earlier)
    if not waiting:
        return None
    # Nobody has been told of any of its findings. After a ruling, that must not wait.
    unknown = all(news.get(key) for key in incident.findings)
    after_ruling = incident.suppressed or incident.status == "reopened"
    if before and not (unknown and after_ruling) and not last:
        wait = settings.alerts.cooldown
        if len(incident.findings) >= 2 * before.findings:
            wait = min(wait, _DOUBLED_WAIT_SECONDS)
        if (due := before.time + int(min(wait, 1e9) * SECOND)) > now:
            if waiting != earlier:
                _LAST_ALERTS.put(
                    database, incident.id, _LastAlert(before.time, before.findings, waiting)
                )
            return due
    reason: webhook.Reason = "grown" if before and not unknown else "opened"
    if reason == "opened" and incident.status == "reopened":
        reason = "reopened"
    findings = [finding for finding in report.findings if finding.id in waiting]
    outbox.put(database, webhook.alert(reason, incident, findings, settings.alerts.page_url))
    _LAST_ALERTS.put(database, incident.id, _LastAlert(now, len(incident.findings)))
    return None
