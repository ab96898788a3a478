"""LlamaIndex's vector stores, vector indexes and retrievers."""

import copy
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from leakline.config.settings import StoreSettings
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call, Result, Retrieval
from leakline.sources.stores.vector.engine import VectorEngine
from leakline.sources.stores.vector.filters import Filters
from leakline.sources.stores.vector.frameworks import (
    attribute,
    cannot_probe,
    database_behind,
    in_process,
    require_probeable,
)
from leakline.sources.stores.vector.observed import Observer, in_memory
from leakline.sources.stores.vector.points import Database, Point

_PACKAGE = "llama_index"
_STORE, _INDEX, _RETRIEVER = "BasePydanticVectorStore", "VectorStoreIndex", "BaseRetriever"


class LlamaIndex(VectorEngine):
    name = "llamaindex"

    def recognises(self, client: object) -> bool:
        return is_instance(client, _PACKAGE, _STORE, _INDEX, _RETRIEVER)

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        is_store = is_instance(client, _PACKAGE, _STORE)
        store = client if is_store else attribute(client, "_vector_store")
        if store is None:
            return None
        if store.stores_text:
            return database_behind(store, settings)
        if (nodes := attribute(client, "_docstore")) is None:
            return None
        return in_process(self.name, nodes, lambda: [*map(_point, nodes.docs.values())])

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        """Probe a retriever by copying it with each principal in its filter."""
        if not is_instance(client, _PACKAGE, _RETRIEVER):
            return super().retrieval(client, settings)
        if not is_instance(client, _PACKAGE, "VectorIndexRetriever"):
            raise cannot_probe(client, "it is not a vector index's own")
        if client._doc_ids:
            raise cannot_probe(client, "it is bound to a list of documents")
        filters, observer = Filters(settings), Observer(self.name, settings)
        own = {"_filters": client._filters, "_kwargs": client._kwargs}
        require_probeable(client, own, settings)

        def search(principal: str, query: str) -> list[Result]:
            twin = copy.copy(client)
            vars(twin).update(filters.for_principal(own, principal))
            # Through the class, since a sensor's hook on the instance would ask the original.
            nodes = type(twin).retrieve(twin, query)
            return [*map(observer.result, _retrieved({}, nodes))]

        return Retrieval(name=type(client).__name__, search=search)

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        if is_instance(client, _PACKAGE, _RETRIEVER):
            return [
                structs.replace(
                    observer.read(path, _retrieved),
                    claimed=lambda _: observer.filters.principal(attribute(client, "_filters")),
                )
                for path in ("retrieve", "aretrieve")
            ]
        # Every retriever and query engine of an index goes through its vector store.
        prefix = "vector_store." if is_instance(client, _PACKAGE, _INDEX) else ""
        collection = observer.bound_collection
        return [
            *(
                structs.replace(
                    observer.read(prefix + path, _queried),
                    claimed=lambda given: observer.filters.principal(given["query"].filters),
                )
                for path in ("query", "aquery")
            ),
            *(observer.write(prefix + path, collection, _sent) for path in ("add", "async_add")),
            *(
                observer.delete(prefix + path, collection, _deleted)
                for path in ("delete_nodes", "adelete_nodes")
            ),
        ]


def _retrieved(_: Arguments, reply: Any) -> list[Point]:
    return [_point(scored.node) for scored in reply]


def _queried(_: Arguments, reply: Any) -> list[Point]:
    """The points in a query's reply. A store that keeps no text gives only ids."""
    if reply.nodes:
        return [*map(_point, reply.nodes)]
    return [Point(node_id, {}) for node_id in reply.ids or ()]


def _sent(arguments: Arguments, _: object) -> list[Point]:
    return [*map(_point, in_memory(arguments.get("nodes")))]


def _deleted(arguments: Arguments) -> list[Any]:
    return [] if arguments.get("filters") else in_memory(arguments.get("node_ids"))


def _point(node: Any) -> Point:
    fields = {"content": node.get_content(metadata_mode="none"), "metadata": node.metadata}
    return Point(node.node_id, fields | {"ref_doc_id": node.ref_doc_id})


ENGINE = LlamaIndex()
