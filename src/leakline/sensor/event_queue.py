"""The queue between the application's threads and the worker."""

import threading
from collections import deque
from collections.abc import Callable

MAX_BYTES = 32 << 20
_ENTRY_BYTES = 512
"""What an entry takes beyond the text that it holds."""


class EventQueue:
    """Bounded in bytes. What does not fit is dropped and counted, so nobody ever waits."""

    def __init__(self) -> None:
        self.open = True
        self.reset()

    def reset(self, on_first: Callable[[], object] | None = None) -> None:
        """Start afresh, as a forked child must. `on_first` is called at the next entry."""
        # Re-entrant, because a signal handler or a finaliser may end a span at any point.
        self._lock = threading.RLock()
        self._entries = deque[object]()
        self._bytes = 0
        self._dropped = 0
        self._on_first: Callable[[], object] | None = on_first

    def put(self, entry: object, size: int = 0) -> None:
        """Mostly takes no lock. A race can only miscount the bytes, until the next `take`."""
        if not self.open:
            return
        if (total := self._bytes + size + _ENTRY_BYTES) <= MAX_BYTES:
            self._bytes = total
            self._entries.append(entry)
        else:
            with self._lock:
                self._dropped += 1
        if self._on_first is not None:
            with self._lock:
                on_first: Callable[[], object] | None = self._on_first
                self._on_first = None
            if on_first is not None:
                on_first()

    def take(self) -> tuple[list[object], int]:
        """The entries, and the number that were dropped, since the last call."""
        with self._lock:
            dropped, self._dropped, self._bytes = self._dropped, 0, 0
            return [self._entries.popleft() for _ in range(len(self._entries))], dropped
