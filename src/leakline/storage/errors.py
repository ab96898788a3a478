"""The ways in which a request to the state can fail."""

import errno
import sqlite3

from leakline.model.errors import LeaklineError

_FULL = "the disk is full; nothing was lost, so free some space and try again"
_DAMAGED = "is damaged; restore it from a backup, or move it away to start afresh"
_BY_CODE = {
    sqlite3.SQLITE_BUSY: "another process is using it; try again when that has finished",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check its owner and permissions",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "cannot be read or written; check the disk, its free space and quota",
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: "is read-only; check its owner and permissions",
}


class StateError(LeaklineError):
    """The state cannot be read or written. Nothing of the failed change was kept."""


class BusyError(StateError):
    """Another process holds a lock on the state."""


class DamagedPartError(Exception):
    """A part is missing, cut short or changed. `Database.explaining` makes it a `StateError`."""


class NotFoundError(LeaklineError):
    """The state holds no such finding, incident or quarantine."""


class StaleError(LeaklineError):
    """What an action applies to has changed since the person saw it, so nothing was done."""


def explained(error: Exception) -> str:
    """What went wrong with a state directory, to follow its name."""
    if isinstance(error, FileExistsError | NotADirectoryError):
        return "is not a directory"
    if isinstance(error, OSError):
        return _FULL if error.errno == errno.ENOSPC else f"cannot be used: {error.strerror}"
    return _BY_CODE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _DAMAGED)
