"""mem0's open-source `Memory` and `AsyncMemory`, and its history file."""

from collections.abc import Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.engine import Call, Engine, Retrieval, Store
from leakline.sources.stores.mem0 import memory, observed
from leakline.sources.stores.mem0.history import open_history


class Mem0(Engine):
    name = "mem0"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        """Open a history.db. mem0's memories are opened by the engine of their vector database."""
        return open_history(target, settings)

    def recognises(self, client: object) -> bool:
        return memory.sdk_class(client) is not None

    def schema(self, client: Any, settings: StoreSettings) -> Store:
        return memory.schema(client, settings)

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        return memory.retrieval(client, settings)

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        return observed.calls(memory.source(client), settings)


ENGINE = Mem0()
