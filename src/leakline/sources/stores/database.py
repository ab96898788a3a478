"""What SQLite and PostgreSQL have in common, so that an engine can be written once for both."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from leakline.config.settings import StoreSettings
from leakline.sources.stores.address import scheme
from leakline.sources.stores.postgres import Postgres, is_postgres
from leakline.sources.stores.sqlite import Sqlite, is_sqlite


class Database(Protocol):
    """Read-only access that holds no connection between calls. Failures are `LeaklineError`s."""

    @property
    def name(self) -> str:
        """Safe to print."""

    def tables(self) -> dict[str, tuple[str, ...]]:
        """The columns of each table and view."""

    def rows(self, table: str, columns: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Every row of one of `tables()`, with the given columns or else all of them."""

    def fetch(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        """The whole result of one query."""


def open_database(target: str, settings: StoreSettings) -> Database | None:
    """The SQLite file or PostgreSQL URL that `target` names, or None if it is neither."""
    if is_postgres(target):
        return Postgres(target, settings.timeout)
    if not scheme(target) and is_sqlite(target):
        return Sqlite(target, settings.timeout)
    return None
