"""Acting on findings, incidents and quarantines, for the command line and the server alike.

Each action is one transaction. One that is given a `revision` raises `StaleError`, and changes
nothing, if what it acts on is no longer as the person saw it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec import Struct

from leakline.alerts import decisions, events, quarantine
from leakline.alerts.quarantine import Quarantine
from leakline.alerts.stored_view import RULED, StoredView
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Change, Finding, Status
from leakline.model.incidents import Incident, revision_of
from leakline.model.report import Report
from leakline.storage.database import Database
from leakline.storage.errors import NotFoundError, StaleError
from leakline.storage.findings import FINDINGS


class Released(Struct, frozen=True):
    released: int
    held: int
    """Sessions that stay in quarantine because another incident exposed data in them too."""


class Triage:
    """Any thread may call any method. An unknown id raises `NotFoundError`."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        excerpts: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.view = StoredView(database, settings, excerpts)
        self._database = database
        self._settings = settings

    def decide(
        self, finding_id: str, status: Status | None, reason: str = "", revision: str | None = None
    ) -> None:
        """Rule on one finding, or with no status clear its ruling."""
        change = decisions.ruling_of(status, reason)
        with self._changing():
            finding = self._finding(finding_id)
            if finding:
                _check(revision, revision_of([finding]), "finding", exposures=_closes(status))
            decisions.apply(self._database, finding_id, finding, change)

    def undo(self, finding_id: str, revision: str | None = None) -> None:
        """Take back a finding's latest ruling, so that the one before it is in force again."""
        with self._changing():
            finding = self._finding(finding_id)
            if finding:
                _check(revision, revision_of([finding]), "finding", exposures=False)
            ruling = decisions.RULINGS.get(self._database, finding_id)
            if not (ruling and decisions.last_ruling(ruling.history)):
                raise LeaklineError(f"finding {finding_id} has no ruling to undo")
            undoing = Change(datetime.now(UTC), None, undo=True)
            decisions.apply(self._database, finding_id, finding, undoing)

    def decide_incident(
        self, incident_id: str, status: Status | None, reason: str = "", revision: str | None = None
    ) -> int:
        """Rule on the findings that an incident has now, and return how many that was."""
        change = decisions.ruling_of(status, reason, whole=True)
        with self._changing_incident(incident_id) as (report, incident):
            _check(revision, incident.revision, "incident", exposures=_closes(status))
            covered = _covered(report.findings_of(incident), incident, status)
            for finding in covered:
                decisions.apply(self._database, finding.id, finding, change)
        return len(covered)

    def undo_incident(self, incident_id: str, revision: str | None = None) -> None:
        """Take back an incident's latest ruling from the findings on which it is still in force."""
        with self._changing_incident(incident_id) as (report, incident):
            _check(revision, incident.revision, "incident", exposures=False)
            last = decisions.last_ruling(incident.history)
            members = report.findings_of(incident)
            covered = [f for f in members if last and decisions.last_ruling(f.history) == last]
            if not covered:
                raise LeaklineError(f"incident {incident_id} has no ruling to undo")
            undoing = Change(datetime.now(UTC), None, undo=True, whole=True)
            for finding in covered:
                decisions.apply(self._database, finding.id, finding, undoing)

    def release(self, session: str, reason: str = "", revision: str | None = None) -> Quarantine:
        """Release a session until it has a new exposure."""
        return quarantine.release(self._database, session, reason, revision)

    def release_incident(
        self, incident_id: str, reason: str = "", revision: str | None = None
    ) -> Released:
        """Release every session that only this incident, or suppressed findings, still hold."""
        with self._changing_incident(incident_id) as (report, incident):
            _check(revision, incident.revision, "incident", rulings=False)
            ours = {*incident.findings, *incident.suppressed}
            others = {finding.id for finding in report.findings} - ours
            sessions = [
                each.session
                for each in self.view.quarantines()
                if not (each.released or ours.isdisjoint(each.finding_ids))
            ]
            released = sum(
                quarantine.clear(self._database, session, ours, others, reason)
                for session in sessions
            )
        return Released(released, len(sessions) - released)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._database.writing():
            yield
            self._database.count("revision")
            self._database.count(RULED)
        events.try_flush(self._database)

    @contextmanager
    def _changing_incident(self, incident_id: str) -> Iterator[tuple[Report, Incident]]:
        with self.view.lock:
            self.view.report()  # most of the reading, before other writers are locked out
            with self._changing():
                report = self.view.report()
                yield report, find_incident(report, incident_id)

    def _finding(self, finding_id: str) -> Finding | None:
        """With its rulings. None if the finding has expired and its ruling has not."""
        stored = FINDINGS.get(self._database, finding_id)
        ruling = decisions.RULINGS.get(self._database, finding_id)
        if not (stored or ruling):
            raise NotFoundError(
                f"there is no finding {finding_id!r}: `leakline report` shows those that are "
                "stored, and an incident's id needs --incident"
            )
        return decisions.with_ruling(stored.finding, ruling, self._settings) if stored else None


def find_incident(report: Report, incident_id: str) -> Incident:
    for incident in (*report.incidents, *report.closed_incidents):
        if incident.id == incident_id:
            return incident
    raise NotFoundError(
        f"there is no incident {incident_id!r}: `leakline report` shows those that are stored"
    )


def _closes(status: Status | None) -> bool:
    """Whether a ruling hides exposures, and so is refused if there are new ones."""
    return status in ("false", "intended", "fixed")


def _check(
    seen: str | None, current: str, noun: str, *, rulings: bool = True, exposures: bool = True
) -> None:
    if seen is None:
        return
    (seen_rulings, _, seen_exposures), now = seen.partition("."), current.split(".")
    if rulings and seen_rulings != now[0]:
        raise StaleError(f"someone ruled on this {noun} since you loaded it; look at it again")
    if exposures and seen_exposures != now[1]:
        raise StaleError(f"this {noun} has new exposures since you loaded it; look at it again")


def _covered(
    members: Sequence[Finding], incident: Incident, status: Status | None
) -> list[Finding]:
    """The findings that a ruling on the whole incident applies to.

    A finding that someone dismissed by itself stays dismissed, and dismissing new findings does
    not erase a leak that was fixed.
    """
    if status is None:
        return [finding for finding in members if finding.decision]
    if not incident.findings:
        return [f for f in members if f.decision and f.decision.status == incident.status]
    return [
        finding
        for finding in members
        if not finding.suppressed or (status == "confirmed" and _dismissed_with_incident(finding))
    ]


def _dismissed_with_incident(finding: Finding) -> bool:
    last = decisions.last_ruling(finding.history)
    return finding.dismissed and last is not None and last.whole
