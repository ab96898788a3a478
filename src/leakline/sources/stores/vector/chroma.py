"""Chroma: its files, a server's REST API, or an application's client or collection.

Files are read with SQLite, because opening Chroma's own client on them changes them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import scheme
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.http import HttpError, JsonClient, is_http
from leakline.sources.stores.sqlite import Sqlite, is_sqlite
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.observed import Observer, one_or_many
from leakline.sources.stores.vector.points import (
    PAGE,
    Database,
    FieldPath,
    Point,
    Reader,
    unconnected,
)

_DEFAULTS = ("default_tenant", "default_database")
_DOCUMENT = "chroma:document"
_INCLUDED = ["metadatas", "documents"]
_TABLES = {"collections", "databases", "segments", "embeddings", "embedding_metadata"}
_LISTS = "embedding_metadata_array"
_COLLECTIONS = """
    SELECT c.id, d.tenant_id, d.name AS database, c.name
    FROM collections c JOIN databases d ON d.id = c.database_id
"""
# One statement reads whole entries, so a concurrent write cannot part a text from its owner.
_BATCH = """
    WITH batch AS (
        SELECT e.id, e.embedding_id FROM embeddings e
        WHERE e.segment_id IN (SELECT id FROM segments WHERE collection = ?1 AND scope = 'METADATA')
          AND e.embedding_id > ?2
        ORDER BY e.embedding_id LIMIT 500
    )
"""
_CELLS = """
    SELECT e.embedding_id, m.key, {listed} AS listed,
           coalesce(m.string_value, m.int_value, m.float_value, m.bool_value) AS value
    FROM batch e {join} {table} m ON m.id = e.id
"""


class Chroma(VectorEngine):
    name = "chroma"

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        if is_http(target):
            return _server(target, settings)
        return None if scheme(target) else _files(target, settings)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "chromadb", "ClientAPI", "Collection", "AsyncCollection")

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        if is_instance(client, "chromadb", "AsyncCollection"):
            return None
        is_collection = is_instance(client, "chromadb", "Collection")

        def collections() -> dict[str, Any]:
            found = [client] if is_collection else client.list_collections()
            return {collection.name: collection for collection in found}

        def readers() -> dict[str, Reader]:
            return {name: partial(client_points, each) for name, each in collections().items()}

        def select(collection: str, path: FieldPath, value: str | int) -> Iterator[Point]:
            found = client if is_collection else client.get_collection(collection)
            return client_points(found, where={path[-1]: value})

        return Database(
            name=_name(client._client if is_collection else client),
            connect=unconnected(readers),
            only=client.name if is_collection else None,
            select=select,
        )

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        def of_collection(collection: Any) -> list[Call]:
            def named(_: Arguments) -> str:
                return str(collection.name)

            return [
                *(observer.read(path, _found, "where") for path in ("query", "get", "peek")),
                observer.read("search", _found),
                *(observer.write(path, named, _sent) for path in ("add", "upsert")),
                observer.delete("delete", named, _deleted),
            ]

        if not is_instance(client, "chromadb", "ClientAPI"):
            return of_collection(client)
        getters = ("get_collection", "create_collection", "get_or_create_collection")
        return [Call(path=path, returns=of_collection) for path in getters]


def client_points(collection: Any, **options: object) -> Iterator[Point]:
    return _paged(partial(collection.get, include=_INCLUDED, **options))


def _name(client: Any) -> str:
    settings = client.get_settings()
    if settings.chroma_server_host:
        return f"chroma:{settings.chroma_server_host}"
    return str(settings.persist_directory) if settings.is_persistent else "chroma"


def _files(target: str, settings: StoreSettings) -> Database | None:
    """Open Chroma's folder or its SQLite file. With `--query`, the file is left to `generic`."""
    is_folder = Path(target).is_dir()
    file = Path(target, "chroma.sqlite3") if is_folder else Path(target)
    if not is_sqlite(file) or (settings.query and not is_folder):
        return None
    database = Sqlite(file, settings.timeout)
    tables = database.tables()
    if not tables.keys() >= _TABLES:
        return None
    query = _BATCH + _CELLS.format(listed=0, join="LEFT JOIN", table="embedding_metadata")
    if _LISTS in tables:
        query += "UNION ALL" + _CELLS.format(listed=1, join="JOIN", table=_LISTS)

    def readers() -> dict[str, Reader]:
        return {
            _path(row["tenant_id"], row["database"], row["name"]): partial(
                _stored, database, query, row["id"]
            )
            for row in database.fetch(_COLLECTIONS)
        }

    return Database(name=target, connect=unconnected(readers))


def _stored(database: Sqlite, query: str, collection_id: str) -> Iterator[Point]:
    last = ""
    while cells := database.fetch(query, [collection_id, last]):
        entries: dict[str, dict[str, Any]] = {}
        for cell in cells:
            metadata = entries.setdefault(cell["embedding_id"], {})
            if cell["listed"]:
                metadata.setdefault(cell["key"], []).append(cell["value"])
            elif cell["key"] is not None:
                metadata[cell["key"]] = cell["value"]
        for entry_id, metadata in entries.items():
            yield _point(entry_id, metadata.pop(_DOCUMENT, None), metadata)
        last = max(entries)


def _server(target: str, settings: StoreSettings) -> Database | None:
    headers = {"x-chroma-token": settings.api_key} if settings.api_key else {}
    server = JsonClient(target, settings.timeout, headers)
    try:
        heartbeat = server.get("/api/v2/heartbeat")
    except HttpError as error:
        if error.is_outage:
            raise
        return None
    if not isinstance(heartbeat, dict) or "nanosecond heartbeat" not in heartbeat:
        return None

    def listed(path: str) -> Iterator[Any]:
        for offset in count(0, PAGE):
            page = server.get(path, {"limit": PAGE, "offset": offset})
            yield from page
            if len(page) < PAGE:
                return

    def points(path: str) -> Iterator[Point]:
        return _paged(lambda **page: server.post(f"{path}/get", {"include": _INCLUDED, **page}))

    def readers() -> dict[str, Reader]:
        tenant = server.get("/api/v2/auth/identity")["tenant"]
        databases = f"/api/v2/tenants/{quote(tenant, safe='')}/databases"
        found: dict[str, Reader] = {}
        for database in listed(databases):
            collections = f"{databases}/{quote(database['name'], safe='')}/collections"
            for collection in listed(collections):
                name = _path(tenant, database["name"], collection["name"])
                found[name] = partial(points, f"{collections}/{quote(collection['id'], safe='')}")
        return found

    return Database(name=server.name, connect=unconnected(readers))


def _path(tenant: str, database: str, collection: str) -> str:
    return collection if (tenant, database) == _DEFAULTS else f"{tenant}/{database}/{collection}"


def _paged(get: Callable[..., Mapping[str, Any]]) -> Iterator[Point]:
    """Page through a collection. A server may cap a page, so only an empty one ends it."""
    offset, previous = 0, None
    while ids := (page := get(limit=PAGE, offset=offset))["ids"]:
        if ids == previous:
            raise LeaklineError("Chroma gave the same page twice")
        yield from _found({}, page)
        offset, previous = offset + len(ids), ids


def _found(_: Arguments, reply: Mapping[str, Any]) -> list[Point]:
    """The points in a reply. `get` gives a list for each field, and `query` a list of lists."""
    columns = (_flat(reply.get(name)) for name in ("ids", "documents", "metadatas"))
    return [_point(*entry) for entry in zip_longest(*columns)]


def _sent(arguments: Arguments, _: object) -> list[Point]:
    given = (one_or_many(arguments.get(name)) for name in ("ids", "documents", "metadatas"))
    return [_point(*entry) for entry in zip_longest(*given)]


def _deleted(arguments: Arguments) -> list[Any]:
    """The ids that a call deletes. None is certain if it also has a filter."""
    is_filtered = arguments.get("where") or arguments.get("where_document")
    return [] if is_filtered else one_or_many(arguments.get("ids"))


def _flat(column: Any) -> list[Any]:
    entries = column or []
    return [each for entry in entries for each in (entry if isinstance(entry, list) else [entry])]


def _point(entry_id: object, document: str | None, metadata: Mapping[str, Any] | None) -> Point:
    fields: dict[str, Any] = {"metadata": dict(metadata or {})}
    return Point(entry_id, fields | {"content": document} if document else fields)


ENGINE = Chroma()
