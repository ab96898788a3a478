"""Judges facts as they arrive: for the sensor and the server alike."""

import threading
from collections.abc import Callable, Iterable

from msgspec import Struct, structs

from leakline.alerts import outbox, quarantine, webhook
from leakline.alerts.quarantine import Forensics, Quarantine
from leakline.alerts.sender import AlertSender
from leakline.alerts.triage import Triage
from leakline.config.settings import Settings
from leakline.model.callbacks import announce
from leakline.model.coverage import Gap
from leakline.model.facts import Facts
from leakline.model.findings import Finding
from leakline.model.report import Report
from leakline.pipeline.consumer import submit
from leakline.pipeline.data_loss import LossLog
from leakline.pipeline.maintenance import LIVE_FILES
from leakline.pipeline.missing_rows import Reading
from leakline.pipeline.plain import RecentTexts
from leakline.pipeline.scheduler import Effort, Scheduler
from leakline.pipeline.units import Units
from leakline.rules.ruleset import RuleSet
from leakline.storage import catch_up, log, retention
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from leakline.storage.store import Store

_STEP_SECONDS = 0.2
_BUSY_SECONDS = 0.02
"""The pause between steps while facts wait: enough for another process to get the writer lock."""
_FACTS_WORTH_A_STEP = 500
"""So many cut a pause short. Fewer wait for others, to share the fixed cost of a step."""
_REPORT_PATIENCE_SECONDS = 2.0
_OPENINGS_BYTES, _WHOLE_TEXTS_BYTES = 8 << 20, 256 << 20
"""Memory for recent texts: their openings for excerpts, or for `--semantic` all of them."""
_TEMPORARY_MEGABYTES = 1000


class Counters(Struct, frozen=True, kw_only=True):
    """Figures for metrics. Those named `_total` count from the start of this monitor."""

    facts: int
    backlog: int
    waiting_traces: int
    open_quarantines: int
    pending_alerts: int
    evicted_facts: int
    findings_total: int
    judging_failures_total: int
    alerts_sent_total: int
    alert_failures_total: int


class Monitor:
    """Keeps facts, judges them and acts on the findings. Any thread may call any method.

    Without `settings.state.dir` the store is a temporary one. Several processes may each run a
    monitor on one directory, and each then sees the others' facts. A forked child makes a monitor
    of its own and leaves the inherited one alone.

    `on_finding` is called once for each new finding, in whichever process stores it first.
    Opening raises `StateError` if the directory cannot be used.
    """

    def __init__(
        self,
        settings: Settings,
        rules: RuleSet,
        on_finding: Callable[[Finding], object] | None = None,
    ) -> None:
        self._settings = settings
        self._on_finding = on_finding
        webhook.check(settings.alerts)
        self._database = Database(settings.state)
        try:
            log.keep_to(self._database, settings.boundary)
            store = Store(self._database, LIVE_FILES)
        except StateError:
            self._database.close()
            raise
        self.losses = LossLog(self._database)
        self._plain = RecentTexts(_WHOLE_TEXTS_BYTES if settings.semantic else _OPENINGS_BYTES)
        self.triage = Triage(self._database, settings, lambda: self._scheduler.excerpts)
        self._sender = AlertSender(self._database, settings, self.triage.view)
        units = Units(store, _bounded(settings), rules, self._plain)
        self._scheduler: Scheduler = Scheduler(units, self._sender.wake)
        self._judging = threading.Lock()
        self._closing, self._woken = threading.Event(), threading.Event()
        self._stepper: threading.Thread | None = None
        self._conditions: dict[str, tuple[Gap, ...]] = {}
        self._findings_total = 0

    @property
    def backlog(self) -> int:
        """How many submitted facts await a step. Never blocks, so it suits back-pressure."""
        return self._scheduler.backlog

    def submit(self, facts: Facts) -> None:
        """Return once `facts` are on disk, or raise `StateError` having kept none of them.

        Submitting the same facts again changes nothing. Their gaps add up in the coverage.
        """
        self._plain.remember(facts.texts)
        with self._database.writing():
            size = submit(self._database, facts)
        self._scheduler.backlog += size
        if size >= _FACTS_WORTH_A_STEP:
            self._woken.set()

    def changes_in(self, reading: Reading) -> Facts:
        """The rows that have left a store, or come back to it, since it was last read."""
        return reading.changes(self._database)

    def set_gaps(self, name: str, gaps: Iterable[Gap]) -> None:
        """Show `gaps` in place of those last set under `name`, for trouble that can pass."""
        self._conditions[name] = tuple(gaps)

    def start(self) -> None:
        """Call `step` a few times a second from a daemon thread, until `close`."""
        self._stepper = threading.Thread(target=self._run, name="leakline-monitor", daemon=True)
        self._stepper.start()

    def step(self) -> None:
        """Judge what has arrived, in any process. Failures become gaps and are never raised."""
        self._advance(Effort.STEP)

    def report(self, *, flush: bool = False) -> Report:
        """Every stored finding, with decisions applied. Cheap when nothing has changed.

        With `flush`, all that was submitted is judged first, however long that takes, and so are
        traces that still lack their root. A gap says if earlier traffic is still to be judged
        again. Without `flush`, the report on a large state may lag.
        """
        if flush:
            self._advance(Effort.FLUSH)
        else:
            self._advance(Effort.REPORT, _REPORT_PATIENCE_SECONDS)
        coverage = self._scheduler.coverage
        passing = [gap for gaps in [*self._conditions.values()] for gap in gaps]
        passing += catch_up.gaps(self._database) if flush else ()
        gaps = (*self.losses.gaps(), *coverage.gaps, *passing, *self._sender.gaps)
        return self.triage.view.report(structs.replace(coverage, gaps=gaps), may_lag=not flush)

    def quarantines(self) -> list[Quarantine]:
        """Open and released quarantines, newest first."""
        return self.triage.view.quarantines()

    def quarantine(self, session: str) -> Forensics:
        """One quarantine and what was preserved of it. May raise `NotFoundError`."""
        return quarantine.forensics(self._database, session)

    def counters(self) -> Counters:
        return Counters(
            facts=self._scheduler.stored_facts + self.backlog,
            backlog=self.backlog,
            waiting_traces=self._scheduler.waiting_traces,
            open_quarantines=quarantine.count_open(self._database),
            pending_alerts=outbox.count_pending(self._database),
            evicted_facts=retention.count_evicted(self._database),
            findings_total=self._findings_total,
            judging_failures_total=self._scheduler.failures,
            alerts_sent_total=self._sender.sent,
            alert_failures_total=self._sender.failures,
        )

    def close(self) -> None:
        """Judge what was submitted, try once more to deliver alerts, and let go of the state.

        Traces without a root stay on disk for the next monitor. To judge them now, call
        `report(flush=True)` first. After closing, other methods raise `StateError`.
        """
        if self._closing.is_set():
            return
        self._closing.set()
        self._woken.set()
        if self._stepper and self._stepper is not threading.current_thread():
            self._stepper.join()
        self._advance(Effort.CLOSE)
        self._sender.finish()
        self._database.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            self.step()
            self._woken.clear()
            if not (self._closing.wait(_BUSY_SECONDS) or self._scheduler.is_behind):
                self._woken.wait(_STEP_SECONDS - _BUSY_SECONDS)

    def _advance(self, effort: Effort, patience: float = -1) -> None:
        if not self._judging.acquire(timeout=patience):
            return
        try:
            new = self._scheduler.advance(effort)
            self._findings_total += len(new)
            self._sender.wake()
        finally:
            self._judging.release()
        # Outside the lock, so that the callback may ask for a report.
        for finding in new:
            announce(self._on_finding, finding)


def _bounded(settings: Settings) -> Settings:
    """A temporary store always has a limit, since nobody chose a disk for it."""
    state = settings.state
    if state.dir or state.max_megabytes:
        return settings
    return structs.replace(
        settings, state=structs.replace(state, max_megabytes=_TEMPORARY_MEGABYTES)
    )
