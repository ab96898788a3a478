"""Where a sensor's observations go: to a server, to a child process, or to a monitor here."""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Protocol

from leakline.config.settings import Settings
from leakline.model.coverage import Gap
from leakline.model.findings import Finding
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.sensor.gaps import GapLog
from leakline.sensor.judge_process import JudgeProcess, ProcessLostError

_logger = logging.getLogger("leakline")


class Sink(Protocol):
    """Any thread may call any method."""

    def submit(self, observations: Iterable[Observation]) -> None:
        """Take what the hooks and the span processor saw."""

    def submit_store(self, observations: Iterable[Observation]) -> None:
        """Take a store's rows. May raise, and the store is then read again."""

    def record_losses(self, losses: Iterable[Gap]) -> None:
        """Keep what the sensor lost where the findings are kept."""

    def step(self) -> None:
        """Do whatever is due. Called a few times a second."""

    def report(self) -> Report:
        """Finish all that was submitted, and report on it."""

    def close(self) -> None: ...


class LazySink:
    """Opens the sink at its first use, which is never on a thread that serves a request."""

    def __init__(
        self, settings: Settings, on_finding: Callable[[Finding], object] | None, gap_log: GapLog
    ) -> None:
        self._arguments = settings, on_finding, gap_log
        self._lock = threading.Lock()
        self._sink: Sink | None = None

    def __call__(self) -> Sink:
        with self._lock:
            self._sink = self._sink or _open(*self._arguments)
            return self._sink


def _open(
    settings: Settings, on_finding: Callable[[Finding], object] | None, gap_log: GapLog
) -> Sink:
    """The imports are late, so that a host which does not judge loads no detector."""
    if settings.server.url:
        from leakline.sensor.forwarding import Forwarder

        return Forwarder(settings, gap_log)
    if settings.state.dir:
        try:
            return JudgeProcess(settings, on_finding, gap_log)
        except ProcessLostError as error:
            _logger.warning("judging inside the application, which slows it: %s", error)
    from leakline.sensor.fail_open import FailOpenMonitor

    return FailOpenMonitor(settings, on_finding, gap_log)
