"""The state's SQLite database, which threads and processes share. Failures are `StateError`s."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from cryptography.exceptions import InvalidTag

from leakline.config.settings import StateSettings
from leakline.storage import files, schema
from leakline.storage.encryption import StateCipher
from leakline.storage.errors import DamagedPartError, StateError, explained

PATIENCE_SECONDS = 10.0
"""How long to wait for another process to finish writing."""
_FAILURES = (sqlite3.Error, OSError, InvalidTag, DamagedPartError)


class Database:
    """Without `settings.dir` it lives in memory. With `create` off, it must exist already."""

    cipher: StateCipher

    def __init__(self, settings: StateSettings, *, create: bool = True) -> None:
        self.directory = Path(settings.dir).expanduser().absolute() if settings.dir else None
        self.name = settings.dir or "the temporary store"
        self.lock = threading.RLock()
        """Held throughout each transaction."""
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        self._given_key = settings.key
        self._key_check: int | None = None
        try:
            with self.guarded():
                if self.directory:
                    self._find(self.directory, create)
                self._prepare(settings.key)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self._disconnect()

    def reading(self) -> AbstractContextManager[None]:
        """A transaction whose reads all see the same snapshot."""
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[None]:
        """A transaction whose writes are all on disk when it ends, or none of them are."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Holds the lock, and explains failures."""
        with self.lock, self.explaining():
            yield

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns what the disk or the database raises into a `StateError`."""
        try:
            yield
        except _FAILURES as error:
            raise self._explained(error) from None

    def execute(self, statement: str, *parameters: object) -> list[Any]:
        try:  # not `guarded`, which costs more than most statements do
            with self.lock:
                return self._connected().execute(statement, parameters).fetchall()
        except _FAILURES as error:
            raise self._explained(error) from None

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.guarded():
            self._connected().executemany(statement, rows)

    def define(self, name: str, function: Callable[[Any], Any]) -> None:
        """Lets the statements of this transaction call a function of one argument."""
        with self.guarded():
            self._connected().create_function(name, 1, function)

    def number(self, query: str, *parameters: object) -> int:
        """The first column of the first row, or 0 for none."""
        rows = self.execute(query, *parameters)
        return int(rows[0][0] or 0) if rows else 0

    def counter(self, name: str) -> int:
        return self.number("SELECT value FROM counters WHERE name = ?", name)

    def set_counter(self, name: str, value: int) -> None:
        self.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", name, value)

    def count(self, name: str, more: int = 1) -> None:
        statement = """INSERT INTO counters VALUES (?1, ?2)
                       ON CONFLICT (name) DO UPDATE SET value = value + ?2"""
        self.execute(statement, name, more)

    def follow_key(self) -> None:
        """Takes up the new key if another process has rotated it, or says that it cannot."""
        with self.guarded():
            if self._key_check is not None and self._key_check != self.counter("key_check"):
                self._load_key()

    def adopt_next_key(self) -> None:
        """The last step of a rotation, which any process may be the first to take."""
        assert self.directory
        with suppress(FileNotFoundError):
            (self.directory / files.NEXT_KEY).replace(self.directory / files.KEY)
        files.sync_directory(self.directory)

    def use_cipher(self, cipher: StateCipher) -> None:
        self.cipher, self._key_check = cipher, cipher.check

    def scrub(self) -> None:
        """Leave nothing of what was deleted in free pages or in the write-ahead log."""
        self.execute("VACUUM")
        if self.number("PRAGMA wal_checkpoint(TRUNCATE)"):
            raise StateError(
                f"{self.name}: deleted, but not yet wiped from the file, which another process "
                "is reading; run this again"
            )

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self.guarded():
            connection = self._connected()
            if connection.in_transaction:
                yield
                return
            try:
                connection.execute(begin)
                self.follow_key()
                yield
                connection.commit()
            finally:
                connection.rollback()

    def _explained(self, error: Exception) -> StateError:
        return StateError(f"{self.name}: {explained(error)}")

    def _find(self, directory: Path, create: bool) -> None:
        if create:
            files.make_directory(directory)
            files.make_file(directory / files.DATABASE)
        elif not (directory / files.DATABASE).exists():
            raise StateError(
                f"{self.name}: holds no state; scan, audit and serve make one when given --state"
            )
        _on_disk.add(self)

    def _connected(self) -> sqlite3.Connection:
        if self._closed:
            raise StateError(f"{self.name}: was closed")
        if self._connection is None:
            path = self.directory / files.DATABASE if self.directory else ":memory:"
            self._connection = sqlite3.connect(
                path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA synchronous = FULL")
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA journal_size_limit = 33554432")
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _prepare(self, key: str | None) -> None:
        if self._version() < schema.VERSION:
            self._use_write_ahead_log()
            with self.writing():
                version = self._version()  # another process may have been quicker
                for statements in schema.MIGRATIONS[version:]:
                    for statement in statements:
                        self.execute(statement)
                self.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
                self.execute(f"PRAGMA user_version = {schema.VERSION}")
                if version == 0:
                    self.cipher = StateCipher(key or self._make_secret())
                    self._key_check = self.cipher.check
                    self.set_counter("key_check", self._key_check)
                    return
        self._load_key()

    def _load_key(self) -> None:
        check = self.counter("key_check")
        if self.directory and not self._given_key:
            with suppress(FileNotFoundError):  # it is there only while a rotation is unfinished
                if (
                    StateCipher((self.directory / files.NEXT_KEY).read_text().strip()).check
                    == check
                ):
                    self.adopt_next_key()
        cipher = StateCipher(self._given_key or self._read_secret())
        if cipher.check != check:
            raise StateError(
                f"{self.name}: was written under another key; check LEAKLINE_STATE_KEY, "
                f"state.key and the file '{files.KEY}'"
            )
        self.cipher, self._key_check = cipher, check

    def _version(self) -> int:
        with self.reading():
            version = self.number("PRAGMA user_version")
            ours = self.number("PRAGMA application_id") == schema.APPLICATION_ID
            if not ours and (version or self.number("SELECT count(*) FROM sqlite_master")):
                raise StateError(f"{self.name}: {files.DATABASE} belongs to another program")
        if version > schema.VERSION:
            raise StateError(
                f"{self.name}: was written by a newer Leakline (format {version}; this one reads "
                f"up to {schema.VERSION}); upgrade Leakline or use another directory"
            )
        return version

    def _use_write_ahead_log(self) -> None:
        """SQLite does not wait for the lock that this takes, and workers often start together."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                self._connected().execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _make_secret(self) -> str:
        secret = files.new_secret()
        if self.directory:
            files.replace(self.directory / files.KEY, f"{secret}\n".encode())
        return secret

    def _read_secret(self) -> str:
        if self.directory and (path := self.directory / files.KEY).exists():
            return path.read_text(errors="replace").strip()
        raise StateError(
            f"{self.name}: its key is missing; set LEAKLINE_STATE_KEY or restore the file "
            f"'{files.KEY}'"
        )


# A child that inherits an open connection believes that it holds the parent's file locks, so even
# a connection of its own can lose commits. None is therefore open during a fork.
_on_disk = weakref.WeakSet[Database]()
_forking = threading.local()


def _before_fork() -> None:
    _forking.held = []
    for database in sorted(_on_disk, key=id):
        database.lock.acquire()
        _forking.held.append(database)
        database._disconnect()


def _after_fork() -> None:
    while _forking.held:
        _forking.held.pop().lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
