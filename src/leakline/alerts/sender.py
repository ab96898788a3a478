"""Delivers the outbox to the webhook, at the pace that the receiver allows."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from leakline.alerts import outbox, throttle, webhook
from leakline.alerts.stored_view import StoredView
from leakline.config.settings import AlertSettings, Settings
from leakline.model.coverage import Gap
from leakline.storage.database import Database
from leakline.storage.errors import StateError

_logger = logging.getLogger("leakline")

_TIMEOUT_SECONDS = 5.0
_POLL_SECONDS = 0.5
_FINISH_SECONDS = 5.0
"""How long a process that is ending waits for its turn to send. Docker kills after ten."""
_SLACK_SPACING_SECONDS = 1.0
"""Slack's incoming webhooks take one message a second."""
_LONGEST_PAUSE_SECONDS = 3600.0
"""A wrong `Retry-After` must not silence alerts for good."""
_REST_PER_SECOND_OF_WORK = 10
"""Regrouping a large state takes a while, so it gets at most a tenth of the time."""
_RATE_LIMITED = "the webhook's rate limit was reached"
_BAD_ALERT = (400, 413, 422)
_BAD_ADDRESS = (401, 403, 404, 405, 410)


class _Reply(NamedTuple):
    trouble: str = ""
    """What went wrong, without the address or the reply's text: either may be a secret."""
    status: int | None = None
    retry_after: float = 0.0


class AlertSender:
    """Works from a thread of its own, so that a slow webhook delays nothing."""

    def __init__(
        self, database: Database, settings: Settings, view: StoredView | None = None
    ) -> None:
        self._database = database
        self._settings = settings
        self._view = view or StoredView(database, settings)
        self._spacing = _SLACK_SPACING_SECONDS if settings.alerts.shape == "slack" else 0.0
        self._woken = threading.Event()
        self._closing = False
        self._thread: threading.Thread | None = None
        self._trouble = ""
        self._rejected = set[int]()
        """Alerts that the webhook found fault with. This process does not send them again."""
        self._parked = set[int]()
        """Alerts that met a dead address. They wait until a newer alert gets through."""
        self.sent = 0
        self.failures = 0

    @property
    def gaps(self) -> tuple[Gap, ...]:
        paused = outbox.pause_left(self._database) > self._spacing
        trouble = self._trouble or (_RATE_LIMITED if paused else "")
        waiting = outbox.count_pending(self._database) if trouble else 0
        message = f"could not be delivered yet: {trouble}"
        remedy = "check alerts.webhook; delivery is tried again"
        if self._rejected or self._parked:
            remedy = "correct alerts.webhook and start Leakline again; this error is not retried"
        return (Gap("undelivered", message, remedy, waiting, "alert"),) if waiting else ()

    def wake(self) -> None:
        if self._settings.alerts.webhook and self._thread is None:
            self._thread = threading.Thread(target=self._run, name="leakline-alerts", daemon=True)
            self._thread.start()
        self._woken.set()

    def finish(self) -> None:
        """Stop, and try what is left once more, whether or not it is due."""
        self._closing = True
        if self._thread:
            self._woken.set()
            self._thread.join()
        if not self._settings.alerts.webhook:
            return
        database, deadline = self._database, time.monotonic() + _FINISH_SECONDS
        with self._surviving():
            throttle.queue_due(database, self._view, self._settings, last=not database.directory)
            while self._deliver(early=True) and (pause := outbox.pause_left(database)):
                if outbox.pending(database) <= self._rejected | self._parked:
                    return
                if time.monotonic() + pause > deadline:
                    self._trouble = self._trouble or _RATE_LIMITED
                    return
                time.sleep(pause)

    def _run(self) -> None:
        rested = 0.0
        while not self._closing:
            self._woken.clear()
            wait = _POLL_SECONDS
            with self._surviving():
                if time.monotonic() >= rested:
                    start = time.thread_time()
                    throttle.queue_due(self._database, self._view, self._settings, last=False)
                    work = time.thread_time() - start
                    rested = time.monotonic() + work * _REST_PER_SECOND_OF_WORK
                self._deliver(early=False)
                wait = min(wait, outbox.pause_left(self._database) or wait)
            self._woken.wait(wait)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except StateError as error:
            self._trouble = str(error)

    def _deliver(self, *, early: bool) -> bool:
        """Send until nothing is left or sending is paused. False if the next would fail too."""
        database = self._database
        while claimed := outbox.claim(
            database, early=early, skipped=self._rejected | self._parked, spacing=self._spacing
        ):
            reply = _send(claimed.alert, self._settings.alerts)
            outbox.pause(database, max(self._spacing, reply.retry_after))
            if not reply.trouble:
                outbox.remove(database, claimed)
                self._parked.clear()
                self.sent += 1
                continue
            self.failures += 1
            self._trouble = reply.trouble
            _logger.warning("an alert was not delivered: %s", reply.trouble)
            outbox.postpone(database, claimed)
            if reply.status in _BAD_ALERT:
                self._rejected.add(claimed.number)
            elif reply.status in _BAD_ADDRESS:
                self._parked = outbox.pending(database)
            elif not reply.retry_after:
                return False
        return True


def _send(alert: webhook.Alert, settings: AlertSettings) -> _Reply:
    import httpx  # slow to import

    headers, body = webhook.request(alert, settings)
    address = settings.webhook or ""
    try:
        with (
            _unlogged(),
            httpx.stream(
                "POST", address, content=body, headers=headers, timeout=_TIMEOUT_SECONDS
            ) as reply,
        ):
            if reply.is_success:
                return _Reply()
            wait = _seconds(reply.headers.get("retry-after", ""))
            return _Reply(f"the webhook answered {reply.status_code}", reply.status_code, wait)
    except Exception as error:  # bad proxy settings raise many kinds; the thread must live
        return _Reply(f"the webhook could not be reached ({type(error).__name__})")


def _seconds(retry_after: str) -> float:
    """`Retry-After` holds seconds or a date. Returns 0 if it holds neither, else at least 1."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - time.time() if date else float(retry_after)
        if seconds > 0:
            return min(max(seconds, 1.0), _LONGEST_PAUSE_SECONDS)
    return 0.0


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
