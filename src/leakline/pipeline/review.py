"""Judges the whole log afresh, which gives hindsight and a judge that forgot what was evicted."""

import threading
import time

from leakline.model.facts import Facts
from leakline.model.report import Report
from leakline.pipeline.arrivals import Ready
from leakline.pipeline.running import RunningJudge

SMALL_LOG = 2000
"""So many facts can be reviewed while new ones, or a reader, wait."""
_REST = 10
"""A review waits this many times as long as it is expected to take."""
_LEAST_REST_SECONDS = 1.0


class Review:
    """Either `run` it, or `start` it in the background and ask whether it is `done`."""

    def __init__(self, judge: RunningJudge, facts: Facts, position: int) -> None:
        self.judge = judge
        self.facts = facts
        self.position = position
        self.missed = Ready()
        """What has arrived since, which `judge` must catch up on."""
        self.seconds = 0.0
        self._outcome: Report | Exception | None = None

    @property
    def done(self) -> bool:
        return self._outcome is not None

    def start(self) -> None:
        # Not a pool's thread, which the interpreter would wait for at exit.
        threading.Thread(target=self.run, name="leakline-review", daemon=True).start()

    def run(self) -> None:
        started = time.thread_time()
        outcome: Report | Exception
        try:
            outcome = self.judge.settle(self.facts)
        except Exception as error:
            outcome = error
        self.seconds = time.thread_time() - started
        self._outcome = outcome

    def report(self) -> Report:
        """Raises what judging raised."""
        if isinstance(self._outcome, Report):
            return self._outcome
        raise self._outcome or RuntimeError("the review is not done")


class Pace:
    """When the next review is due, so that reviews take a small share of the time."""

    def __init__(self, max_facts: int) -> None:
        self._most_changes = max(max_facts, SMALL_LOG)
        self._ended = 0.0
        self._seconds = 0.0
        self._size = 0
        self.changes = 0
        """Facts added or evicted since the last review began."""

    def ended(self, seconds: float, size: int) -> None:
        self._ended, self._seconds, self._size = time.monotonic(), seconds, size

    def due(self, size: int) -> bool:
        expected = self._seconds * max(1, size / max(self._size, SMALL_LOG))
        rested = time.monotonic() - self._ended >= max(_LEAST_REST_SECONDS, _REST * expected)
        # However busy it is, the judge's memory must not grow far past the log's.
        return self.changes > 0 and (rested or self.changes > self._most_changes)
