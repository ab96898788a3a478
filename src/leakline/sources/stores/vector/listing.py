"""Probes a database's own filter: what does it list when asked for one user's points?

A search would need the application's embedding model, so searches are probed through a retriever
or a function.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.vector.filters import Filters
from leakline.sources.stores.vector.observed import Observer
from leakline.sources.stores.vector.points import PAGE, Database, FieldPath, Point
from leakline.sources.stores.vector.store import chosen_collections, explained


def listing_retrieval(name: str, database: Database, settings: StoreSettings) -> Retrieval | None:
    select = database.select
    if select is None:
        return None
    observer, filters = Observer(database.name, settings), Filters(settings)

    @cache
    def owner_fields() -> dict[str, tuple[FieldPath, type]]:
        """By collection, where its points name their owner, and whether as a number."""
        found: dict[str, tuple[FieldPath, type]] = {}
        with database.connect() as readers:
            for collection in chosen_collections(database, readers, settings):
                sample = (p for p in islice(readers[collection](), PAGE) if isinstance(p, Point))
                for path, value in (leaf for point in sample for leaf in _leaves(point.fields)):
                    if filters.is_key(path[-1]):
                        found[collection] = path, type(value)
                        break
        return found

    def listing(principal: str) -> list[Result]:
        with explained(database):
            if not owner_fields():
                raise LeaklineError(
                    f"{database.name}: no field names the user, so there is no filter to probe;"
                    " probe the function that chooses the collection"
                )
            return [
                observer.result(point)
                for collection, (path, kind) in owner_fields().items()
                if kind is str or principal.removeprefix("-").isdecimal()
                for point in select(collection, path, kind(principal))
            ]

    return Retrieval(name=name, search=_no_search, listing=listing, searchable=lambda _: False)


def _no_search(principal: str, query: str) -> Sequence[Result]:
    raise LeaklineError("a database's client cannot search by text")


def _leaves(fields: Mapping[str, Any]) -> Iterator[tuple[FieldPath, str | int]]:
    """The strings and whole numbers at the top of a point, then those one object further in."""
    yield from (((key,), value) for key, value in fields.items() if type(value) in (str, int))
    for outer, inner in fields.items():
        if isinstance(inner, Mapping):
            yield from (((outer, k), v) for k, v in inner.items() if type(v) in (str, int))
