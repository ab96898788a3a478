"""A store in any table, view or query of SQLite or PostgreSQL."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.sources.files.records import Record
from leakline.sources.stores.database import Database, open_database
from leakline.sources.stores.engine import Engine, Store
from leakline.sources.stores.generic.columns import Columns, listed
from leakline.sources.stores.generic.fields import row_fields
from leakline.sources.stores.generic.rows import rows_of


class TableStore(Struct, frozen=True):
    database: Database
    settings: StoreSettings

    @property
    def name(self) -> str:
        return self.database.name

    def read(self) -> Iterator[Observation]:
        columns = Columns(self.name, row_fields(self.settings.columns))
        records = (Record(0, values) for values in self._fetch(columns))
        return rows_of(records, self.name, columns)

    def _fetch(self, columns: Columns) -> Iterable[dict[str, Any]]:
        if self.settings.query:
            return self.database.fetch(self.settings.query)
        tables = self.database.tables()
        table = self._named(tables) if self.settings.table else self._guessed(tables)
        # Embeddings can be most of a table, so only the wanted columns are fetched; the others
        # are shown to `columns` so that it can list them.
        columns.pick(dict.fromkeys(tables[table]))
        return self.database.rows(table, [*filter(columns.is_wanted, tables[table])])

    def _named(self, tables: Mapping[str, Sequence[str]]) -> str:
        asked = self.settings.table or ""
        for name in (asked, asked.removeprefix("public.")):
            matches = [table for table in tables if table.casefold() == name.casefold()]
            if name in matches or len(matches) == 1:
                return name if name in matches else matches[0]
        raise LeaklineError(
            f"{self.name}: there is no table {asked!r}. The tables are: {listed(tables)}"
        )

    def _guessed(self, tables: Mapping[str, Sequence[str]]) -> str:
        likely = likely_tables(tables, self.settings)
        if len(choices := likely or list(tables)) == 1:
            return choices[0]
        problem = "several tables have" if likely else "no table has"
        described = "; ".join(f"{table} ({listed(tables[table])})" for table in choices)
        raise LeaklineError(
            f"{self.name}: {problem} both an owner and a content column; set store.table or"
            f" store.query. The tables are: {described or 'none'}"
        )


def likely_tables(tables: Mapping[str, Sequence[str]], settings: StoreSettings) -> list[str]:
    """The tables that could have both a text and an owner."""
    columns = Columns("", row_fields(settings.columns))
    return [
        table
        for table, names in tables.items()
        if columns.holds("content", names)
        and any(columns.holds(field, names) for field in ("principal_id", "tenant_id", "readers"))
    ]


class Tables(Engine):
    name = "table"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        database = open_database(target, settings)
        return TableStore(database, settings) if database else None


ENGINE = Tables()
