"""MongoDB and Atlas: a server's URL, or an application's client, database or collection."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from msgspec import structs

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import CANNOT_CONNECT, printable, scheme
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.observed import Observer, in_memory
from leakline.sources.stores.vector.points import (
    PAGE,
    Database,
    FieldPath,
    Point,
    Reader,
    unconnected,
)
from leakline.sources.stores.vector.store import wanted_fields

_CLIENTS = ("MongoClient", "Database", "Collection")
_SYSTEM_DATABASES = ("admin", "config", "local")
_FIELD_NAMES = {
    "$project": {"names": {"$map": {"input": {"$objectToArray": "$$ROOT"}, "in": "$$this.k"}}}
}
_UNAUTHORIZED, _BAD_PASSWORD = 13, 18


class MongoDB(VectorEngine):
    name = "mongodb"

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        if scheme(target) != "mongodb":
            return None

        @contextmanager
        def connect() -> Iterator[Mapping[str, Reader]]:
            try:
                from pymongo import MongoClient
                from pymongo.errors import ConfigurationError
            except ImportError:
                raise LeaklineError.missing_extra("mongodb", "Reading MongoDB") from None
            limit = round(settings.timeout * 1000)
            limits: Any = {"serverSelectionTimeoutMS": limit, "socketTimeoutMS": limit}
            with MongoClient[Any](target, appname="leakline", **limits) as client:
                try:
                    holder: Any = client.get_default_database()
                except ConfigurationError:  # the URL names none
                    holder = client
                yield _readers(holder, settings)

        return Database(name=printable(target), connect=connect, explain=_explain)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "pymongo", *_CLIENTS, *(f"Async{kind}" for kind in _CLIENTS))

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        if not is_instance(client, "pymongo", *_CLIENTS):
            return None

        def select(collection: str, path: FieldPath, value: str | int) -> Iterator[Point]:
            from bson import ObjectId

            spellings = [value, ObjectId(str(value))] if ObjectId.is_valid(value) else [value]
            where = {".".join(path): {"$in": spellings}}
            return _points(_collections(client)[collection], wanted_fields(settings), where)

        return Database(
            name=_name(client),
            connect=unconnected(partial(_readers, client, settings)),
            explain=_explain,
            only=client.name if is_instance(client, "pymongo", "Collection") else None,
            select=select,
        )

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        if not is_instance(client, "pymongo", "Collection", "AsyncCollection"):
            raise LeaklineError("watch each of its collections")

        def named(_: Arguments) -> str:
            return str(client.name)

        def of_cursor(_: Any) -> list[Call]:
            return on_cursor

        on_cursor = [observer.read(path, _found) for path in ("next", "try_next", "to_list")]
        inserts = ("insert_one", "insert_many")
        return [
            observer.read("find_one", _found, "filter"),
            *(Call(path=path, returns=of_cursor) for path in ("find", "aggregate")),
            *(observer.write(path, named, _sent) for path in inserts),
            observer.delete("delete_one", named, _deleted),
            observer.delete("delete_many", named, _deleted),
        ]


def _name(client: Any) -> str:
    is_server = is_instance(client, "pymongo", "MongoClient")
    database = client.database if is_instance(client, "pymongo", "Collection") else client
    servers = (client if is_server else database.client).topology_description.server_descriptions()
    host, port = min(servers, default=("", ""))
    return f"mongodb://{host}:{port}" + ("" if is_server else f"/{database.name}")


def _explain(error: Exception) -> str:
    from pymongo import errors

    code = getattr(error, "code", None)
    if code == _BAD_PASSWORD:
        return "the user or password was refused"
    if code == _UNAUTHORIZED:
        return "the user needs the role read; name the user, and a database, in the URL"
    if isinstance(error, errors.NetworkTimeout | errors.ExecutionTimeout):
        return "no answer in time; raise store.timeout"
    if isinstance(error, errors.ConnectionFailure | errors.ConfigurationError | ValueError):
        return CANNOT_CONNECT
    return f"could not be read ({type(error).__name__})"


def _readers(holder: Any, settings: StoreSettings) -> dict[str, Reader]:
    is_wanted = wanted_fields(settings)
    return {
        name: partial(_points, each, is_wanted)
        for name, each in _collections(holder, settings.table).items()
    }


def _collections(holder: Any, view: str | None = None) -> dict[str, Any]:
    """The collections of a server, database or collection, by name.

    A server's are named "database/collection". Views are left out, except `view`.
    """
    if is_instance(holder, "pymongo", "Collection"):
        return {holder.name: holder}
    if is_instance(holder, "pymongo", "Database"):
        names = holder.list_collection_names(
            filter={"$or": [{"type": {"$ne": "view"}}, {"name": view}]}
        )
        return {name: holder[name] for name in names if not name.startswith("system.")}
    return {
        f"{database}/{name}": collection
        for database in holder.list_database_names()
        if database not in _SYSTEM_DATABASES
        for name, collection in _collections(holder[database], view).items()
    }


def _points(
    collection: Any, is_wanted: Callable[[str], bool], where: Mapping[str, Any] | None = None
) -> Iterator[Point]:
    """Read a collection in batches. Field names are fetched first, so as to leave out vectors."""
    place = f"{collection.database.name}/{collection.name}"
    with collection.aggregate([{"$match": where or {}}, _FIELD_NAMES], batchSize=PAGE) as cursor:
        while batch := list(islice(cursor, PAGE)):
            names = dict.fromkeys(name for document in batch for name in document["names"])
            # A dot or a leading $ in a projection means something else than a name.
            wanted = [name for name in names if is_wanted(name) and not {".", "$"} & set(name)]
            ids = {"_id": {"$in": [document["_id"] for document in batch]}}
            for document in collection.find(ids, ["_id", *wanted]):
                yield structs.replace(_point(names | document), place=place)


def _point(document: Mapping[str, Any]) -> Point:
    """Convert a document. Its `id` field is preferred to an `_id` that MongoDB generated."""
    fields = {name: _plain(value) for name, value in document.items()}
    generated = is_instance(document.get("_id"), "bson", "ObjectId")
    key = fields.pop("_id", None)
    return Point(fields["id"] if generated and fields.get("id") is not None else key, fields)


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return value if value and isinstance(value[0], float) else [*map(_plain, value)]
    if isinstance(value, bytes):
        return bytes(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return int(value)
    return str(value) if is_instance(value, "bson", "ObjectId") else value


def _found(_: Arguments, reply: Any) -> list[Point]:
    documents = reply if isinstance(reply, list) else [reply]
    return [_point(document) for document in documents if isinstance(document, Mapping)]


def _sent(arguments: Arguments, _: object) -> list[Point]:
    """The documents that an insert wrote. The driver has by now given each an `_id`."""
    return _found(arguments, arguments.get("document") or in_memory(arguments.get("documents")))


def _deleted(arguments: Arguments) -> list[Any]:
    match arguments.get("filter"):
        case {"_id": {"$in": [*ids]}, **others} if not others:
            return ids
        case {"_id": only, **others} if not others and not isinstance(only, Mapping):
            return [only]
    return []


ENGINE = MongoDB()
