"""Alerts wait on disk until the webhook accepts them, so each arrives at least once."""

import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec import structs

from leakline.alerts import events, webhook
from leakline.alerts.webhook import Alert
from leakline.config.settings import AlertSettings
from leakline.model.coverage import Gap
from leakline.model.findings import Finding, worst_first
from leakline.model.time import SECOND
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from leakline.storage.records import Records

_logger = logging.getLogger("leakline")

_TIMEOUT_SECONDS = 5.0
_LEASE = 30 * SECOND
"""How long other processes leave an alert to the one that is sending it."""
_FIRST_WAIT, _LONGEST_WAIT = SECOND, 900 * SECOND
_POLL_SECONDS = 0.5

_LAST_ALERTS = Records("last_alerts", int)
"""By the keyed hash of a cause, since a cause may name a principal and `forget` cannot tell."""


def post(database: Database, settings: AlertSettings, findings: Iterable[Finding]) -> None:
    """Queue one alert for each cause of these findings that is past its cooldown."""
    if not settings.webhook:
        return
    by_cause = defaultdict[str, list[Finding]](list)
    for finding in findings:
        by_cause[database.seal.lookup(finding.cause or finding.id).hex()].append(finding)
    now = time.time_ns()
    for cause, group in by_cause.items():
        last = _LAST_ALERTS.get(database, cause)
        if last is None or now - last >= settings.cooldown * SECOND:
            _LAST_ALERTS.put(database, cause, now)
            alert = Alert(
                id=uuid.uuid4().hex,
                time=datetime.now(UTC),
                cause=group[0].cause,
                count=len(group),
                findings=tuple(map(webhook.brief, worst_first(group)[: webhook.MOST_FINDINGS])),
            )
            database.execute("INSERT INTO outbox (body) VALUES (?)", database.seal.close(alert))


def count_pending(database: Database) -> int:
    return database.number("SELECT count(*) FROM outbox")


def erase(database: Database, names: set[str]) -> None:
    """Take the findings that involve these principals out of the alerts that wait."""
    for number, body in database.execute("SELECT id, body FROM outbox"):
        alert = database.seal.open(body, Alert)
        kept = tuple(f for f in alert.findings if names.isdisjoint(events.involved(f)))
        if kept:
            count = alert.count - len(alert.findings) + len(kept)
            body = database.seal.close(structs.replace(alert, findings=kept, count=count))
            database.execute("UPDATE outbox SET body = ? WHERE id = ?", body, number)
        else:
            database.execute("DELETE FROM outbox WHERE id = ?", number)


class Courier:
    """Delivers the outbox, from a thread of its own so that a slow webhook delays nothing."""

    def __init__(self, database: Database, settings: AlertSettings) -> None:
        self._database = database
        self._settings = settings
        self._woken = threading.Event()
        self._closing = False
        self._thread: threading.Thread | None = None
        self._trouble = ""
        self.sent = 0
        self.failures = 0

    @property
    def gaps(self) -> tuple[Gap, ...]:
        waiting = count_pending(self._database) if self._trouble else 0
        message = f"could not be delivered yet: {self._trouble}"
        remedy = "check alerts.webhook; delivery is tried again"
        return (Gap("undelivered", message, remedy, waiting, "alert"),) if waiting else ()

    def wake(self) -> None:
        if self._settings.webhook and self._thread is None:
            self._thread = threading.Thread(target=self._run, name="leakline-alerts", daemon=True)
            self._thread.start()
        self._woken.set()

    def finish(self) -> None:
        """Stop, and try what is left once more, whether or not it is due."""
        self._closing = True
        if self._thread:
            self._woken.set()
            self._thread.join()
        if self._settings.webhook:
            self._deliver(early=True)

    def _run(self) -> None:
        while not self._closing:
            self._woken.clear()
            self._deliver(early=False)
            self._woken.wait(_POLL_SECONDS)

    def _deliver(self, *, early: bool) -> None:
        """Stops at the first failure, which the next alert would meet as well."""
        try:
            while claimed := self._claim(early):
                number, attempts, alert = claimed
                if trouble := self._send(alert):
                    self._postpone(number, attempts, trouble)
                    return
                self._database.execute("DELETE FROM outbox WHERE id = ?", number)
                self.sent += 1
        except StateError as error:
            self._trouble = str(error)

    def _claim(self, early: bool) -> tuple[int, int, Alert] | None:
        database, now = self._database, time.time_ns()
        query = """SELECT id, attempts, body FROM outbox WHERE leased <= ?1 AND (due <= ?1 OR ?2)
                   ORDER BY due, id LIMIT 1"""
        if not database.execute(query, now, early):  # most looks need no write lock
            return None
        with database.writing():
            for number, attempts, body in database.execute(query, now, early):
                database.execute("UPDATE outbox SET leased = ? WHERE id = ?", now + _LEASE, number)
                return number, attempts, database.seal.open(body, Alert)
        return None

    def _send(self, alert: Alert) -> str:
        """Returns what went wrong, without the address or the reply: either may be a secret."""
        import httpx  # slow to import

        headers, body = webhook.request(alert, self._settings)
        address = self._settings.webhook or ""
        try:
            with (
                _unlogged(),
                httpx.stream(
                    "POST", address, content=body, headers=headers, timeout=_TIMEOUT_SECONDS
                ) as reply,
            ):
                return "" if reply.is_success else f"the webhook answered {reply.status_code}"
        except Exception as error:  # bad proxy settings raise many kinds; the thread must live
            return f"the webhook could not be reached ({type(error).__name__})"

    def _postpone(self, number: int, attempts: int, trouble: str) -> None:
        self.failures += 1
        self._trouble = trouble
        _logger.warning("an alert was not delivered: %s", trouble)
        due = time.time_ns() + min(_FIRST_WAIT << attempts, _LONGEST_WAIT)
        statement = "UPDATE outbox SET attempts = attempts + 1, due = ?, leased = 0 WHERE id = ?"
        self._database.execute(statement, due, number)


@contextmanager
def _unlogged() -> Iterator[None]:
    """httpx logs the address of each request, and a Slack webhook's address is its password."""
    logger, sender = logging.getLogger("httpx"), threading.get_ident()

    def from_elsewhere(_: logging.LogRecord) -> bool:
        return threading.get_ident() != sender

    logger.addFilter(from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(from_elsewhere)
