"""Gives a second core to work that is mostly NumPy's, which runs without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")

_THREADS = 2


def threaded(work: Callable[[T], U], batches: Iterable[T]) -> Iterator[U]:
    """Like `map`. A small job, such as the sensor's, starts no thread."""
    rest = iter(batches)
    opening = [*islice(rest, _THREADS + 1)]
    if len(opening) <= _THREADS:
        yield from map(work, opening)
        return
    with ThreadPoolExecutor(_THREADS, "leakline") as pool:
        running = deque[Future[U]]()
        for batch in chain(opening, rest):
            running.append(pool.submit(work, batch))
            if len(running) == _THREADS:
                yield running.popleft().result()
        yield from (future.result() for future in running)
