"""The messages between a sensor and its judging process: pickles over a private pair of pipes."""

import pickle
from typing import Any

from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.model.findings import Finding

_LENGTH_BYTES = 8


class Reply(Struct):
    """The outcome of one call, and whatever else the child has to tell since the last."""

    result: Any = None
    failure: str | None = None
    findings: list[Finding] = []
    gaps: list[Gap] = []
    logged: list[tuple[int, str]] = []


class Channel:
    """Takes unbuffered files: a forked child would inherit a buffer, and perhaps its held lock."""

    def __init__(self, reader: Any, writer: Any) -> None:
        self._reader = reader
        self._writer = writer

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        left = memoryview(len(data).to_bytes(_LENGTH_BYTES) + data)
        while left:
            left = left[self._writer.write(left) :]

    def receive(self) -> Any:
        """Raises `EOFError` once the other side has gone."""
        return pickle.loads(self._read(int.from_bytes(self._read(_LENGTH_BYTES))))

    def close(self) -> None:
        self._writer.close()
        self._reader.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self._reader.read(min(size - len(data), 1 << 20))):
                raise EOFError
            data += chunk
        return data
