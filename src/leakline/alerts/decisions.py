"""People's rulings on findings, shared by the command line and the page."""

from datetime import UTC, datetime

from msgspec import Struct

from leakline.alerts import events
from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.findings import Decision, Status
from leakline.storage.database import Database
from leakline.storage.errors import NotFoundError
from leakline.storage.findings import FINDINGS
from leakline.storage.records import Records


class Ruling(Struct, frozen=True):
    """It outlives its finding, so it keeps the names by which `forget` finds it."""

    decision: Decision
    principals: frozenset[str]


RULINGS = Records("rulings", Ruling)


def decide(database: Database, finding_id: str, status: Status | None, reason: str) -> None:
    """With no status, undo the ruling."""
    decision = Decision(status, reason.strip(), datetime.now(UTC)) if status else None
    if decision and decision.suppresses and not decision.reason:
        raise LeaklineError(f"give a reason for marking a finding as {status}")
    with database.writing():
        if stored := FINDINGS.get(database, finding_id):
            principals = frozenset(events.involved(stored.finding))
        elif earlier := RULINGS.get(database, finding_id):
            principals = earlier.principals
        else:
            raise NotFoundError(
                f"there is no finding {finding_id!r}: `leakline report` shows those that are stored"
            )
        if decision:
            RULINGS.put(database, finding_id, Ruling(decision, principals), expires=False)
        else:
            RULINGS.delete(database, finding_id)
        data = {"finding_id": finding_id, "decision": decision}
        events.emit(database, "finding.decided", principals, data)
        database.count("revision")
    events.try_flush(database)


def in_force(database: Database, settings: Settings) -> dict[str, Decision]:
    """By finding id. A stored ruling is the later word, so it counts above the settings."""
    accepted = {key: Decision("intended", reason) for key, reason in settings.suppress.items()}
    return accepted | {key: ruling.decision for key, ruling in RULINGS.all(database).items()}
