"""The stored findings and quarantines as a report, rebuilt only when the state has changed."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from msgspec import structs

from leakline.alerts import decisions, quarantine
from leakline.alerts.decisions import Ruling
from leakline.alerts.quarantine import Quarantine
from leakline.config.settings import Settings
from leakline.model.coverage import Coverage
from leakline.model.findings import Finding, worst_first
from leakline.model.report import Report, verdict
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from leakline.storage.findings import COVERAGE, FINDINGS, RULES, TREES, trace_ids, with_excerpt
from leakline.storage.record_cache import RecordCache

RULED = "rulings_changed"
"""A counter that rises with every action of a person, `forget` included."""
_QUICK_SECONDS = 0.2
"""A rebuild that takes longer would be felt on the page."""
_REST_PER_SECOND_OF_WORK = 3
"""Rebuilding in the background leaves three quarters of the time to judging."""


class _Built(NamedTuple):
    version: tuple[object, ...]
    ruled: int
    report: Report
    seconds: float
    """The processor time that it took."""


class StoredView:
    """Any thread may call it. While nothing changes, it returns the same tuples and lists.

    `excerpts` returns the known excerpts by finding id. They are never stored, so only a
    process that saw a text can show one.
    """

    def __init__(
        self,
        database: Database,
        settings: Settings,
        excerpts: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.lock = threading.RLock()
        """Take it before the database's lock, never after."""
        self._database = database
        self._settings = settings
        self._excerpts = excerpts
        self._findings = RecordCache(FINDINGS)
        self._rulings = RecordCache(decisions.RULINGS)
        self._trees = RecordCache(TREES)
        self._cases = RecordCache(quarantine.CASES)
        self._built: _Built | None = None
        self._catching_up = threading.Lock()
        self._listing = threading.Lock()
        self._quarantines: tuple[object, list[Quarantine]] | None = None

    def report(self, coverage: Coverage | None = None, *, may_lag: bool = False) -> Report:
        """Every stored finding, with its rulings. By default with the stored coverage.

        With `may_lag`, a report that is slow to rebuild catches up in the background. It never
        lags behind a ruling, or while it shows no finding.
        """
        stored = COVERAGE.get(self._database, "") or Coverage()
        built = self._built
        if may_lag and built and self._can_stand_in(built):
            if built.version != self._version(stored) and self._catching_up.acquire(blocking=False):
                threading.Thread(target=self._catch_up, name="leakline-report", daemon=True).start()
        else:
            built = self._current(stored)
        found, coverage = bool(built.report.findings), coverage or stored
        return structs.replace(built.report, verdict=verdict(found, coverage), coverage=coverage)

    def quarantines(self) -> list[Quarantine]:
        """Open and released quarantines, newest first. Do not change the list."""
        database = self._database
        with self._listing:
            version = database.counter("revision"), database.counter(quarantine.CHANGES)
            if self._quarantines is None or self._quarantines[0] != version:
                listed = [case.quarantine for case in self._cases.all(database).values()]
                listed.sort(key=lambda each: (each.since, each.session), reverse=True)
                self._quarantines = version, listed
            return self._quarantines[1]

    def _version(self, coverage: Coverage) -> tuple[object, ...]:
        return self._database.counter("revision"), len(self._excerpts()), _minute(coverage.latest)

    def _can_stand_in(self, built: _Built) -> bool:
        slow = built.seconds > _QUICK_SECONDS
        return slow and bool(built.report.findings) and built.ruled == self._database.counter(RULED)

    def _catch_up(self) -> None:
        try:
            with suppress(StateError):  # the next caller meets it too
                built = self._current(COVERAGE.get(self._database, "") or Coverage())
                time.sleep(built.seconds * _REST_PER_SECOND_OF_WORK)
        finally:
            self._catching_up.release()

    def _current(self, coverage: Coverage) -> _Built:
        with self.lock:
            version, ruled = self._version(coverage), self._database.counter(RULED)
            if self._built is None or self._built.version != version:
                start = time.thread_time()
                report = self._build(coverage)
                self._built = _Built(version, ruled, report, time.thread_time() - start)
            return self._built

    def _build(self, coverage: Coverage) -> Report:
        database = self._database
        with database.reading():
            stored, rulings = self._findings.all(database).values(), self._rulings.all(database)
            trees, rules = self._trees.all(database), RULES.all(database)
        findings = worst_first(
            self._ruled(each.finding, rulings.get(each.finding.id))
            for each in stored
            if not each.note
        )
        named = trace_ids(each.finding for each in stored) if trees else set()
        return Report(
            verdict="unchecked",
            findings=tuple(finding for finding in findings if not finding.suppressed),
            suppressed=tuple(finding for finding in findings if finding.suppressed),
            notes=worst_first(each.finding for each in stored if each.note),
            coverage=coverage,
            rules=tuple(rule for _, rule in sorted(rules.items())),
            traces={key: trees[key] for key in sorted(named & trees.keys())},
        )

    def _ruled(self, finding: Finding, ruling: Ruling | None) -> Finding:
        finding = decisions.with_ruling(finding, ruling, self._settings)
        if finding.suppressed:
            return finding
        return with_excerpt(finding, self._excerpts().get(finding.id, ""))


def _minute(time: datetime | None) -> datetime | None:
    """Rounds down, so that the passing of time rebuilds the report only once a minute."""
    return time and time.replace(second=0, microsecond=0)
