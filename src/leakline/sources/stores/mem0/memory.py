"""The schema layer and the retrieval path behind an application's own `Memory` object."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from types import MethodType, SimpleNamespace
from typing import Any, TypeVar

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.stores.clients import run_coroutine
from leakline.sources.stores.engine import Result, Retrieval, Store
from leakline.sources.stores.mem0.replies import from_reply
from leakline.sources.stores.vector import chroma, qdrant
from leakline.sources.stores.vector.memories import key
from leakline.sources.stores.vector.points import Database, Point, as_fields, unconnected
from leakline.sources.stores.vector.store import VectorStore

_T = TypeVar("_T")

_CAP = 20
_PAGE = 256
_FILTERS = ("user_id", "agent_id", "run_id")


def sdk_class(client: object) -> Any:
    """mem0's own class among the client's, or None."""
    classes = reversed(client.__class__.__mro__)
    ours = (cls for cls in classes if cls.__module__.startswith("mem0."))
    return next((cls for cls in ours if cls.__name__ in ("Memory", "AsyncMemory")), None)


def source(client: Any) -> str:
    return f"mem0:{client.collection_name}"


def schema(client: Any, settings: StoreSettings) -> Store:
    """Read the rows through the client's connection, since a local Qdrant allows only one."""
    name = source(client)

    def points() -> Iterator[Point | Gap]:
        provider = client.config.vector_store.provider
        try:
            yield from _READERS.get(provider, _other)(client.vector_store)
        except Exception as error:  # the SDK's text may quote a connection string
            message = f"{name}: {provider} could not be read ({type(error).__name__})"
            raise LeaklineError(message) from error

    connect = unconnected(lambda: {client.collection_name: points})
    return VectorStore(Database(name=name, connect=connect), settings, of_client=True)


def retrieval(client: Any, settings: StoreSettings) -> Retrieval | None:
    """Probe mem0's `search` and `get_all`. None if the owner is kept in custom metadata."""
    owner = key("principal_id", settings)
    if owner not in _FILTERS:
        return None

    def ask(method: str, principal: str, limit: int, *query: str) -> list[Result]:
        # A subclass may take **kwargs, so the release is told by the SDK's own signature.
        known = inspect.signature(getattr(sdk_class(client), method)).parameters
        call = _without_entity_index(getattr(client, method)) if query else getattr(client, method)
        if "top_k" in known:
            # Scores are not comparable between back ends, and expired rows need a filter too.
            lenient = {"threshold": 0, "show_expired": True}
            options = {name: value for name, value in lenient.items() if name in known}
            reply = call(*query, filters={owner: principal}, top_k=limit, **options)
        else:
            reply = call(*query, limit=limit, **{owner: principal})
        return from_reply(_awaited(reply, settings.timeout))

    return Retrieval(
        name=source(client),
        search=lambda principal, query: ask("search", principal, _CAP, query),
        listing=lambda principal: _list_all(lambda limit: ask("get_all", principal, limit)),
        cap=_CAP,
    )


def _without_entity_index(search: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `search` so that it cannot create mem0's entity collection.

    mem0 creates that on the first search that names an entity. It only improves the ranking, so
    until the application has opened it, we search on a copy of the client that has an empty one.
    """
    # The sensor's hook is bound to the client, so it is taken off.
    method = inspect.unwrap(search, stop=inspect.ismethod)
    if not inspect.ismethod(method) or getattr(method.__self__, "_entity_store", True) is not None:
        return search
    twin: Any = copy.copy(method.__self__)
    twin._entity_store = SimpleNamespace(search=lambda *_, **__: [])
    return MethodType(method.__func__, twin)


def _awaited(reply: Any, timeout: float) -> Any:
    """Wait for the reply of an `AsyncMemory`, on an event loop other than the caller's."""
    import asyncio

    return run_coroutine(asyncio.wait_for(reply, timeout)) if inspect.isawaitable(reply) else reply


def _list_all(first: Callable[[int], Sequence[_T]]) -> Sequence[_T]:
    """Get a whole list from a call that has a limit but no paging, by raising the limit."""
    limit = _PAGE
    while len(found := first(limit)) >= limit:
        limit *= 4
    return found


def _qdrant(store: Any) -> Iterator[Point]:
    return qdrant.client_points(store.client, store.collection_name)


def _chroma(store: Any) -> Iterator[Point]:
    return chroma.client_points(store.collection)


def _pgvector(store: Any) -> Iterator[Point]:
    if store.collection_name in store.list_cols():  # or else `list` would create the table
        yield from _unfiltered(store)


def _other(store: Any) -> Iterator[Point | Gap]:
    yield from _unfiltered(store)
    message = f"{type(store).__name__} was listed through mem0, which may have cut the list short"
    yield Gap(
        "partial_store",
        message,
        "compare the number of items with the back end's own count",
        incomplete=True,
    )


def _unfiltered(store: Any) -> Iterator[Point]:
    def first(limit: int) -> Sequence[Any]:
        known = inspect.signature(store.__class__.list).parameters  # the method may be wrapped
        size = "top_k" if "top_k" in known else "limit"
        listed: Sequence[Any] = store.list(filters=None, **{size: limit})
        return listed[0] if listed and isinstance(listed[0], list | tuple) else listed

    return (Point(entry.id, as_fields(entry.payload)) for entry in _list_all(first))


_READERS: dict[str, Callable[[Any], Iterator[Point | Gap]]] = {
    "qdrant": _qdrant,
    "chroma": _chroma,
    "pgvector": _pgvector,
}
