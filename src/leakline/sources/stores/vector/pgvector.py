"""pgvector: the tables of mem0, LangChain and LlamaIndex, and any other with a vector column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores import langgraph
from leakline.sources.stores.engine import Engine, Store
from leakline.sources.stores.generic.tables import likely_tables
from leakline.sources.stores.postgres import Postgres, is_postgres
from leakline.sources.stores.vector.points import Database, Point, Reader, unconnected
from leakline.sources.stores.vector.store import VectorStore, wanted_fields

_VECTOR_COLUMNS = """
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text
                ELSE n.nspname || '.' || c.relname END AS name,
           array_agg(a.attname::text) AS columns
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
      AND t.typname IN ('vector', 'halfvec', 'sparsevec')
    GROUP BY c.oid, c.relname, n.nspname
"""
_LANGCHAIN = "langchain_pg_embedding"
_FRAMEWORK_COLUMNS = (
    {"id", "vector", "payload"},  # mem0
    {"langchain_id"},  # LangChain's PGVectorStore
    {"node_id", "metadata_"},  # LlamaIndex
)
_LANGGRAPH_COLUMNS = {"prefix", "key", "field_name"}
_IDS = ("langchain_id", "node_id", "custom_id", "id", "uuid")


class FrameworkTables(Engine):
    """Opens a database that mem0, LangChain or LlamaIndex wrote, with all its vector tables."""

    name = "pgvector"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if not is_postgres(target) or settings.query:
            return None
        postgres = Postgres(target, settings.timeout)
        known = [name for name, columns in postgres.tables().items() if _is_known(name, columns)]
        if not known:
            return None
        # Any other table that is named is read as tables are, by `generic`.
        if settings.table and settings.table not in _framework_collections(postgres, known):
            return None
        # An agent on LangGraph tends to keep its checkpoints in the same database.
        beside = None if settings.table else langgraph.ENGINE.open(target, settings)
        return VectorStore(database_of(postgres, settings), settings, beside=beside)


class OwnTables(Engine):
    """Opens an application's own vector tables, if they are several or named after owners."""

    name = "pgvector"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if not is_postgres(target) or settings.query:
            return None
        postgres = Postgres(target, settings.timeout)
        vectors = _vector_columns(postgres).keys()
        likely = likely_tables(postgres.tables(), settings)
        if settings.table:
            is_ours = bool(settings.namespace) and settings.table in vectors
        else:
            is_ours = bool(settings.namespace and vectors) or (
                len(likely) > 1 and vectors >= {*likely}
            )
        return VectorStore(database_of(postgres, settings), settings) if is_ours else None


def database_of(postgres: Postgres, settings: StoreSettings) -> Database:
    is_wanted = wanted_fields(settings)

    def readers() -> dict[str, Reader]:
        vectors, found = _vector_columns(postgres), dict[str, Reader]()
        for table, columns in postgres.tables().items():
            if set(columns) >= _LANGGRAPH_COLUMNS or not (
                table in vectors or _is_known(table, columns)
            ):
                continue
            others = [column for column in columns if column not in vectors.get(table, ())]
            wanted = [c for c in others if c in (*_IDS, "collection_id") or is_wanted(c)]
            records = partial(_records, postgres, table, others, wanted)
            if _is_langchains(table):
                found |= _langchain_readers(postgres, table, records)
            else:
                found[table] = partial(_points, records)
        return found

    return Database(name=postgres.name, connect=unconnected(readers))


def _is_langchains(table: str) -> bool:
    return table.rpartition(".")[2] == _LANGCHAIN


def _is_known(table: str, columns: Sequence[str]) -> bool:
    return _is_langchains(table) or any(set(columns) >= known for known in _FRAMEWORK_COLUMNS)


def _vector_columns(postgres: Postgres) -> dict[str, list[str]]:
    return {table["name"]: table["columns"] for table in postgres.fetch(_VECTOR_COLUMNS)}


def _framework_collections(postgres: Postgres, tables: Sequence[str]) -> set[str]:
    names = {table for table in tables if not _is_langchains(table)}
    for table in filter(_is_langchains, tables):
        names.update(_langchain_names(postgres, table).values())
    return names


def _records(
    postgres: Postgres, table: str, columns: Sequence[str], wanted: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Fetch the `wanted` columns. The others are None, so that an error can list them."""
    unfetched = dict.fromkeys(columns)
    return (unfetched | record for record in postgres.rows(table, wanted or columns[:1]))


def _points(records: Callable[[], Iterator[dict[str, Any]]]) -> Iterator[Point]:
    return map(_point, records())


def _point(record: Mapping[str, Any]) -> Point:
    return Point(next((record[key] for key in _IDS if record.get(key) is not None), None), record)


def _langchain_names(postgres: Postgres, table: str) -> dict[object, str]:
    """The names of LangChain's collections by id, which it keeps in a second table."""
    schema = table.removesuffix(_LANGCHAIN)
    rows = postgres.rows(f"{schema}langchain_pg_collection", ["uuid", "name"])
    return {row["uuid"]: schema + row["name"] for row in rows}


def _langchain_readers(
    postgres: Postgres, table: str, records: Callable[[], Iterator[dict[str, Any]]]
) -> dict[str, Reader]:
    @cache
    def by_collection() -> dict[object, list[Point]]:
        """Read the table once for all collections, since it has no index on them."""
        grouped: dict[object, list[Point]] = {}
        for record in records():
            record["content"] = record.pop("document")
            grouped.setdefault(record.pop("collection_id"), []).append(_point(record))
        return grouped

    def points(collection_id: object) -> list[Point]:
        return by_collection().get(collection_id, [])

    names = {None: table} | _langchain_names(postgres, table)
    return {name: partial(points, collection_id) for collection_id, name in names.items()}


ENGINE = FrameworkTables()
OWN_TABLES = OwnTables()
