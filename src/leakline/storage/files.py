"""The files of a state directory, all private to their owner."""

import os
import secrets
from pathlib import Path

DATABASE, KEY, EVENTS, RUN_LOCK = "state.db", "key", "events.jsonl", "run.lock"
PARTS, WRITER_LOCK, NEXT_KEY = "parts", "writer.lock", "key.next"


def make_directory(directory: Path) -> None:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    # One that holds other files is the user's own, and so is its mode.
    if not any(directory.iterdir()) and directory.stat().st_mode & 0o077:
        try:
            directory.chmod(0o700)
        except PermissionError:  # a mounted volume; the files are private all the same
            return


def make_file(path: Path) -> None:
    """Never opens a file that exists: closing it would drop this process's SQLite locks on it."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return


def private(path: str, flags: int) -> int:
    """An opener for `open`."""
    return os.open(path, flags, 0o600)


def replace(path: Path, data: bytes) -> None:
    """Replaces a file atomically. Call it only inside a write transaction."""
    draft = path.with_name(f"{path.name}.new")
    try:
        with open(draft, "wb", opener=private) as out:
            out.write(data)
            out.flush()
            os.fsync(out.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_directory(path.parent)


def sync_directory(directory: Path) -> None:
    """Makes the names of a directory's new files survive a crash."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def new_secret() -> str:
    return secrets.token_hex(32)
