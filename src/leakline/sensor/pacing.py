"""Keeps the sensor's threads from holding the GIL while a request waits for it."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_TURN_SECONDS = 0.0005
"""A tenth of the 5 ms for which Python itself lets a thread keep another waiting."""
_PAUSE_SECONDS = 0.00005
"""Long enough for a waiting thread to wake up and take the GIL."""
_PATIENCE_SECONDS = 0.5
"""Beside a host that is never idle, each pause lasts 5 ms, and the queue would overflow."""


def giving_way(items: Iterable[T]) -> Iterator[T]:
    """Yields `items`, and pauses whenever making and using them has taken a turn.

    It stops pausing once the pauses have added up to its patience.
    """
    paused, turn_ends = 0.0, time.perf_counter() + _TURN_SECONDS
    for item in items:
        yield item
        if paused < _PATIENCE_SECONDS and (now := time.perf_counter()) >= turn_ends:
            time.sleep(_PAUSE_SECONDS)
            resumed = time.perf_counter()
            paused, turn_ends = paused + resumed - now, resumed + _TURN_SECONDS
