"""LangChain's vector stores and retrievers."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.sources.stores.clients import is_instance
from leakline.sources.stores.engine import Arguments, Call, Result, Retrieval
from leakline.sources.stores.vector import qdrant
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

_PACKAGE = "langchain_core"
_FILTERS = ("filter", "pre_filter", "expr", "where")
_SEARCHES = (
    "search",
    "get_by_ids",
    "similarity_search",
    "similarity_search_by_vector",
    "similarity_search_with_score",
    "similarity_search_with_score_by_vector",
    "similarity_search_with_relevance_scores",
    "max_marginal_relevance_search",
    "max_marginal_relevance_search_by_vector",
)


class LangChain(VectorEngine):
    name = "langchain"

    def recognises(self, client: object) -> bool:
        return is_instance(client, _PACKAGE, "VectorStore", "BaseRetriever")

    def behind(self, client: Any, settings: StoreSettings) -> Database | None:
        store = client.vectorstore if _wraps_a_store(client) else client
        if is_instance(store, _PACKAGE, "InMemoryVectorStore"):
            return in_process(self.name, store, lambda: _in_memory_points(store))
        is_store = is_instance(store, _PACKAGE, "VectorStore")
        return database_behind(store, settings) if is_store else None

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        """Probe a retriever by copying it with each principal in its filter."""
        if not is_instance(client, _PACKAGE, "BaseRetriever"):
            return super().retrieval(client, settings)
        filters, observer = Filters(settings), Observer(self.name, settings)
        own = _own_filter(client, filters)
        if not _wraps_a_store(client) and not filters.named(own):
            raise cannot_probe(client, "none of its fields names the user")
        require_probeable(client, own, settings)

        def search(principal: str, query: str) -> list[Result]:
            theirs = filters.for_principal(own, principal)
            if "search_kwargs" in theirs:
                theirs["search_kwargs"] = client.search_kwargs | theirs["search_kwargs"]
            documents = client.model_copy(update=theirs).invoke(query)
            return [*map(observer.result, _found({}, documents))]

        return Retrieval(name=type(client).__name__, search=search)

    def observed(self, client: Any, observer: Observer) -> Sequence[Call]:
        if is_instance(client, _PACKAGE, "BaseRetriever"):
            return [observer.read(path, _found, *_FILTERS) for path in _with_async("invoke")]
        is_qdrant = qdrant.ENGINE.recognises(attribute(client, "client"))

        def stored_ids(ids: object) -> list[object]:
            return [qdrant.stored_id(each) if is_qdrant else each for each in in_memory(ids)]

        def sent(arguments: Arguments, ids: object) -> list[Point]:
            return _sent(arguments, stored_ids(ids))

        collection, additions = observer.bound_collection, _with_async("add_documents", "add_texts")
        return [
            *(observer.read(path, _found, *_FILTERS) for path in _with_async(*_SEARCHES)),
            *(observer.write(path, collection, sent) for path in additions),
            *(
                observer.delete(path, collection, lambda given: stored_ids(given.get("ids")))
                for path in _with_async("delete")
            ),
        ]


def _wraps_a_store(client: object) -> bool:
    return is_instance(client, _PACKAGE, "VectorStoreRetriever")


def _own_filter(retriever: Any, filters: Filters) -> dict[str, Any]:
    """Those of a retriever's fields that narrow its search."""
    own = {name: value for name, value in vars(retriever).items() if filters.is_key(name)}
    if options := attribute(retriever, "search_kwargs"):
        own["search_kwargs"] = options
    return own


def _with_async(*names: str) -> list[str]:
    return [*names, *(f"a{name}" for name in names)]


def _in_memory_points(store: Any) -> list[Point]:
    """The points of an `InMemoryVectorStore`."""
    entries = [*store.store.values()]
    return [_point(entry["id"], entry["text"], entry["metadata"]) for entry in entries]


def _found(_: Arguments, reply: Any) -> Iterator[Point]:
    """Documents, perhaps with scores. On Qdrant and Milvus the id is among the metadata."""
    for each in reply:
        document = each[0] if isinstance(each, tuple) else each
        ids = (document.id, document.metadata.get("_id"), document.metadata.get("pk"))
        given_id = next((given for given in ids if given is not None), None)
        yield _point(given_id, document.page_content, document.metadata)


def _sent(arguments: Arguments, ids: Sequence[object]) -> list[Point]:
    if documents := in_memory(arguments.get("documents")):
        pairs = [(document.page_content, document.metadata) for document in documents]
    else:
        pairs = [*zip_longest(*(in_memory(arguments.get(name)) for name in ("texts", "metadatas")))]
    return [_point(given, *pair) for given, pair in zip(ids, pairs, strict=False)]


def _point(given_id: object, text: str | None, metadata: dict[str, Any] | None) -> Point:
    return Point(given_id, {"content": text, "metadata": metadata or {}})


ENGINE = LangChain()
