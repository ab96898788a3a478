"""What the engines of all vector databases have in common."""

from collections.abc import Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.engine import Call, Engine, Retrieval, Store, refuse_settings
from leakline.sources.stores.vector.listing import listing_retrieval
from leakline.sources.stores.vector.observed import Observer
from leakline.sources.stores.vector.points import Database
from leakline.sources.stores.vector.store import VectorStore


class VectorEngine(Engine):
    """A subclass says how to reach its database, and which calls of a client to observe."""

    def at(self, target: str, settings: StoreSettings) -> Database | None:
        """The database at a path or URL, or None if that is not this engine's."""
        return None

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        """The database behind a client, or None if only the client's event loop may use it."""
        return None

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        return ()

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        database = self.at(target, settings)
        if database is None:
            return None
        refuse_settings(database.name, "a vector store", query=settings.query)
        return VectorStore(database, settings)

    def schema(self, client: Any, settings: StoreSettings) -> Store | None:
        database = self.behind(client, settings)
        return VectorStore(database, settings, of_client=True) if database else None

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        database = self.behind(client, settings)
        return listing_retrieval(self.name, database, settings) if database else None

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        database = self.behind(client, settings)
        name, only = (database.name, database.only) if database else (self.name, None)
        return self.observed(client, Observer(name, settings, only))
