"""The event log: one JSON object a line, each exactly once, however a process ends.

An event is queued in the transaction that causes it, and moved to the file afterwards.
"""

import json
import os
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

import msgspec

from leakline.model.coverage import Gap
from leakline.model.findings import Finding
from leakline.signals.hit import Hit
from leakline.storage import files
from leakline.storage.database import Database
from leakline.storage.errors import StateError


def emit(
    database: Database, event_type: str, principals: Iterable[str], data: Mapping[str, object]
) -> None:
    if database.directory:
        event = {
            "id": uuid.uuid4().hex,
            "type": event_type,
            "time": datetime.now(UTC),
            "principals": sorted(principals),
            **data,
        }
        line = json.dumps(msgspec.to_builtins(event)).encode() + b"\n"
        database.execute("INSERT INTO events (body) VALUES (?)", database.cipher.encrypt(line))


def involved(finding: Finding | Hit) -> set[str]:
    named = (finding.owner, finding.exposed_to, *(hop.principal for hop in finding.path))
    return {principal for principal in named if principal}


def try_flush(database: Database) -> tuple[Gap, ...]:
    """For after a commit, which a failure here does not undo. The events stay queued."""
    try:
        flush(database)
    except StateError as error:
        message = f"{files.EVENTS} could not be written: {error}"
        return (Gap("event_log", message, "mend that; the events are kept until then"),)
    return ()


def flush(database: Database) -> None:
    if not (database.directory and database.number("SELECT count(*) FROM events")):
        return
    with database.writing():
        queued = database.execute("SELECT body FROM events ORDER BY id")
        lines = b"".join(database.cipher.decrypt(body, bytes) for (body,) in queued)
        with open(database.directory / files.EVENTS, "a+b", opener=files.private) as file:
            # What lies past the recorded end was written by a flush that did not get to commit.
            file.seek(database.counter("events_end"))
            written = file.read(len(lines))
            file.write(lines.removeprefix(written))
            file.flush()
            os.fsync(file.fileno())
            database.set_counter("events_end", os.fstat(file.fileno()).st_size)
        database.execute("DELETE FROM events")


def erase(database: Database, names: set[str]) -> None:
    """Remove the events that involve any of these principals. Call it inside a transaction."""
    flush(database)
    if database.directory and (path := database.directory / files.EVENTS).exists():
        lines = path.read_bytes().splitlines(keepends=True)
        kept = b"".join(line for line in lines if not _involves(line, names))
        files.replace(path, kept)
        database.set_counter("events_end", len(kept))


def _involves(line: bytes, names: set[str]) -> bool:
    try:
        return not names.isdisjoint(json.loads(line)["principals"])
    except (ValueError, KeyError, TypeError):  # edited by hand, so err towards erasing
        return any(json.dumps(name).encode() in line for name in names)
