"""Redis: hashes, JSON documents and vector sets, read by key so that no index can hide one.

A collection is a vector set, or the keys that begin with the same prefix.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeAlias

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.stores.address import CANNOT_CONNECT, printable, scheme, server_url
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call
from leakline.sources.stores.generic.cells import as_object
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.observed import Observer
from leakline.sources.stores.vector.points import PAGE, Database, Point, Reader, unconnected
from leakline.sources.stores.vector.store import wanted_fields

Key: TypeAlias = bytes | str
Wanted: TypeAlias = Callable[[str], bool]

_PREFIX = re.compile(r"mem0:[^:]+(?=:)|[^:/]+(?=[:/])")
_NO_PREFIX = "*"
_NO_FIELD = "leakline_none"
"""Asked for where a command needs one more field than is wanted."""
_HASH, _JSON, _VECTOR_SET = "hash", "ReJSON-RL", "vectorset"


class Redis(VectorEngine):
    name = "redis"

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        if scheme(target) not in ("redis", "rediss"):
            return None
        name, url = printable(target), server_url(target).geturl()

        @contextmanager
        def connected() -> Iterator[Any]:
            try:
                import redis
            except ImportError:
                raise LeaklineError.missing_extra("redis", "Reading Redis") from None
            limits = {
                "socket_timeout": settings.timeout,
                "socket_connect_timeout": settings.timeout,
            }
            with closing(redis.Redis.from_url(url, **limits)) as client:
                with suppress(redis.ResponseError):  # from Redis 7.2 on
                    client.client_no_touch("ON")  # or reading would change what is evicted first
                yield client

        @contextmanager
        def connect() -> Iterator[Mapping[str, Reader]]:
            with connected() as client:
                yield _readers(client, name, wanted_fields(settings))

        try:
            with connected() as client:
                if _is_falkordb(client):
                    return None
        except LeaklineError:
            raise
        except Exception as error:
            raise LeaklineError(f"{name}: {_explain(error)}") from None
        return Database(name=name, connect=connect, explain=_explain)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "redis", "Redis")

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        if any(kind.__module__.startswith("redis.asyncio") for kind in client.__class__.__mro__):
            return None
        given = client.connection_pool.connection_kwargs
        name = given.get("path") or f"redis://{given.get('host')}:{given.get('port')}"
        name += f"/{given['db']}" if given.get("db") else ""
        readers = partial(_readers, client, name, wanted_fields(settings))
        return Database(name=name, connect=unconnected(readers), explain=_explain)

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        def prefix(arguments: Arguments) -> str:
            return _prefix(_text(arguments["name"]))

        search, similar = [observer.read("search", _found)], [observer.read("vsim", _similar)]
        return [
            observer.read("hgetall", lambda given, reply: _hash(given["name"], reply)),
            Call(path="vset", returns=lambda _: similar),
            Call(path="ft", returns=lambda _: search),
            observer.write(
                "hset", prefix, lambda given, _: _hash(given["name"], given.get("mapping"))
            ),
        ]


def _is_falkordb(client: Any) -> bool:
    """Whether the server knows GRAPH.LIST, even if this user may not run it."""
    from redis import ResponseError

    try:
        client.execute_command("GRAPH.LIST")
    except ResponseError as error:
        return not str(error).lower().startswith("unknown command")
    return True


def _explain(error: Exception) -> str:
    from redis import exceptions

    if isinstance(error, exceptions.AuthenticationError):
        return "the user or password was refused"
    if isinstance(error, exceptions.NoPermissionError):
        return "the user needs the ACL ~* +@read +@connection"
    if isinstance(error, exceptions.TimeoutError):
        return "no answer in time; raise store.timeout"
    if isinstance(error, exceptions.ConnectionError | ValueError):
        return CANNOT_CONNECT
    return f"could not be read ({type(error).__name__})"


def _readers(client: Any, name: str, is_wanted: Wanted) -> dict[str, Reader]:
    if _is_cluster(client):
        raise LeaklineError(f"{name}: this is one node of a Redis Cluster, which cannot be read")
    readers: dict[str, Reader] = {}
    groups: dict[str, dict[str, list[Key]]] = {}
    for keys in _batches(sorted(set(client.scan_iter(count=1000)))):
        for key, reply in zip(keys, _ask(client, [("TYPE", key) for key in keys]), strict=True):
            if (kind := _text(reply)) == _VECTOR_SET:
                readers[_text(key)] = partial(_elements, client, key)
            elif kind != "none":  # it has expired since
                groups.setdefault(_prefix(_text(key)), {}).setdefault(kind, []).append(key)
    for prefix, keys_by_kind in groups.items():
        # A vector set may be named like the prefix of other keys.
        collection = f"{prefix}:*" if prefix in readers else prefix
        readers[collection] = partial(_documents, client, name, keys_by_kind, is_wanted)
    return readers


def _is_cluster(client: Any) -> bool:
    from redis import ResponseError

    with suppress(ResponseError):
        return bool(client.info("cluster").get("cluster_enabled"))
    return False


def _documents(
    client: Any, name: str, keys_by_kind: Mapping[str, list[Key]], is_wanted: Wanted
) -> Iterator[Point | Gap]:
    for kind, keys in keys_by_kind.items():
        if kind in (_HASH, _JSON):
            for batch in _batches(keys):
                yield from (_hashes if kind == _HASH else _json_objects)(client, batch, is_wanted)
        else:
            message = "are not hashes, JSON documents or vector sets, and were not read"
            remedy = "choose a prefix with store.table, or export users' text as JSON lines"
            yield Gap("foreign_keys", message, remedy, len(keys), "key", name, incomplete=True)


def _hashes(client: Any, keys: Sequence[Key], is_wanted: Wanted) -> Iterator[Point]:
    """Asks for the names of each key's fields, and then for the values of those that are wanted."""
    names = _names(keys, _ask(client, [("HKEYS", key) for key in keys]))
    wanted = {key: [*filter(is_wanted, fields)] or [_NO_FIELD] for key, fields in names.items()}
    replies = _ask(client, [("HMGET", key, *fields) for key, fields in wanted.items()])
    for (key, fields), values in zip(wanted.items(), replies, strict=True):
        fetched = {name: v for name, v in zip(fields, values, strict=True) if v is not None}
        yield from _hash(key, dict.fromkeys(names[key]) | fetched)


def _json_objects(client: Any, keys: Sequence[Key], is_wanted: Wanted) -> Iterator[Point]:
    """Like `_hashes`, for JSON documents.

    `_NO_FIELD` is added because Redis keys its reply by path only if there are two paths or more.
    """
    listed = _ask(client, [("JSON.OBJKEYS", key, "$") for key in keys])
    names = _names(keys, [matches[0] if matches else None for matches in listed])
    paths = {
        key: {f"$[{json.dumps(name)}]": name for name in (*filter(is_wanted, fields), _NO_FIELD)}
        for key, fields in names.items()
    }
    replies = _ask(client, [("JSON.GET", key, *asked) for key, asked in paths.items()])
    for (key, asked), reply in zip(paths.items(), map(as_object, replies), strict=True):
        fetched = {name: reply[path][0] for path, name in asked.items() if reply.get(path)}
        yield from _hash(key, dict.fromkeys(names[key]) | fetched)


def _names(keys: Sequence[Key], listed: Sequence[Any]) -> dict[Key, list[str]]:
    """Each key's field names. Keys that were deleted meanwhile, or hold no object, are left out."""
    return {key: [*map(_text, fields)] for key, fields in zip(keys, listed, strict=True) if fields}


def _elements(client: Any, key: Key) -> Iterator[Point]:
    """Read a vector set. VRANDMEMBER gives each element once when asked for all of them."""
    elements = client.execute_command("VRANDMEMBER", key, client.execute_command("VCARD", key) or 1)
    for batch in _batches(sorted(elements or ())):
        attributes = _ask(client, [("VGETATTR", key, element) for element in batch])
        for element, fields in zip(batch, attributes, strict=True):
            yield Point(_text(element), as_object(fields))


def _ask(client: Any, commands: Sequence[tuple[Key, ...]]) -> list[Any]:
    with client.pipeline(transaction=False) as pipeline:
        for command in commands:
            pipeline.execute_command(*command)
        return list(pipeline.execute())


def _batches(keys: Sequence[Key]) -> Iterator[Sequence[Key]]:
    return (keys[start : start + PAGE] for start in range(0, len(keys), PAGE))


def _hash(key: Key, stored: Mapping[Any, Any] | None) -> list[Point]:
    """The point at a key, if it has fields. Its id is the key, unless it is a memory of mem0's."""
    fields = {_text(name): _value(value) for name, value in (stored or {}).items()}
    return [Point(fields.get("memory_id") or _text(key), fields, _text(key))] if fields else []


def _found(_: Arguments, reply: Any) -> Iterator[Point]:
    """The points in a reply of FT.SEARCH, which under RESP3 is a plain mapping."""
    if isinstance(reply, Mapping):
        results = next(value for key, value in reply.items() if _text(key) == "results")
        for result in ({_text(key): value for key, value in each.items()} for each in results):
            yield from _hash(result["id"], {"id": None, **result.get("extra_attributes", {})})
        return
    for document in reply.docs:
        fields = vars(document)
        yield from _hash(document.id, as_object(fields.get("json")) or fields)


def _similar(_: Arguments, reply: Any) -> list[Point]:
    """The points in a reply of VSIM, which is a list of elements or a mapping by element."""
    return [Point(_text(element), {}) for element in reply or ()]


def _prefix(key: str) -> str:
    found = _PREFIX.match(key)
    return found[0] if found else _NO_PREFIX


def _text(value: Key) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _value(value: object) -> object:
    with suppress(UnicodeDecodeError):
        return value.decode() if isinstance(value, bytes) else value
    return value


ENGINE = Redis()
