"""Read-only access to an SQLite file that its application may have open.

Only SQLite ever opens the file. Closing any other handle on it would silently drop the locks
that the same process holds, and Leakline may be running inside that application.
"""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from leakline.model.errors import LeaklineError

_HEADER_BYTES = 100
_BATCH_ROWS = 5000
_ROWID = "leakline_rowid"


def is_sqlite(path: str | Path) -> bool:
    """Whether `path` is a file with SQLite's header, however damaged or busy the rest is."""
    file = Path(path)
    if not os.access(file, os.R_OK) or not file.is_file() or file.stat().st_size < _HEADER_BYTES:
        return False
    return _peek(file) != sqlite3.SQLITE_NOTADB


def quote(identifier: str) -> str:
    # SQLite takes a double-quoted name that matches no column for a string; backticks are strict.
    return "`" + identifier.replace("`", "``") + "`"


class Sqlite:
    """Each call opens the file, fetches and closes it, so no lock outlives a call."""

    def __init__(self, path: str | Path, timeout: float = 30.0) -> None:
        self.name = str(path)
        self._file = Path(path).resolve()
        self._timeout = timeout

    def tables(self) -> dict[str, tuple[str, ...]]:
        """The columns of each table and view. One that needs a missing extension has none."""
        listed = self.fetch(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
            " AND substr(name, 1, 7) != 'sqlite_' ORDER BY name"
        )
        return {table["name"]: self._columns(table["name"]) for table in listed}

    def rows(self, table: str, columns: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Every row of a table, in batches short enough not to stall a writer."""
        chosen = ", ".join(map(quote, columns)) or "*"
        if not self._has_rowid(table):
            yield from self.fetch(f"SELECT {chosen} FROM {quote(table)}")
            return
        query = (
            f"SELECT _rowid_ AS {_ROWID}, {chosen} FROM {quote(table)}"
            f" WHERE _rowid_ >= ? ORDER BY _rowid_ LIMIT {_BATCH_ROWS + 1}"
        )
        start: int | None = -(2**63)
        while start is not None:
            batch = self.fetch(query, [start])
            start = batch.pop()[_ROWID] if len(batch) > _BATCH_ROWS else None
            for row in batch:
                del row[_ROWID]
            yield from batch

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        """The whole result of one query, whose placeholders are `?`."""
        try:
            return self._fetch(query, parameters)
        except (sqlite3.Error, OSError) as error:
            raise LeaklineError(f"{self.name}: {self._explain(error)}") from None

    def _fetch(self, query: str, parameters: Sequence[object]) -> list[dict[str, Any]]:
        # Even a read-only connection leaves -wal and -shm files beside a WAL database that nobody
        # has open. Such a file is read as immutable, which is sound only if it stayed at rest.
        before = self._at_rest()
        if before and _peek(self._file) == sqlite3.SQLITE_CANTOPEN:
            try:
                rows = self._run("immutable=1", query, parameters)
                if self._at_rest() == before:
                    return rows
            except sqlite3.Error:
                if self._at_rest() == before:
                    raise
        return self._run("", query, parameters)

    def _run(self, option: str, query: str, parameters: Sequence[object]) -> list[dict[str, Any]]:
        deadline = time.monotonic() + self._timeout
        with closing(_connect(self._file, option, self._timeout)) as connection:
            # A read-only connection could still create files, by ATTACH or VACUUM INTO.
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.execute("PRAGMA query_only = ON")
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
            connection.text_factory = lambda text: text.decode(errors="replace")
            cursor = connection.execute(query, parameters)
            names = [column[0] for column in cursor.description or ()]
            rows = cursor.fetchall()
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _at_rest(self) -> tuple[int, int] | None:
        """The file's size and time of change, unless it has a write-ahead log."""
        if Path(f"{self._file}-wal").exists():
            return None
        status = self._file.stat()
        return status.st_size, status.st_mtime_ns

    def _columns(self, table: str) -> tuple[str, ...]:
        query = "SELECT name FROM pragma_table_xinfo(?) WHERE hidden != 1"
        return tuple(column["name"] for column in self._fetch_if_valid(query, [table]))

    def _has_rowid(self, table: str) -> bool:
        first = self._fetch_if_valid(f"SELECT _rowid_ AS {_ROWID} FROM {quote(table)} LIMIT 1", [])
        return bool(first) and first[0][_ROWID] is not None

    def _fetch_if_valid(self, query: str, parameters: Sequence[object]) -> list[dict[str, Any]]:
        """Like `fetch`, but returns no rows if SQLite cannot compile the query."""
        try:
            return self._fetch(query, parameters)
        except (sqlite3.Error, OSError) as error:
            if _code(error) == sqlite3.SQLITE_ERROR:
                return []
            raise LeaklineError(f"{self.name}: {self._explain(error)}") from None

    def _explain(self, error: Exception) -> str:
        match _code(error):
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return f"the database stayed locked for {self._timeout:g} s; retry or audit a copy"
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return "the database is damaged; check it with PRAGMA integrity_check"
            case sqlite3.SQLITE_INTERRUPT:
                return f"the query took over {self._timeout:g} s; raise store.timeout"
            case sqlite3.SQLITE_READONLY:
                return "this would need a write, and Leakline opens stores read-only"
        return f"cannot be read: {error.strerror if isinstance(error, OSError) else error}"


def _connect(file: Path, option: str, timeout: float) -> sqlite3.Connection:
    uri = f"{file.resolve().as_uri()}?mode=ro&{option}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)


def _peek(file: Path) -> int | None:
    """SQLite's result code for reading the header without locks. CANTOPEN means WAL mode."""
    try:
        with closing(_connect(file, "nolock=1", timeout=0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return _code(error)
    return sqlite3.SQLITE_OK


def _code(error: Exception) -> int | None:
    """The primary result code, where the error came from SQLite itself."""
    extended: int | None = getattr(error, "sqlite_errorcode", None)
    return None if extended is None else extended & 0xFF
