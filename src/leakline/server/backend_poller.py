"""`--poll`: fetches what is new in a trace backend, so that no exporter need change."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.time import SECOND
from leakline.pipeline import bookmarks
from leakline.pipeline.intake import Intake
from leakline.pipeline.monitor import Monitor
from leakline.rules.ruleset import RuleSet
from leakline.server.failures import explained
from leakline.server.receiver import MAX_BACKLOG
from leakline.sources.backends.backend import Backend
from leakline.sources.backends.fetch import Fetch, period
from leakline.sources.backends.registry import open_backend
from leakline.storage.database import Database

_logger = logging.getLogger("leakline")

_DEFAULT_HISTORY = 24 * 3600 * SECOND
_STRIDE = 3600 * SECOND
"""A backlog is fetched an hour at a time, oldest first, since most APIs list the newest first."""


@contextmanager
def polling_backends(
    urls: Sequence[str], monitor: Monitor, settings: Settings, rules: RuleSet
) -> Iterator[None]:
    """Ask each backend now, which may raise, and then on an interval, where failure is a gap."""
    stopped = threading.Event()
    with Database(settings.state) as database:
        backends = [open_backend(url, settings.backend) for url in dict.fromkeys(urls)]
        pollers = [_Poller(backend, database, monitor, settings, rules) for backend in backends]
        behind = [poller.poll() for poller in pollers]
        for poller, is_behind in zip(pollers, behind, strict=True):
            # Never joined, since a backend that hangs must not hold up a shutdown.
            arguments = (stopped, is_behind)
            threading.Thread(None, poller.run, "leakline-poll", arguments, daemon=True).start()
        try:
            yield
        finally:
            stopped.set()


class _Poller:
    def __init__(
        self,
        backend: Backend,
        database: Database,
        monitor: Monitor,
        settings: Settings,
        rules: RuleSet,
    ) -> None:
        self._backend = backend
        self._database = database
        self._monitor = monitor
        self._settings = settings
        self._rules = rules
        self._since, _ = period(settings, time.time_ns())
        self._last_gaps: set[Gap] = set()

    def run(self, stopped: threading.Event, behind: bool) -> None:
        last_failure = ""
        while not stopped.wait(0 if behind else self._settings.backend.poll_interval):
            while self._monitor.backlog > MAX_BACKLOG and not stopped.wait(0.2):
                pass
            behind, failure = False, ""
            try:
                behind = self.poll()
            except Exception as error:
                failure = explained(error)
                self._show([_unreachable(self._backend.name, failure)])
            if failure not in ("", last_failure) and not stopped.is_set():
                _logger.error("cannot poll the backend: %s", failure)
            last_failure = failure

    def poll(self) -> bool:
        """Fetches one stride, and says whether to go on at once."""
        now, bookmark = time.time_ns(), bookmarks.load(self._database, self._backend)
        since = self._since or (bookmark.read.since if bookmark else now - _DEFAULT_HISTORY)
        until = min(now, (bookmark.read.until if bookmark else since) + _STRIDE)
        overlap = self._settings.backend.overlap
        fetch = Fetch(self._backend, bookmark, since, until, overlap=overlap, is_now=until == now)
        intake = Intake(self._settings, self._rules)
        for observation in fetch.spans():
            intake.add(observation)
        facts = intake.take()
        gaps = set(facts.gaps)  # the overlap brings a damaged record again on each poll
        facts.gaps = [gap for gap in facts.gaps if gap not in self._last_gaps]
        self._monitor.submit(facts)
        bookmarks.save(self._database, self._backend, fetch.bookmark)
        self._last_gaps = gaps
        self._show(fetch.missed + ([_behind(self._backend.name)] if until < now else []))
        return until < now

    def _show(self, gaps: list[Gap]) -> None:
        self._monitor.set_gaps(f"backend {self._backend.name}", gaps)


def _unreachable(source: str, cause: str) -> Gap:
    return Gap(
        "failed_page",
        f"The backend could not be polled, so its newest traces are unknown: {cause}",
        "check the backend; Leakline keeps trying, and will fetch what it missed",
        source=source,
        error=True,
    )


def _behind(source: str) -> Gap:
    return Gap(
        "catching_up",
        "The backend's older traces are still being fetched, so its newest are not judged yet",
        "wait, or start with a later --since",
        source=source,
        incomplete=True,
    )
