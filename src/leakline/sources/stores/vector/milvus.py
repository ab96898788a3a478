"""Milvus: a server, the folder of Milvus Lite, or an application's client."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from operator import itemgetter
from typing import Any
from urllib.parse import unquote

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import CANNOT_CONNECT, printable, scheme, server_url
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.vector import milvus_lite
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.milvus_lite import DYNAMIC, place_of
from leakline.sources.stores.vector.observed import Observer, one_or_many
from leakline.sources.stores.vector.points import (
    PAGE,
    Database,
    FieldPath,
    Point,
    Reader,
    unconnected,
)
from leakline.sources.stores.vector.store import wanted_fields


class Milvus(VectorEngine):
    name = "milvus"

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        if scheme(target) == "milvus":
            return _server(target, settings)
        return None if scheme(target) else milvus_lite.at(target, settings)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "pymilvus", "MilvusClient", "AsyncMilvusClient")

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        if is_instance(client, "pymilvus", "AsyncMilvusClient"):
            return None

        def select(collection: str, path: FieldPath, value: str | int) -> Iterator[Point]:
            field = path[0] + "".join(f"[{json.dumps(key)}]" for key in path[1:])
            where = f"{field} == {json.dumps(value, ensure_ascii=False)}"
            return _points(client, collection, settings, where)

        uri = getattr(getattr(client, "_config", None), "uri", None)
        return Database(
            name=printable(uri) if isinstance(uri, str) else self.name,
            connect=unconnected(partial(_readers, client, settings)),
            explain=_explain,
            select=select,
        )

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        collection = itemgetter("collection_name")
        reads = ("search", "hybrid_search", "query", "get")
        return [
            *(observer.read(path, _found, "filter") for path in reads),
            *(observer.write(path, collection, _sent) for path in ("insert", "upsert")),
            observer.delete("delete", collection, lambda given: one_or_many(given.get("ids"))),
        ]


def _server(target: str, settings: StoreSettings) -> Database:
    """Connect to a URL such as milvus+http://host:19530/database."""
    url = server_url(target)
    uri = f"{url.scheme.partition('+')[2] or 'http'}://{url.netloc.rpartition('@')[2]}"
    login = url.username and f"{unquote(url.username)}:{unquote(url.password or '')}"

    @contextmanager
    def connect() -> Iterator[Mapping[str, Reader]]:
        try:
            from pymilvus import MilvusClient
        except ImportError:
            raise LeaklineError.missing_extra("milvus", "Reading a Milvus server") from None
        token, database = login or settings.api_key or "", unquote(url.path.strip("/"))
        with closing(
            MilvusClient(uri, token=token, db_name=database, timeout=settings.timeout)
        ) as client:
            yield _readers(client, settings)

    return Database(name=printable(target), connect=connect, explain=_explain)


def _explain(error: Exception) -> str:
    text = str(error).casefold()
    if any(word in text for word in ("unauthenticated", "permission", "auth check")):
        return "the server refused; check store.api_key, or the user and password"
    if "connecting to server" in text or "unavailable" in text:
        return f"{CANNOT_CONNECT}, or check store.api_key"
    return f"could not be read ({type(error).__name__})"


def _readers(client: Any, settings: StoreSettings) -> dict[str, Reader]:
    names = client.list_collections(timeout=settings.timeout)
    return {name: partial(_points, client, name, settings) for name in names}


def _points(
    client: Any, collection: str, settings: StoreSettings, where: str = ""
) -> Iterator[Point]:
    limits = {"timeout": settings.timeout}
    if client.get_load_state(collection, **limits)["state"].name != "Loaded":
        raise LeaklineError(
            f"Milvus has not loaded the collection {collection}, and loading it would change the"
            " server; load it and run again"
        )
    described = client.describe_collection(collection, **limits)
    fields = [field for field in described["fields"] if "VECTOR" not in field["type"].name]
    key = next(field["name"] for field in fields if field.get("is_primary"))
    unfetched = dict.fromkeys(field["name"] for field in fields)
    is_wanted = wanted_fields(settings)
    wanted = [name for name in unfetched if name == key or is_wanted(name)]
    wanted += [DYNAMIC] * described["enable_dynamic_field"]
    # Where a key field chooses the partition, partitions cannot be named and mean nothing.
    is_keyed = any(field.get("is_partition_key") for field in fields)
    for partition in [None] if is_keyed else client.list_partitions(collection, **limits):
        options = {"partition_names": partition and [partition], "consistency_level": "Strong"}
        pages = client.query_iterator(
            collection, PAGE, filter=where, output_fields=wanted, **options, **limits
        )
        with closing(pages):
            while page := pages.next():
                place = place_of(collection, partition)
                yield from (Point(each[key], unfetched | dict(each), place) for each in page)


def _found(arguments: Arguments, reply: Any) -> Iterator[Point]:
    """The points in a reply. A search gives a list for each vector, and a query one list."""
    for each in reply:
        if isinstance(each, list):
            yield from _found(arguments, each)
        elif "distance" in each and "entity" in each:
            yield Point(getattr(each, "id", None) or _key(each), each["entity"])
        else:
            yield Point(_key(each), each)


def _sent(arguments: Arguments, reply: Mapping[str, Any]) -> list[Point]:
    """The points that an insert wrote, under the keys that the server's reply gives them."""
    entities = one_or_many(arguments.get("data"))
    keys = [*(reply.get("ids") or ())] or [*map(_key, entities)]
    place = place_of(arguments["collection_name"], arguments.get("partition_name"))
    return [Point(key, entity, place) for key, entity in zip(keys, entities, strict=False)]


def _key(entity: Mapping[str, Any]) -> object:
    return entity.get("pk", entity.get("id"))


ENGINE = Milvus()
