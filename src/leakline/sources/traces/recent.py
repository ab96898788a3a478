"""A cache for work on texts, which traces repeat: every prompt holds the history before it."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_OVERHEAD = 400
"""About the bytes that an entry takes beside its characters."""


class Recent(dict[Key, Value]):
    """A dict that empties itself once it holds about `most` bytes. A hit costs only `get`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._size = 0

    def keep(self, key: Key, value: Value, characters: int) -> Value:
        """Adds an entry that keeps so many `characters` in memory, and returns its value."""
        if self._size > self._most:
            self.clear()
        self._size += characters + _OVERHEAD
        self[key] = value
        return value

    def clear(self) -> None:
        super().clear()
        self._size = 0
