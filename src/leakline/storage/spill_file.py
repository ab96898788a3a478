"""Files that are written once and then mapped into memory."""

import io
import mmap
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from leakline.storage import files

_LARGEST_IN_MEMORY = 1 << 18
"""Up to this many bytes, a row of the database costs less than syncing a file and its folder."""
RESIDENT_BYTES = 1 << 19
"""The pages of a larger file are released after each use."""


class SpillFile:
    """Takes bytes: in memory while they are few, and then in a file.

    Without a path the file has no name, so nothing is left of it however the process ends.
    """

    def __init__(self, path: Path | None, *, spills: bool = True) -> None:
        self._path = path
        self._spills = spills
        self._buffer = io.BytesIO()
        self._file: IO[bytes] | None = None

    def write(self, data: bytes) -> None:
        size = self._buffer.tell()
        if self._spills and self._file is None and size <= _LARGEST_IN_MEMORY < size + len(data):
            self._file = self._open()
            if self._file:
                self._file.write(self._buffer.getvalue())
        (self._file or self._buffer).write(data)

    def finish(self) -> bytes | mmap.mmap:
        if self._file is None:
            return self._buffer.getvalue()
        self._file.flush()
        if self._path:
            os.fsync(self._file.fileno())
            files.sync_directory(self._path.parent)
        return mapped(self._file)

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # on a full disk it fails as the write did
                self._file.close()

    def _open(self) -> IO[bytes] | None:
        if self._path is None:
            try:
                return tempfile.TemporaryFile(prefix="leakline-")
            except FileNotFoundError:  # no folder is writable, as in a read-only container
                return None
        if not self._path.parent.is_dir():
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            files.sync_directory(self._path.parent.parent)
        return open(self._path, "w+b", opener=files.private)


def mapped(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def release_pages(data: bytes | mmap.mmap) -> None:
    """Mapped pages count as this process's memory. Released, they stay in the file cache."""
    is_large = len(data) > RESIDENT_BYTES
    if is_large and isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        data.madvise(mmap.MADV_DONTNEED)
