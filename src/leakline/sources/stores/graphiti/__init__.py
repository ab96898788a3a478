"""Graphiti, on Kuzu, FalkorDB or Neo4j. The principal is a row's `group_id`."""

from collections.abc import Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Call, Engine, Retrieval, Store, refuse_settings
from leakline.sources.stores.graphiti import falkordb, kuzu, neo4j
from leakline.sources.stores.graphiti.backend import Backend
from leakline.sources.stores.graphiti.calls import graphiti_calls
from leakline.sources.stores.graphiti.retrieval import graphiti_retrieval
from leakline.sources.stores.graphiti.schema import GraphitiStore

_BY_PROVIDER = {"kuzu": kuzu.of_driver, "falkordb": falkordb.of_driver, "neo4j": neo4j.of_driver}


class Graphiti(Engine):
    name = "graphiti"

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        backend = (
            falkordb.at(target, settings) or neo4j.at(target, settings) or kuzu.at(target, settings)
        )
        if backend is None:
            return None
        refuse_settings(backend.name, "a graph database", query=settings.query)
        return GraphitiStore(backend)

    def recognises(self, client: object) -> bool:
        return is_instance(client, "graphiti_core", "Graphiti")

    def schema(self, client: Any, settings: StoreSettings) -> Store | None:
        backend = _backend(client, settings)
        return GraphitiStore(backend) if backend else None

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        backend = _backend(client, settings)
        return graphiti_retrieval(client, backend) if backend else None

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        backend = _backend(client, settings)
        return graphiti_calls(backend.name if backend else self.name)


def _backend(client: Any, settings: StoreSettings) -> Backend | None:
    of_driver = _BY_PROVIDER.get(client.driver.provider.value)
    return of_driver(client.driver, settings) if of_driver else None


ENGINE = Graphiti()
