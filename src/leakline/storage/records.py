"""Encrypted values by kind and key: everything in the database but the log and the queues."""

import time
from typing import Any, Generic, TypeVar

from leakline.storage.database import Database

Value = TypeVar("Value")


class Records(Generic[Value]):
    """The records of one kind. Change them only inside `Database.writing`."""

    def __init__(self, kind: str, shape: type[Value]) -> None:
        self.kind = kind
        self._shape: Any = tuple[str, shape]  # type: ignore[valid-type]

    def get(self, database: Database, key: str) -> Value | None:
        query = "SELECT body FROM records WHERE kind = ? AND id = ?"
        found = self._opened(database, database.execute(query, self.kind, self._id(database, key)))
        return found.get(key)

    def all(self, database: Database) -> dict[str, Value]:
        query = "SELECT body FROM records WHERE kind = ?"
        return self._opened(database, database.execute(query, self.kind))

    def at(self, database: Database, rowid: int) -> tuple[str, Value]:
        """The key and the value in one row of the table."""
        rows = database.execute("SELECT body FROM records WHERE rowid = ?", rowid)
        return self._opened(database, rows).popitem()

    def put(self, database: Database, key: str, value: Value, *, expires: bool = True) -> None:
        """One that `expires` is deleted once it has not been put or touched for the retention."""
        database.execute(
            "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)",
            self.kind,
            self._id(database, key),
            time.time_ns() if expires else None,
            database.cipher.encrypt((key, value)),
        )

    def touch(self, database: Database, key: str) -> None:
        statement = "UPDATE records SET touched = ? WHERE kind = ? AND id = ?"
        database.execute(statement, time.time_ns(), self.kind, self._id(database, key))

    def delete(self, database: Database, key: str) -> None:
        statement = "DELETE FROM records WHERE kind = ? AND id = ?"
        database.execute(statement, self.kind, self._id(database, key))

    def count_lasting(self, database: Database) -> int:
        """How many do not expire."""
        query = "SELECT count(*) FROM records WHERE touched IS NULL AND kind = ?"
        return database.number(query, self.kind)

    def _id(self, database: Database, key: str) -> bytes:
        return database.cipher.lookup(f"{self.kind} {key}")

    def _opened(self, database: Database, rows: list[tuple[bytes]]) -> dict[str, Value]:
        with database.guarded():
            return dict(database.cipher.decrypt(body, self._shape) for (body,) in rows)
