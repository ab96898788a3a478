"""Locks between the processes that share a state. Each is released when its process dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from leakline.storage import database, files
from leakline.storage.database import Database
from leakline.storage.errors import BusyError

_WRITER_PATIENCE_SECONDS = 600.0
"""A writer lets go after each batch or merge, so this is reached only if it hangs."""


@contextmanager
def run_lock(state: Database, timeout: float | None = None) -> Iterator[None]:
    """Serialises runs, so that each sees the previous run's facts. Monitors are not held up."""
    wait = database.PATIENCE_SECONDS if timeout is None else timeout
    with _lock(state, files.RUN_LOCK, wait, "another run"):
        yield


@contextmanager
def writer_lock(state: Database, timeout: float = _WRITER_PATIENCE_SECONDS) -> Iterator[None]:
    """Serialises changes to the parts. Submitting to the log and reading reports need no lock."""
    with _lock(state, files.WRITER_LOCK, timeout, "another process"):
        yield


@contextmanager
def _lock(state: Database, name: str, timeout: float, holder: str) -> Iterator[None]:
    if state.directory is None:
        yield
        return
    lock = FileLock(state.directory / name, mode=0o600)
    with state.explaining():
        try:
            lock.acquire(timeout, poll_interval=0.01)
        except Timeout:
            message = f"{state.name}: {holder} is using it; try again when that has finished"
            raise BusyError(message) from None
    try:
        state.follow_key()
        yield
    finally:
        lock.release()
