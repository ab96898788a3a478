"""The schema layer of LangGraph's SQLite and PostgreSQL stores and checkpointers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from leakline.config.namespaces import Layout, Namespace
from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.sources.files.values import parse_time
from leakline.sources.stores.database import Database
from leakline.sources.stores.langgraph.checkpoints import Checkpoint, session_uses
from leakline.sources.stores.langgraph.items import Item, observe

_ITEM = ("prefix", "key", "value", "created_at")
_CHECKPOINT = ("thread_id", "checkpoint_id", "checkpoint_ns", "metadata")


class Tables(msgspec.Struct, frozen=True):
    database: Database
    stores: Sequence[str]
    checkpoints: Sequence[str]
    settings: StoreSettings

    @property
    def name(self) -> str:
        return self.database.name

    def read(self) -> Iterator[Observation]:
        layout = Layout(self.settings.namespace)
        tables = [*self.stores, *self.checkpoints]
        for table in tables:
            try:
                yield from self._items(table, layout) if table in self.stores else self._uses(table)
            except LeaklineError as error:
                if len(tables) == 1:
                    raise
                remedy = "restore access, or choose one table with store.table"
                yield Gap("unreadable_store", str(error), remedy, source=self.name, error=True)

    def namespaces(self) -> set[Namespace]:
        rows = (row for table in self.stores for row in self.database.rows(table, ["prefix"]))
        return set(map(_namespace, rows))

    def _items(self, table: str, layout: Layout) -> Iterator[Observation]:
        items = []
        for row in self.database.rows(table, _ITEM):
            try:
                value, time = _json(row["value"]), parse_time(row["created_at"])
            except (ValueError, RecursionError):
                value = time = None
                yield self._damaged("value or time", table)
            items.append(Item.of(_namespace(row), row["key"], value, time))
        yield from observe(self.name, items, layout)

    def _uses(self, table: str) -> Iterator[Observation]:
        gaps = []

        def checkpoints() -> Iterator[Checkpoint]:
            for row in self.database.rows(table, _CHECKPOINT):
                try:
                    metadata = _json(row["metadata"])
                except (ValueError, RecursionError):
                    gaps.append(self._damaged("metadata", table))
                else:
                    yield Checkpoint(str(row["thread_id"]), str(row["checkpoint_id"]), metadata)

        yield from session_uses(self.name, checkpoints(), self.settings)
        yield from gaps

    def _damaged(self, part: str, table: str) -> Gap:
        message = f"of table {table} had an unreadable {part}"
        remedy = "check that LangGraph can read a copy of the database"
        return Gap("damaged_row", message, remedy, unit="row", source=self.name, error=True)


def open_tables(database: Database, settings: StoreSettings) -> Tables | None:
    """Every store and checkpoint table of a database, or None if it has neither."""
    tables = database.tables()

    def having(columns: Sequence[str]) -> list[str]:
        chosen = (name for name in tables if settings.table in (None, name))
        return [name for name in chosen if set(columns) <= set(tables[name])]

    stores, checkpoints = having(_ITEM), having(_CHECKPOINT)
    return Tables(database, stores, checkpoints, settings) if stores or checkpoints else None


def _namespace(row: Mapping[str, Any]) -> Namespace:
    return tuple(str(row["prefix"]).split("."))


def _json(cell: object) -> object:
    """Decode a cell that holds JSON. PostgreSQL's driver has already done so, SQLite's has not."""
    try:
        return msgspec.json.decode(cell) if isinstance(cell, bytes | str) else cell
    except msgspec.DecodeError:
        raise ValueError("not JSON") from None
