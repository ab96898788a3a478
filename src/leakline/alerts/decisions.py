"""People's rulings on findings, and their history."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct, structs

from leakline.alerts import events, quarantine
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Change, Decision, Finding, Status, standing_changes
from leakline.storage.database import Database
from leakline.storage.records import Records

_DISMISSALS = ("false", "intended")


class Ruling(Struct, frozen=True, gc=False):
    """A finding's decision and history. It outlives the finding, so it has names for `forget`."""

    decision: Decision | None
    principals: frozenset[str]
    changes: tuple[Change, ...] = ()

    @property
    def history(self) -> tuple[Change, ...]:
        """Format 1 kept the decision alone, which is then the whole history."""
        if self.changes or not (self.decision and self.decision.time):
            return self.changes
        return (Change(self.decision.time, self.decision.status, self.decision.reason),)


RULINGS = Records("rulings", Ruling)


def ruling_of(status: Status | None, reason: str, *, whole: bool = False) -> Change:
    """A ruling made now. With no status it clears the one in force."""
    if status in _DISMISSALS and not reason.strip():
        raise LeaklineError(f"give a reason for a ruling of {status}")
    return Change(datetime.now(UTC), status, reason.strip(), whole=whole)


def apply(database: Database, finding_id: str, finding: Finding | None, change: Change) -> None:
    """Add `change` to a finding's history. `finding` is None if only its ruling is left.

    A finding that is no longer dismissed has the sessions that it exposed meanwhile quarantined.
    """
    before = RULINGS.get(database, finding_id) or Ruling(None, frozenset())
    history = (*before.history, change)
    principals = frozenset(events.involved(finding)) if finding else before.principals
    ruling = Ruling(_decision(history), principals, history)
    RULINGS.put(database, finding_id, ruling, expires=False)
    data = {"finding_id": finding_id, "decision": ruling.decision}
    events.emit(database, "finding.decided", principals, data)
    if finding and finding.dismissed and not (ruling.decision and ruling.decision.suppresses):
        quarantine.catch_up(database, finding, finding.decision.time if finding.decision else None)


def last_ruling(history: Sequence[Change]) -> Change | None:
    """The change that an undo would take back. A reopening is a fact, so it cannot be undone."""
    standing = standing_changes(history)
    return standing[-1] if standing and standing[-1].status != "reopened" else None


def decision_on(finding_id: str, ruling: Ruling | None, settings: Settings) -> Decision | None:
    """The stored ruling if there is one, and otherwise the suppression in the settings."""
    if ruling and ruling.decision:
        return ruling.decision
    reason = settings.suppress.get(finding_id)
    return None if reason is None else Decision("intended", reason)


def with_ruling(finding: Finding, ruling: Ruling | None, settings: Settings) -> Finding:
    """`finding` with its decision and history."""
    decision = decision_on(finding.id, ruling, settings)
    if not (ruling or decision):
        return finding
    return structs.replace(finding, decision=decision, history=ruling.history if ruling else ())


def in_force(database: Database, settings: Settings) -> dict[str, Decision]:
    """By finding id."""
    rulings = RULINGS.all(database)
    keys = (*settings.suppress, *rulings)
    return {key: made for key in keys if (made := decision_on(key, rulings.get(key), settings))}


def _decision(history: Sequence[Change]) -> Decision | None:
    for change in standing_changes(history)[-1:]:
        if change.status:
            return Decision(change.status, change.reason, change.time)
    return None
