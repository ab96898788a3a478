"""Alerts wait on disk until the webhook accepts them, so each arrives at least once."""

import json
import time
from collections.abc import Collection
from typing import NamedTuple

from msgspec import structs

from leakline.alerts import events
from leakline.alerts.webhook import Alert
from leakline.model.time import SECOND
from leakline.storage.database import Database

_LEASE = 30 * SECOND
"""How long other processes leave an alert to the one that is sending it."""
_FIRST_WAIT, _LONGEST_WAIT = SECOND, 900 * SECOND
_PAUSED_UNTIL = "alerts_paused_until"


class Claimed(NamedTuple):
    number: int
    attempts: int
    alert: Alert


def put(database: Database, alert: Alert) -> None:
    database.execute("INSERT INTO outbox (body) VALUES (?)", database.cipher.encrypt(alert))


def pending(database: Database) -> set[int]:
    """The numbers of the alerts that wait."""
    return {number for (number,) in database.execute("SELECT id FROM outbox")}


def count_pending(database: Database) -> int:
    return database.number("SELECT count(*) FROM outbox")


def claim(
    database: Database, *, early: bool, skipped: Collection[int], spacing: float
) -> Claimed | None:
    """Lease the next alert that is due, or with `early` any, unless sending is paused.

    No process can claim another within `spacing` seconds.
    """
    query = """SELECT id, attempts, body FROM outbox
               WHERE leased <= ?1 AND (due <= ?1 OR ?2)
               AND id NOT IN (SELECT value FROM json_each(?3))
               ORDER BY due, id LIMIT 1"""
    parameters = time.time_ns(), early, json.dumps([*skipped])
    if pause_left(database) or not database.execute(query, *parameters):  # no write lock for this
        return None
    with database.writing():
        if pause_left(database):
            return None
        for number, attempts, body in database.execute(query, *parameters):
            until = time.time_ns() + _LEASE
            database.execute("UPDATE outbox SET leased = ? WHERE id = ?", until, number)
            pause(database, spacing)
            return Claimed(number, attempts, database.cipher.decrypt(body, Alert))
    return None


def remove(database: Database, claimed: Claimed) -> None:
    database.execute("DELETE FROM outbox WHERE id = ?", claimed.number)


def postpone(database: Database, claimed: Claimed) -> None:
    """Give an alert back, to wait twice as long as the last time."""
    due = time.time_ns() + min(_FIRST_WAIT << claimed.attempts, _LONGEST_WAIT)
    statement = "UPDATE outbox SET attempts = attempts + 1, due = ?, leased = 0 WHERE id = ?"
    database.execute(statement, due, claimed.number)


def pause(database: Database, seconds: float) -> None:
    """Keep every process on this state from sending for so long."""
    if seconds > pause_left(database):
        database.set_counter(_PAUSED_UNTIL, time.time_ns() + int(seconds * SECOND))


def pause_left(database: Database) -> float:
    """In seconds."""
    return max(0, database.counter(_PAUSED_UNTIL) - time.time_ns()) / SECOND


def erase(database: Database, names: set[str]) -> None:
    """Take the findings that involve these principals out of the alerts that wait."""
    for number, body in database.execute("SELECT id, body FROM outbox"):
        alert = database.cipher.decrypt(body, Alert)
        kept = tuple(f for f in alert.findings if names.isdisjoint(events.involved(f)))
        if kept:
            count = alert.count - len(alert.findings) + len(kept)
            body = database.cipher.encrypt(structs.replace(alert, findings=kept, count=count))
            database.execute("UPDATE outbox SET body = ? WHERE id = ?", body, number)
        else:
            database.execute("DELETE FROM outbox WHERE id = ?", number)
