"""Decides what a monitor does next: judge new facts, catch up on older ones, or compact."""

import logging
import math
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path

from msgspec import structs

from leakline.alerts import events
from leakline.model.coverage import Coverage, Gap
from leakline.model.findings import Finding
from leakline.pipeline import maintenance
from leakline.pipeline.consumer import Consumer
from leakline.pipeline.recording import record_coverage
from leakline.pipeline.units import Units
from leakline.storage import catch_up, log, retention
from leakline.storage.catalog import Part
from leakline.storage.errors import BusyError, StateError
from leakline.storage.locks import writer_lock

_logger = logging.getLogger("leakline")

_LARGEST_MERGE = 96 << 20
"""A merge of this size holds up judging for about a second, and takes under 50 MB."""
_EXPIRE_SECONDS = 60.0
_CLOSING_SECONDS, _FLUSHING_SECONDS = 2.0, 5.0
"""For catching up, which after one old row may take in all of a state's history."""
_REST = 8
"""Catching up rests for this many times as long as its last slice took."""
_LEAST_REST_SECONDS = 1.0
_BUSY_FACTS = 1_000
"""A backlog that takes about half a second to judge. A monitor with time to spare has less."""
_BUSY_DELAY_SECONDS = 30.0
"""How much longer catching up rests while the monitor is busy, since new facts come first."""
_SMALL_STATE = 2_000
"""With so few facts, catching up is quick enough to do for every report."""


class Effort(Enum):
    STEP = auto()
    """One batch of new facts, and a slice of catching up if that is due."""
    REPORT = auto()
    """The same, but on a small state all that there is to do."""
    CLOSE = auto()
    """All new facts, and as much catching up as a shutdown has time for."""
    FLUSH = auto()
    """All new facts, with the traces that still lack their root. Then catching up: all of it in a
    temporary store, and for some seconds in a state, where the rest can wait."""


_LOCK_TIMEOUTS = {Effort.STEP: 0.2, Effort.REPORT: 2.0, Effort.CLOSE: 5.0, Effort.FLUSH: 600.0}


class Scheduler:
    """One thread at a time may `advance`. Any may read the rest.

    `on_step` is called once a step is committed, so that its alerts need not wait for the catching
    up and the merges that follow it.
    """

    def __init__(self, units: Units, on_step: Callable[[], object]) -> None:
        self._units = units
        self._on_step = on_step
        self._store, self._database = units.store, units.store.database
        self._settings = units.settings.state
        self._consumer = Consumer(units)
        self._coverage = Coverage()
        self._failure: tuple[Gap, ...] = ()
        self._event_log_failure: tuple[Gap, ...] = ()
        self._revision = -1
        self._expire_at = 0.0
        self._catch_up_at = time.monotonic() + _LEAST_REST_SECONDS
        self.stored_facts = 0
        self.backlog = 0
        self.waiting_traces = 0
        self.failures = 0

    @property
    def excerpts(self) -> dict[str, str]:
        return self._consumer.excerpts

    @property
    def is_behind(self) -> bool:
        """Whether facts are waiting, and the last step did not fail."""
        return bool(self.backlog) and not self._failure

    @property
    def coverage(self) -> Coverage:
        waiting = Gap(
            "waiting",
            "had no root span yet, and will be judged when it arrives",
            "wait, or lower state.trace_timeout",
            self.waiting_traces,
            "trace",
        )
        queued = Gap(
            "unjudged", "had been received, but not judged yet", "wait", self.backlog, "fact"
        )
        queued = structs.replace(queued, incomplete=True)
        gaps = (*self._failure, *self._coverage.gaps, *self._event_log_failure, waiting, queued)
        return structs.replace(self._coverage, gaps=tuple(gap for gap in gaps if gap.count))

    def advance(self, effort: Effort) -> list[Finding]:
        """Returns the findings that this process was the first to store. Never raises."""
        with self._guarded():
            if self._has_work(effort):
                # If another process has the lock, it is doing this very work.
                with suppress(BusyError), writer_lock(self._database, _LOCK_TIMEOUTS[effort]):
                    self._work(effort)
                self._event_log_failure = events.try_flush(self._database)
            self._update_figures()
        new, self._consumer.new = self._consumer.new, []
        return new

    def _has_work(self, effort: Effort) -> bool:
        now = time.monotonic()
        may_catch_up = effort is not Effort.STEP or now >= self._catch_up_at
        return (
            now >= self._expire_at
            or bool(self._failure or self._event_log_failure)
            or self._consumer.has_work(flush=effort is Effort.FLUSH)
            or (may_catch_up and catch_up.pending(self._database) is not None)
        )

    def _work(self, effort: Effort) -> None:
        self._store.refresh()
        size = self._count_stored() + log.count_facts(self._database)
        if effort is Effort.FLUSH:
            patience = _FLUSHING_SECONDS if self._database.directory else math.inf
            self._consumer.drain(_LARGEST_MERGE, flush=True, patience=patience)
        elif effort is Effort.REPORT and size <= _SMALL_STATE:
            self._consumer.drain(_LARGEST_MERGE)
        elif effort is Effort.CLOSE:
            self._consumer.drain(_LARGEST_MERGE, patience=_CLOSING_SECONDS)
        else:
            if self._consumer.has_work():
                self._consumer.step()
                self._update_figures()
                self._on_step()
            self._catch_up_if_due()
        self._expire_and_compact()
        self._failure = ()

    def _catch_up_if_due(self) -> None:
        is_busy = log.count_facts(self._database) >= _BUSY_FACTS
        due_at = self._catch_up_at + _BUSY_DELAY_SECONDS * is_busy
        if time.monotonic() >= due_at and catch_up.pending(self._database):
            started = time.thread_time()
            self._consumer.catch_up()
            rest = max(_LEAST_REST_SECONDS, _REST * (time.thread_time() - started))
            self._catch_up_at = time.monotonic() + rest

    def _expire_and_compact(self) -> None:
        store, settings = self._store, self._settings
        dropped = retention.over_limits(store.parts, settings)
        dropped += retention.expired(store.parts, settings)
        if (dropped or time.monotonic() >= self._expire_at) and self._is_judged(dropped):
            with store.committing():
                maintenance.expire(store, settings)
                if dropped:
                    record_coverage(self._units, self._consumer.coverage())
            maintenance.sweep(store)
            self._expire_at = time.monotonic() + _EXPIRE_SECONDS
        maintenance.compact(store, settings, _LARGEST_MERGE)

    def _is_judged(self, dropped: list[Part]) -> bool:
        """Whether these parts may be dropped. Any trace in them that waits is judged now."""
        newest = max((part.contents.stored for part in dropped), default=0)
        while self._database.number("SELECT 1 FROM waiting WHERE stored <= ? LIMIT 1", newest):
            self._consumer.step(flush=True)
        return not self._database.number("SELECT 1 FROM due LIMIT 1")

    def _update_figures(self) -> None:
        database = self._database
        self.backlog = log.count_facts(database)
        if (revision := database.counter("catalog") + database.counter("steps")) != self._revision:
            self._store.refresh()
            self._coverage, self.stored_facts = self._consumer.coverage(), self._count_stored()
            self.waiting_traces = database.number("SELECT count(*) FROM waiting")
            self._revision = revision

    def _count_stored(self) -> int:
        return sum(
            part.contents.facts for part in self._store.parts if part.contents.kind != "traffic"
        )

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Turns a failure into a gap. The facts stay in the log, so a later step tries again."""
        try:
            yield
        except Exception as error:
            self._store.rollback()
            message = f"Judging failed: {_cause(error)}"
            gap = Gap("judging_failed", message, "it is tried again", error=True)
            if self._failure != (gap,):
                _logger.warning("%s", gap.message)
            self._failure = (gap,)
            self.failures += 1
        except BaseException:
            self._store.rollback()
            raise


def _cause(error: Exception) -> str:
    """An unexpected error is named by its type and place, since its text may quote content."""
    if isinstance(error, StateError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}"
