"""The schema layer and the retrieval path behind an application's own store or checkpointer."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any

from msgspec import Struct

from leakline.config.namespaces import Layout, Namespace
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation
from leakline.model.time import to_nanoseconds
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Result, Retrieval, Store
from leakline.sources.stores.langgraph.checkpoints import Checkpoint, session_uses
from leakline.sources.stores.langgraph.connections import database_of, on_loop
from leakline.sources.stores.langgraph.items import Item, observe, to_results
from leakline.sources.stores.langgraph.tables import Tables, open_tables

_CAP = 20
# Large, because the stores order by a time that many rows share, so pages may overlap.
_PAGE = 10_000


class _Items(Struct, frozen=True):
    """Reads a store that has no database, from its dictionary or by an unfiltered search."""

    name: str
    client: Any
    settings: StoreSettings

    def read(self) -> Iterator[Observation]:
        items = [
            Item.of(item.namespace, item.key, item.value, to_nanoseconds(item.created_at))
            for item in self._stored()
        ]
        return observe(self.name, items, Layout(self.settings.namespace))

    def namespaces(self) -> set[Namespace]:
        return {tuple(item.namespace) for item in self._stored()}

    def _stored(self) -> list[Any]:
        if is_a(self.client, "InMemoryStore"):
            return [
                item for items in self.client._data.copy().values() for item in [*items.values()]
            ]
        try:
            return _list(self.client, (), self.settings)
        except LeaklineError:
            raise
        except Exception as error:  # the SDK's text may quote a connection string
            raise LeaklineError(
                f"{self.name}: cannot be listed ({type(error).__name__})"
            ) from error


class _Threads(Struct, frozen=True):
    """Reads the checkpoints of an `InMemorySaver`."""

    name: str
    client: Any
    settings: StoreSettings

    def read(self) -> Iterator[Observation]:
        checkpoints = (
            Checkpoint(str(thread), checkpoint_id, self.client.serde.loads_typed(saved[1]))
            for thread, graphs in self.client.storage.copy().items()
            for graph in [*graphs.values()]
            for checkpoint_id, saved in graph.copy().items()
        )
        return session_uses(self.name, checkpoints, self.settings)


def is_a(client: object, name: str) -> bool:
    return is_instance(client, "langgraph", name)


def source(client: object) -> str:
    return f"langgraph:{client.__class__.__name__}"


def schema(client: Any, settings: StoreSettings) -> Store | None:
    if is_a(client, "BaseStore"):
        return _store(client, settings)
    if is_a(client, "InMemorySaver"):
        return _Threads(source(client), client, settings)
    return _tables(client, settings)


def retrieval(client: Any, settings: StoreSettings) -> Retrieval:
    """Probe a store through `search`.

    `get` is avoided because it creates namespaces in memory, and writes in PostgreSQL.
    """

    @cache
    def prefixes() -> dict[str, set[Namespace]]:
        found: dict[str, set[Namespace]] = {}
        namespaces = _store(client, settings).namespaces()
        for owner in Layout(settings.namespace).owners(namespaces).values():
            found.setdefault(owner.principal, set()).add(owner.prefix)
        return found

    def own(principal: str) -> list[Namespace]:
        if principal not in prefixes():
            raise LeaklineError(f"{source(client)}: a principal has no namespace to search")
        return sorted(prefixes()[principal])

    def search(principal: str, query: str) -> list[Result]:
        pages = (
            _search(client, each, settings, query=query, limit=_CAP) for each in own(principal)
        )
        return to_results(item for page in pages for item in page)

    def listing(principal: str) -> list[Result]:
        return to_results(item for each in own(principal) for item in _list(client, each, settings))

    # Without an index the query is ignored, and a search is just the first page of the listing.
    indexed = bool(getattr(client, "index_config", True))
    return Retrieval(
        name=source(client), search=search, listing=listing, cap=_CAP, searchable=lambda _: indexed
    )


def _store(client: Any, settings: StoreSettings) -> Tables | _Items:
    return _tables(client, settings) or _Items(source(client), client, settings)


def _tables(client: Any, settings: StoreSettings) -> Tables | None:
    try:
        database = database_of(client, settings.timeout)
    except LeaklineError:
        raise
    except Exception as error:
        message = f"{source(client)}: its connection cannot be used ({type(error).__name__})"
        raise LeaklineError(message) from error
    if database is None:
        return None
    # Before its first use a store has no tables, and asking it would create them.
    return open_tables(database, settings) or Tables(database, (), (), settings)


def _list(client: Any, prefix: Namespace, settings: StoreSettings) -> list[Any]:
    items: list[Any] = []
    for offset in count(0, _PAGE):
        items += (page := _search(client, prefix, settings, limit=_PAGE, offset=offset))
        if len(page) < _PAGE:
            break
    return items


def _search(client: Any, prefix: Namespace, settings: StoreSettings, **options: object) -> Any:
    if is_a(client, "AsyncBatchedBaseStore"):
        call = client.asearch(prefix, refresh_ttl=False, **options)
        return on_loop(client._loop, call, settings.timeout)
    return client.search(prefix, refresh_ttl=False, **options)
