"""Tracks who owns each row of one watched client, from its store and from observed writes."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from msgspec import structs

from leakline.model.coverage import Gap
from leakline.model.observations import Observation, Row
from leakline.sensor import gaps
from leakline.sources.stores.engine import Store

Submit: TypeAlias = Callable[[Iterable[Observation]], None]

_SHORTEST_INTERVAL = 5.0
_LONGEST_INTERVAL = 600.0
_INTERVAL_PER_SECOND = 50
"""Seconds between readings for each second that one took, so a large store is read seldom."""
_WRITES_KEPT = 5000
_CHARACTERS_KEPT = 1000


class OwnerTracker:
    """The store is read on a thread of its own, so one that hangs holds up nothing else.

    `open_store` gives None where there is no schema layer. Without `open_store` none is expected.
    """

    def __init__(self, name: str, open_store: Callable[[], Store | None] | None) -> None:
        self.name = name
        self.called = False
        """Whether any call to the watched client or function has been observed."""
        self._open_store = open_store
        self._store: Store | None = None
        self._inaccessible = False
        self._written: dict[str, Row] = {}
        """Recent writes where there is no store, which are all that a probe can ask for."""
        self.reset()

    def reset(self) -> None:
        """Forget that the store was read, as a forked child must."""
        self._reader: threading.Thread | None = None
        self._started = self._interval = 0.0
        self._ids: set[str | None] = set()
        self._wanted: set[str | None] = set()
        """What was served or written since the last reading, and has no known owner or no id."""
        self._gaps: list[Gap] | None = None
        self._failure: str | None = None

    @property
    def expects_store(self) -> bool:
        return self._open_store is not None

    def served(self, item_id: str | None) -> None:
        if self._has_store and item_id not in self._ids:
            self._want(item_id)

    def written(self, row: Row) -> bool:
        """Note an observed write, and return whether it tells who owns the row."""
        self._written.pop(row.id, None)
        if row.deleted:
            return False
        if self._store is None:
            text = row.content and row.content[:_CHARACTERS_KEPT]
            self._written[row.id] = structs.replace(row, content=text)
            if len(self._written) > _WRITES_KEPT:
                del self._written[next(iter(self._written))]
        if not self._has_store:
            return True
        if row.owner is None:  # the store as a whole may say what one row does not
            self._want(row.id)
            return False
        self._ids.add(row.id)
        return True

    @property
    def outdated(self) -> bool:
        return self._gaps is None or bool(self._wanted)

    @property
    def due(self) -> bool:
        rest = self._interval if self.outdated else max(self._interval, _LONGEST_INTERVAL)
        return time.monotonic() >= self._started + rest

    def refresh(self, submit: Submit) -> None:
        """Start to read the store, unless that is under way."""
        if not self._has_store or (self._reader and self._reader.is_alive()):
            return
        self._started = time.monotonic()
        reader = threading.Thread(None, self._refresh, "leakline-store", [submit], daemon=True)
        try:
            reader.start()
        except RuntimeError:  # the interpreter is shutting down, or is out of threads
            self._failure = "no thread could be started"
        else:
            self._reader = reader

    def wait(self, seconds: float) -> None:
        """Until the reading under way ends, or has taken this long."""
        if self._reader:
            self._reader.join(max(0.0, self._started + seconds - time.monotonic()))

    def rows(self) -> list[Row]:
        """What a probe may ask for, read on the calling thread."""
        store = self._opened()
        if store is None:
            return [*self._written.values()]
        return [found for found in store.read() if isinstance(found, Row)]

    def gaps(self) -> list[Gap]:
        if not self._has_store:
            return [gaps.writes_only(self.name)] if self._inaccessible else []
        if not self.outdated:
            return self._gaps or []
        unread = gaps.store_unread(self.name, self._failure, needed=bool(self._wanted))
        return [*(self._gaps or ()), unread]

    @property
    def _has_store(self) -> bool:
        return self.expects_store and not self._inaccessible

    def _want(self, item_id: str | None) -> None:
        if len(self._wanted) < _WRITES_KEPT:  # the store may stay unreadable for ever
            self._wanted.add(item_id)

    def _opened(self) -> Store | None:
        if self._store is None and self._open_store:
            self._store = self._open_store()
            self._inaccessible = self._store is None
        return self._store

    def _refresh(self, submit: Submit) -> None:
        wanted, found = self._wanted.copy(), list[Gap]()
        try:
            if store := self._opened():
                submit(self._without_gaps(store.read(), found))
        except Exception as error:
            self._failure = gaps.cause(error)
        else:
            self._ids |= wanted - {None}  # an id that the store lacks is not asked for again
            self._wanted -= self._ids | wanted
            self._gaps, self._failure = found, None
        self._interval = max(
            _SHORTEST_INTERVAL, _INTERVAL_PER_SECOND * (time.monotonic() - self._started)
        )

    def _without_gaps(self, read: Iterable[Observation], found: list[Gap]) -> Iterator[Observation]:
        """Gaps are set aside in `found`, since each reading would add to the last one's count."""
        ids: set[str | None] = set()
        for observation in read:
            if isinstance(observation, Gap):
                found.append(observation)
                continue
            if isinstance(observation, Row):
                ids.add(observation.id)
            yield observation
        self._ids = ids
