"""mem0 on pgvector, where each collection is a table."""

from collections.abc import Iterator

from leakline.config.settings import StoreSettings
from leakline.sources.stores import langgraph
from leakline.sources.stores.engine import Store
from leakline.sources.stores.mem0.payloads import Collections, Point
from leakline.sources.stores.postgres import Postgres, is_postgres

_COLUMNS = {"id", "vector", "payload"}


def open_url(target: str, settings: StoreSettings) -> Store | None:
    if not is_postgres(target):
        return None
    database = Postgres(target, settings.timeout)
    names = [name for name, columns in database.tables().items() if set(columns) >= _COLUMNS]
    if not names or (settings.table and settings.table not in names):
        return None

    def points(table: str) -> Iterator[Point]:
        return ((row["id"], row["payload"]) for row in database.rows(table, ["id", "payload"]))

    # A LangGraph agent that remembers with mem0 tends to keep its checkpoints in the same database.
    beside = langgraph.ENGINE.open(target, settings)
    return Collections(database.name, names, points, settings, beside)
