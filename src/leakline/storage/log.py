"""The log of facts that were acknowledged, and are not yet in a part.

A batch is one encrypted row, and carries every fingerprint that it refers to.
"""

import time
from collections.abc import Iterable, Iterator

from msgspec import Struct, structs

from leakline.config.settings import Boundary
from leakline.model.coverage import Gap
from leakline.model.facts import Facts
from leakline.storage import catch_up
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from leakline.storage.records import Records

_BOUNDARY = Records("boundary", str)


class Batch(Struct, frozen=True):
    id: int
    stored: int
    """The same for all the batches of one submission."""
    size: int


def next_time(database: Database) -> int:
    """Now, but later than anything stored, even if the clock was set back."""
    return max(time.time_ns(), database.counter("latest") + 1)


def note_time(database: Database, now: int) -> None:
    database.set_counter("latest", max(now, database.counter("latest")))


def append(database: Database, facts: Facts, size: int, stored: int) -> None:
    statement = "INSERT INTO batches (stored, size, traffic, body) VALUES (?, ?, 0, ?)"
    database.execute(statement, stored, size, _encrypted(database, facts))
    note_time(database, stored)


def oldest(database: Database, most: int) -> list[Batch]:
    query = "SELECT id, stored, size FROM batches ORDER BY id LIMIT ?"
    return [Batch(*row) for row in database.execute(query, most)]


def read(database: Database, batches: Iterable[Batch]) -> Iterator[Facts]:
    for batch in batches:
        [(body,)] = database.execute("SELECT body FROM batches WHERE id = ?", batch.id)
        with database.explaining():
            facts = database.cipher.decrypt(body, Facts)
        yield facts


def rewrite(database: Database, batch: Batch, facts: Facts, size: int) -> None:
    statement = "UPDATE batches SET body = ?, size = ? WHERE id = ?"
    database.execute(statement, _encrypted(database, facts), size, batch.id)


def delete_through(database: Database, batch: Batch) -> None:
    database.execute("DELETE FROM batches WHERE id <= ?", batch.id)


def last_id(database: Database) -> int:
    return database.number("SELECT max(id) FROM batches")


def count_facts(database: Database) -> int:
    return database.number("SELECT sum(size) FROM batches")


def unjudged(database: Database) -> tuple[Gap, ...]:
    """For a reader of the state: what a server or a sensor acknowledged and has not judged."""
    query = """SELECT (SELECT coalesce(sum(size), 0) FROM batches WHERE id > ?)
                    + (SELECT count(*) FROM waiting) + (SELECT count(*) FROM due)"""
    count = database.number(query, database.counter("migrated"))
    message = "had been received, but not judged yet"
    gaps = [Gap("unjudged", message, catch_up.REMEDY, count, "fact", error=True)] if count else []
    return *gaps, *catch_up.gaps(database)


def boundary_of(database: Database) -> str | None:
    return _BOUNDARY.get(database, "")


def keep_to(database: Database, boundary: Boundary) -> None:
    """Records the state's boundary, or raises if it has another, which its facts depend on."""
    kept = boundary_of(database)
    if kept is None:
        with database.writing():
            kept = boundary_of(database) or boundary
            _BOUNDARY.put(database, "", kept, expires=False)
    if kept != boundary:
        raise StateError(
            f"{database.name}: was kept with --boundary {kept}; "
            f"use another directory for --boundary {boundary}"
        )


def _encrypted(database: Database, facts: Facts) -> bytes:
    texts = {digest: structs.replace(text, plain="") for digest, text in facts.texts.items()}
    return database.cipher.encrypt(structs.replace(facts, texts=texts))
