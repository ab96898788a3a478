"""Stores and judges observations in this process. A failure becomes a gap, never an exception."""

import threading
from collections.abc import Callable, Iterable
from itertools import islice

from msgspec import structs

from leakline.config.settings import Settings
from leakline.model.coverage import Gap, added_up
from leakline.model.errors import LeaklineError
from leakline.model.findings import Finding
from leakline.model.observations import Observation
from leakline.model.report import Report
from leakline.pipeline.intake import Intake
from leakline.pipeline.monitor import Monitor
from leakline.rules.loading import load_rules
from leakline.sensor import gaps
from leakline.text.embeddings import embedder

_BATCH = 5000


class FailOpenMonitor:
    """Any thread may call any method. The state is opened by the first that needs it."""

    def __init__(
        self,
        settings: Settings,
        on_finding: Callable[[Finding], object] | None,
        gap_log: gaps.GapLog,
    ) -> None:
        self._settings = settings
        self._on_finding = on_finding
        self._gap_log = gap_log
        self._opening = threading.Lock()
        self._opened: Monitor | None = None
        self._closed = False
        self._intakes = threading.local()

    def submit(self, observations: Iterable[Observation]) -> None:
        """Raises what `observations` raises, and if there is no monitor to take them."""
        monitor, remaining = self._monitor(), iter(observations)
        if not hasattr(self._intakes, "intake"):
            self._intakes.intake = Intake(self._settings, self._rules)
        intake: Intake = self._intakes.intake
        while batch := list(islice(remaining, _BATCH)):
            if self._closed:
                raise LeaklineError("the sensor was closed first")
            for observation in batch:
                try:
                    intake.add(observation)
                except Exception as error:
                    self._gap_log.add(gaps.failed(error))
            try:
                facts = intake.take()
                facts.gaps = [*added_up(facts.gaps)]
                monitor.submit(facts)
            except Exception as error:
                self._gap_log.add(gaps.not_stored(error, len(batch)))

    submit_store = submit

    def record_losses(self, losses: Iterable[Gap]) -> None:
        self._monitor().losses.record(losses)

    def step(self) -> None:
        self._monitor().step()

    def report(self) -> Report:
        return self._monitor().report(flush=True)

    def close(self) -> None:
        self._closed = True
        if self._opened:
            self._opened.close()

    def _monitor(self) -> Monitor:
        with self._opening:
            if self._opened is None:
                self._opened = self._open()
            return self._opened

    def _open(self) -> Monitor:
        settings = self._settings
        try:
            self._rules = load_rules(settings.rules)
        except Exception as error:
            self._gap_log.add(gaps.bad_rules(error))
            self._rules = load_rules(())
        try:
            if settings.semantic:
                embedder(settings.semantic_model)
        except LeaklineError as error:  # left on, it would fail every signal's judging
            self._gap_log.add(gaps.no_model(error))
            settings = self._settings = structs.replace(settings, semantic=False)
        try:
            return Monitor(settings, self._rules, self._on_finding)
        except Exception as error:
            if settings.state.dir is None:
                raise
            self._gap_log.add(gaps.no_state(error))
        in_memory = structs.replace(settings, state=structs.replace(settings.state, dir=None))
        return Monitor(in_memory, self._rules, self._on_finding)
