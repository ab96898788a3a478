"""mem0's open-source `Memory` and `AsyncMemory`, on Qdrant, Chroma or pgvector."""

from collections.abc import Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.address import scheme
from leakline.sources.stores.engine import Call, Engine, Retrieval, Store, refuse_settings
from leakline.sources.stores.mem0 import chroma, memory, observed, pgvector, qdrant
from leakline.sources.stores.mem0.history import open_history
from leakline.sources.stores.postgres import is_postgres
from leakline.sources.stores.sqlite import is_sqlite


class Mem0(Engine):
    name = "mem0"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        if history := open_history(target, settings):
            return history
        if settings.query and (is_postgres(target) or (not scheme(target) and is_sqlite(target))):
            return None
        openers = (qdrant.open_folder, qdrant.open_server, chroma.open_folder, pgvector.open_url)
        for opener in openers:
            if store := opener(target, settings):
                refuse_settings(store.name, "a vector store", query=settings.query)
                return store
        return None

    def recognises(self, client: object) -> bool:
        return memory.sdk_class(client) is not None

    def schema(self, client: Any, settings: StoreSettings) -> Store:
        return memory.schema(client, settings)

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        return memory.retrieval(client, settings)

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        return observed.calls(memory.source(client), settings)


ENGINE = Mem0()
