"""Qdrant: a local folder, a server's REST API, or an application's client."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import UUID

import msgspec

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import printable, scheme
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.http import HttpError, JsonClient, is_http
from leakline.sources.stores.sqlite import Sqlite
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.observed import Observer, in_memory
from leakline.sources.stores.vector.pickles import decode_point
from leakline.sources.stores.vector.points import (
    PAGE,
    Database,
    FieldPath,
    Point,
    Reader,
    as_fields,
    unconnected,
)


class _Record(msgspec.Struct):
    id: str | int
    payload: object = None
    shard_key: str | int | None = None


class _Page(msgspec.Struct):
    points: list[_Record]
    next_page_offset: str | int | None = None


class Qdrant(VectorEngine):
    name = "qdrant"

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        if is_http(target):
            return _server(target, settings)
        return None if scheme(target) else _folder(target, settings)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "qdrant_client", "QdrantClient", "AsyncQdrantClient")

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        if is_instance(client, "qdrant_client", "AsyncQdrantClient"):
            return None

        def readers() -> dict[str, Reader]:
            names = [each.name for each in client.get_collections().collections]
            return {name: partial(client_points, client, name) for name in names}

        def select(collection: str, path: FieldPath, value: str | int) -> Iterator[Point]:
            from qdrant_client import models

            match = models.FieldCondition(key=".".join(path), match=models.MatchValue(value=value))
            return client_points(client, collection, scroll_filter=models.Filter(must=[match]))

        options = client.init_options
        where = next(filter(None, map(options.get, ("path", "url", "location", "host"))), "qdrant")
        return Database(name=printable(str(where)), connect=unconnected(readers), select=select)

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        collection = itemgetter("collection_name")
        searches = ("query_points", "query_batch_points", "query_points_groups", "search")
        return [
            *(observer.read(path, _found, "query_filter") for path in searches),
            observer.read("scroll", lambda given, reply: _found(given, reply[0]), "scroll_filter"),
            observer.read("retrieve", _found),
            observer.write("upsert", collection, _sent),
            observer.write("upload_points", collection, _sent),
            observer.delete("delete", collection, _selected),
        ]


def client_points(client: Any, collection: str, **options: object) -> Iterator[Point]:
    """Page through a collection on the client's connection: a local Qdrant allows only one."""
    fetch = _within_limit(
        lambda limit, at: client.scroll(
            collection, limit=limit, offset=at, with_vectors=False, **options
        )
    )
    offset = None
    while True:
        page, offset = fetch(offset)
        yield from (_point(collection, record) for record in page)
        if offset is None:
            return


def stored_id(given: object) -> object:
    """An id as Qdrant stores it. It accepts a UUID in any spelling, and adds the hyphens."""
    with suppress(ValueError):
        return str(UUID(given)) if isinstance(given, str) else given
    return given


def _folder(target: str, settings: StoreSettings) -> Database | None:
    folder = Path(target, "collection")
    if not Path(target, "meta.json").is_file() or not folder.is_dir():
        return None

    def points(collection: str) -> Iterator[Point | Gap]:
        database = Sqlite(folder / collection / "storage.sqlite", settings.timeout)
        for row in database.rows("points", ["point"]):
            yield decode_point(row["point"]) or Gap(
                "damaged_row",
                "could not be decoded as Qdrant points",
                "check that qdrant-client can open a copy of the folder",
                unit="row",
                source=target,
                error=True,
            )

    def readers() -> dict[str, Reader]:
        try:
            names = [entry.name for entry in folder.iterdir() if entry.is_dir()]
        except OSError as error:
            raise LeaklineError(f"{folder}: cannot be read: {error.strerror}") from None
        return {name: partial(points, name) for name in names}

    return Database(name=target, connect=unconnected(readers))


def _server(target: str, settings: StoreSettings) -> Database | None:
    headers = {"api-key": settings.api_key} if settings.api_key else {}
    server = JsonClient(target, settings.timeout, headers)
    try:
        greeting = server.get("/")
    except HttpError as error:
        if error.is_outage:
            raise
        return None  # Qdrant greets without a key, so a refusal comes from another engine
    if not isinstance(greeting, dict) or "qdrant" not in str(greeting.get("title")).lower():
        return None

    def readers() -> dict[str, Reader]:
        try:
            names = [entry["name"] for entry in server.get("/collections")["result"]["collections"]]
        except (KeyError, TypeError):
            raise LeaklineError(f"{server.name}: the reply is not a list of collections") from None
        return {name: partial(_scroll, server, name) for name in names}

    return Database(name=server.name, connect=unconnected(readers))


def _scroll(server: JsonClient, collection: str) -> Iterator[Point]:
    path = f"/collections/{quote(collection, safe='')}/points/scroll"
    request = {"with_payload": True, "with_vector": False}
    fetch = _within_limit(
        lambda limit, at: server.post(path, request | {"limit": limit, "offset": at})
    )
    offset = None
    visited: set[str | int | None] = set()
    while offset not in visited:
        visited.add(offset)
        try:
            page = msgspec.convert(fetch(offset)["result"], _Page)
        except (KeyError, TypeError, msgspec.ValidationError):
            raise LeaklineError(f"{server.name}: POST {path} gave no page of points") from None
        yield from (_point(collection, record) for record in page.points)
        if (offset := page.next_page_offset) is None:
            return
    raise LeaklineError(f"{server.name}: POST {path} gave the same page twice")


def _within_limit(scroll: Callable[[int, Any], Any]) -> Callable[[Any], Any]:
    """Wrap `scroll(limit, offset)` as `fetch(offset)`, halving the limit until it is allowed.

    In strict mode Qdrant answers 400 to a limit above the collection's `max_query_limit`.
    """
    limit = PAGE

    def fetch(offset: Any) -> Any:
        nonlocal limit
        while True:
            try:
                return scroll(limit, offset)
            except Exception as error:
                # Ours has `status`, and qdrant-client's has `status_code`.
                status = getattr(error, "status", None) or getattr(error, "status_code", None)
                if status != 400 or limit == 1:
                    raise
                limit //= 2

    return fetch


def _point(collection: str, record: Any) -> Point:
    shard = getattr(record, "shard_key", None)
    place = None if shard is None else f"{collection}/{shard}"
    return Point(record.id, as_fields(record.payload), place)


def _found(arguments: Arguments, reply: Any) -> Iterator[Point]:
    """The records in a reply, however they are batched or grouped."""
    if hasattr(reply, "payload"):
        yield _point(arguments.get("collection_name", ""), reply)
        return
    parts = (getattr(reply, name, None) for name in ("points", "groups", "hits"))
    for each in reply if isinstance(reply, list) else next(filter(None, parts), ()):
        yield from _found(arguments, each)


def _sent(arguments: Arguments, _: object) -> list[Point]:
    points, shard = arguments.get("points"), arguments.get("shard_key_selector")
    place = f"{arguments['collection_name']}/{shard}" if isinstance(shard, str | int) else None
    if points is not None and hasattr(points, "payloads"):  # a Batch
        pairs = zip(points.ids, points.payloads or (), strict=False)
        return [
            Point(stored_id(point_id), as_fields(payload), place) for point_id, payload in pairs
        ]
    records = (each if isinstance(each, dict) else vars(each) for each in in_memory(points))
    return [Point(stored_id(each["id"]), as_fields(each.get("payload")), place) for each in records]


def _selected(arguments: Arguments) -> list[Any]:
    selector = arguments.get("points_selector")
    return [*map(stored_id, in_memory(getattr(selector, "points", selector)))]


ENGINE = Qdrant()
