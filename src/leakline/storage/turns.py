"""Runs take turns, or neither would see a leak between them. Monitors are not held up."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from leakline.storage import database, files
from leakline.storage.database import Database
from leakline.storage.errors import StateError


@contextmanager
def alone(state: Database) -> Iterator[None]:
    """An empty database is a lock that works on every platform and dies with its process."""
    if state.directory is None:
        yield
        return
    path = state.directory / files.RUN_LOCK
    with state.guarded():
        files.make_file(path)
        lock = sqlite3.connect(path, timeout=database.PATIENCE_SECONDS, isolation_level=None)
    with closing(lock):
        with state.guarded():
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                message = f"{state.name}: another run is using it; try again when that has finished"
                raise StateError(message) from None
        yield
