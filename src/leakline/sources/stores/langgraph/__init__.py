"""LangGraph's stores, in which LangMem also keeps its memories, and its checkpointers."""

from collections.abc import Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.database import open_database
from leakline.sources.stores.engine import Call, Engine, Retrieval, Store
from leakline.sources.stores.langgraph import clients, observed, tables


class LangGraph(Engine):
    name = "langgraph"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        database = None if settings.query else open_database(target, settings)
        return tables.open_tables(database, settings) if database else None

    def recognises(self, client: object) -> bool:
        return clients.is_a(client, "BaseStore") or clients.is_a(client, "BaseCheckpointSaver")

    def schema(self, client: Any, settings: StoreSettings) -> Store | None:
        return clients.schema(client, settings)

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        return clients.retrieval(client, settings) if clients.is_a(client, "BaseStore") else None

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        return observed.calls(client, settings) if clients.is_a(client, "BaseStore") else ()


ENGINE = LangGraph()
