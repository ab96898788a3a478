"""mem0's history.db, which records what was deleted and overwritten, and keeps the text of both.

Its `history` table names no owner. Since mem0 2.0 the `messages` table has the last ten messages
of each user, saved just after the memories that were drawn from them, so those name the author.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, structs

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation, Row
from leakline.model.time import SECOND
from leakline.sources.files.values import as_id
from leakline.sources.stores.address import scheme
from leakline.sources.stores.generic.cells import as_text, as_time
from leakline.sources.stores.sqlite import Sqlite, is_sqlite

_COLUMNS = frozenset({"memory_id", "old_memory", "new_memory", "event", "created_at"})
_SAME_CALL = 5 * SECOND
"""Between a memory and its messages mem0 only links entities, which takes well under a second."""
_WORD = re.compile(r"\w{4,}")


class _Change(Struct, frozen=True):
    event: str
    time: int | None
    before: str | None
    after: str | None
    actor: str | None


class History(Struct, frozen=True):
    """Reads history.db as a store, whose rows are the deleted memories and the raw messages."""

    database: Sqlite

    @property
    def name(self) -> str:
        return self.database.name

    def read(self) -> Iterator[Observation]:
        messages = _Messages(self._messages())
        outlived: dict[str, int | None] = {}
        for memory_id, changes in self._changes().items():
            first, last = changes[0], changes[-1]
            if last.event == "DELETE":
                sources = messages.sources(first)
                outlived |= dict.fromkeys((row.id for row in sources), last.time)
                yield Row(
                    self.name,
                    memory_id,
                    last.before,
                    sources[0].owner if sources else None,
                    first.time if first.event == "ADD" else None,
                    deleted=True,
                    deleted_at=last.time,
                )
        # The message that a deleted memory was drawn from should have gone with it.
        for row in messages.rows:
            yield structs.replace(row, deleted=row.id in outlived, deleted_at=outlived.get(row.id))

    def writers(self) -> dict[str, str]:
        """The author of each updated memory, by its id, where the history shows one."""
        messages, writers = _Messages(self._messages()), {}
        for memory_id, (first, *later) in self._changes().items():
            if not later or later[-1].event != "UPDATE":
                continue
            # An actor is a message's `name`. One who never changed may be any speaker in a chat.
            actor = later[-1].actor if later[-1].actor != first.actor else None
            if writer := actor or next((row.owner for row in messages.sources(first)), None):
                writers[memory_id] = writer
        return writers

    def _changes(self) -> dict[str, list[_Change]]:
        """Each memory's changes, in the order in which they were recorded."""
        changes = defaultdict[str, list[_Change]](list)
        for entry in self.database.rows("history"):
            # On an update or a deletion, `created_at` is still the memory's own.
            time = entry["created_at"] if entry["event"] == "ADD" else entry.get("updated_at")
            texts = as_text(entry["old_memory"]), as_text(entry["new_memory"])
            change = _Change(entry["event"], as_time(time), *texts, as_id(entry.get("actor_id")))
            changes[str(entry["memory_id"])].append(change)
        return changes

    def _messages(self) -> list[Row]:
        if "session_scope" not in self.database.tables().get("messages", ()):
            return []
        return [self._message(entry) for entry in self.database.rows("messages")]

    def _message(self, entry: dict[str, Any]) -> Row:
        pairs = (part.partition("=") for part in str(entry["session_scope"]).split("&"))
        scope = {name: unquote(value) for name, _, value in pairs}
        return Row(
            self.name,
            f"message:{entry['id']}",
            as_text(entry["content"]),
            scope.get("user_id"),
            as_time(entry["created_at"]),
            scope.get("run_id"),
        )


class _Messages:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = sorted(rows, key=lambda row: row.time or 0)
        self._times = [row.time or 0 for row in self.rows]

    def sources(self, added: _Change) -> list[Row]:
        """The messages that a new memory was extracted from.

        Those were saved in the same call and have half of its words. If they are several users',
        the answer is unclear and none is returned.
        """
        if added.event != "ADD" or added.time is None or not (words := _words(added.after)):
            return []
        start = bisect_left(self._times, added.time)
        nearby = self.rows[start : bisect_right(self._times, added.time + _SAME_CALL)]
        found = [row for row in nearby if 2 * len(_words(row.content) & words) >= len(words)]
        return found if len({row.owner for row in found}) == 1 else []


def open_history(target: object, settings: StoreSettings) -> History | None:
    """The history at a path, or None if something else is there or a table of it was asked for."""
    if not isinstance(target, str) or scheme(target) or not is_sqlite(target):
        return None
    if settings.query or settings.table == "history":
        return None
    database = Sqlite(target, settings.timeout)
    try:
        columns = database.tables().get("history", ())
    except LeaklineError:  # whichever engine takes the file will report why it cannot be read
        return None
    return History(database) if _COLUMNS.issubset(columns) else None


def _words(text: str | None) -> set[str]:
    return {*_WORD.findall((text or "").casefold())}
