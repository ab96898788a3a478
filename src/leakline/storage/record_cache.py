"""A decoded copy of the records of one kind, brought up to date by reading only what changed."""

from typing import Generic

from leakline.storage.database import Database
from leakline.storage.records import Records, Value

# A body starts with its random nonce, which therefore identifies one write of one record. The plus
# keeps SQLite off the index, whose order is random: reading the table in order is faster.
_VERSIONS = "SELECT substr(body, 1, 12), rowid FROM records WHERE +kind = ?"


class RecordCache(Generic[Value]):
    """Not thread-safe."""

    def __init__(self, records: Records[Value]) -> None:
        self._records = records
        self._by_nonce: dict[bytes, tuple[str, Value]] = {}

    def all(self, database: Database) -> dict[str, Value]:
        """The same as `Records.all`. A record that has not changed is the same object as before."""
        with database.reading():
            known = self._by_nonce
            self._by_nonce = {
                nonce: known.get(nonce) or self._records.at(database, rowid)
                for nonce, rowid in database.execute(_VERSIONS, self._records.kind)
            }
        return dict(self._by_nonce.values())
