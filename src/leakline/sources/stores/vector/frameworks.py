"""What LangChain's and LlamaIndex's wrappers of a vector database have in common."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import Any

from msgspec import structs

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.postgres import Postgres, is_postgres
from leakline.sources.stores.vector import chroma, lancedb, milvus, mongodb, pgvector, qdrant, redis
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.filters import Filters, is_transparent
from leakline.sources.stores.vector.points import Database, Point, unconnected

_ENGINES: list[VectorEngine] = [
    module.ENGINE for module in (qdrant, chroma, milvus, lancedb, mongodb, redis)
]
_CLIENTS = ("_collection", "_table", "client", "_client", "config.redis_client")
"""Where the wrappers keep a client, the narrowest first."""
_POSTGRES_URLS = ("_engine.url", "_async_engine.url", "connection_string")


def database_behind(wrapper: object, settings: StoreSettings) -> Database | None:
    """The collection that a framework's vector store is bound to, if it can be reached."""
    collection = attribute(wrapper, "collection_name")
    for path in _CLIENTS:
        client = attribute(wrapper, path)
        engine = next((engine for engine in _ENGINES if engine.recognises(client)), None)
        if engine and (database := engine.behind(client, settings)):
            return structs.replace(database, only=database.only or collection)
    if (url := attribute(wrapper, *_POSTGRES_URLS)) is None:
        return None
    url = url if isinstance(url, str) else url.render_as_string(hide_password=False)
    if not is_postgres(url):
        return None
    if not collection and (table := attribute(wrapper, "table_name")):  # LlamaIndex
        schema = attribute(wrapper, "schema_name")
        collection = f"data_{table}" if schema in (None, "public") else f"{schema}.data_{table}"
    database = pgvector.database_of(Postgres(url, settings.timeout), settings)
    return structs.replace(database, only=collection)


def in_process(name: str, holder: object, points: Callable[[], Iterable[Point]]) -> Database:
    """A store that lives in the application's memory, of which there may be several."""
    collection = f"{id(holder):x}"
    return Database(name=name, connect=unconnected(lambda: {collection: points}), only=collection)


def attribute(holder: object, *paths: str) -> Any:
    """The first of these dotted attributes that is set. One that raises counts as unset."""
    for path in paths:
        with suppress(Exception):
            if (value := attrgetter(path)(holder)) is not None:
                return value
    return None


def require_probeable(retriever: object, filter: object, settings: StoreSettings) -> None:
    """Refuse a retriever that is tied to one user in a way that a probe cannot replace.

    Asking it as someone else would report a leak that the application does not have.
    """
    named = Filters(settings).named(filter)
    if len(named) == 1:
        return
    if named:
        reason = "its filter names several users"
    elif settings.namespace or Filters(settings, "tenant_id").named(filter):
        reason = "it is bound to one collection or tenant"
    elif not is_transparent(filter):
        reason = "its filter cannot be read"
    else:
        return
    raise cannot_probe(retriever, reason)


def cannot_probe(retriever: object, reason: str) -> LeaklineError:
    return LeaklineError(
        f"this {type(retriever).__name__} cannot be asked as another user, because {reason};"
        " probe a function of a principal and a query that builds it and asks it"
    )
