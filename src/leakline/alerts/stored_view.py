"""The stored findings and quarantines as a report, rebuilt only when the state has changed."""

import threading
from collections.abc import Callable, Mapping
from datetime import datetime

from msgspec import structs

from leakline.alerts import decisions, quarantine
from leakline.alerts.decisions import Ruling
from leakline.alerts.quarantine import Quarantine
from leakline.config.settings import Settings
from leakline.model.coverage import Coverage
from leakline.model.findings import Finding, worst_first
from leakline.model.report import Report, verdict
from leakline.storage.database import Database
from leakline.storage.findings import COVERAGE, FINDINGS, RULES, TREES, trace_ids, with_excerpt
from leakline.storage.record_cache import RecordCache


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
        self._report: tuple[object, Report] | None = None
        self._quarantines: tuple[object, list[Quarantine]] | None = None

    def report(self, coverage: Coverage | None = None) -> Report:
        """Every stored finding, with its rulings. By default with the stored coverage."""
        with self.lock:
            stored = COVERAGE.get(self._database, "") or Coverage()
            version = (
                self._database.counter("revision"),
                len(self._excerpts()),
                _minute(stored.latest),
            )
            if self._report is None or self._report[0] != version:
                self._report = version, self._build(stored)
            report, coverage = self._report[1], coverage or stored
        found = bool(report.findings)
        return structs.replace(report, verdict=verdict(found, coverage), coverage=coverage)

    def quarantines(self) -> list[Quarantine]:
        """Open and released quarantines, newest first. Do not change the list."""
        database = self._database
        with self.lock:
            version = database.counter("revision"), database.counter(quarantine.CHANGES)
            if self._quarantines is None or self._quarantines[0] != version:
                listed = [case.quarantine for case in self._cases.all(database).values()]
                listed.sort(key=lambda each: (each.since, each.session), reverse=True)
                self._quarantines = version, listed
            return self._quarantines[1]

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
        named = trace_ids(each.finding for each in stored)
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
    """Whether an incident is still going on changes with time, but not by the second."""
    return time and time.replace(second=0, microsecond=0)
