"""The rows of a vector database: each collection's points, read in the layout that they have."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from msgspec import Struct, structs

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation, Row
from leakline.sources.stores.engine import Store
from leakline.sources.stores.generic.columns import listed
from leakline.sources.stores.vector import memories
from leakline.sources.stores.vector.containers import Containers
from leakline.sources.stores.vector.documents import Documents
from leakline.sources.stores.vector.points import Database, Point, Reader, source_of

_SAMPLE = 100
"""Points that show a collection's layout. A server may hold huge ones that concern no user."""


class VectorStore(Struct, frozen=True):
    database: Database
    settings: StoreSettings
    of_client: bool = False
    """It is read through an application's object, which may be one of many that are watched."""
    beside: Store | None = None
    """What another engine keeps in the same database."""

    @property
    def name(self) -> str:
        return self.database.name

    def read(self) -> Iterator[Observation]:
        with explained(self.database), self.database.connect() as readers:
            chosen = chosen_collections(self.database, readers, self.settings)
            reading = _Reading(self, readers, local_ids=self.of_client or len(chosen) > 1)
            for collection in chosen:
                try:
                    with explained(self.database, collection):
                        yield from reading.rows(collection)
                except LeaklineError as error:
                    if len(chosen) == 1 and not self.beside:
                        raise
                    remedy = "mend that, or choose one collection with store.table"
                    yield Gap("unreadable_store", str(error), remedy, source=self.name, error=True)
            yield from reading.gaps()
        if self.beside:
            yield from self.beside.read()


def wanted_fields(settings: StoreSettings) -> Callable[[str], bool]:
    """Whether a layout has a use for a field. Readers fetch no others, and so no vectors."""
    documents = Documents("", settings)
    return lambda field: field in memories.FIELDS or documents.is_wanted(field)


def chosen_collections(
    database: Database, names: Collection[str], settings: StoreSettings
) -> list[str]:
    if database.only:  # its client may create it only with the first write
        return [database.only] if database.only in names else []
    if not (table := settings.table):
        return sorted(names)
    chosen = [table] if table in names else [n for n in names if n.rpartition("/")[2] == table]
    if not chosen:
        known = ", ".join(sorted(names)[:40]) or "none"
        raise LeaklineError(f"{database.name}: there is no collection {table!r} ({known})")
    return sorted(chosen)


@contextmanager
def explained(database: Database, collection: str | None = None) -> Iterator[None]:
    """Turn an SDK's error into a `LeaklineError` that quotes no password or row."""
    try:
        yield
    except LeaklineError:
        raise
    except Exception as error:
        place = f"{database.name}: collection {collection}" if collection else database.name
        raise LeaklineError(f"{place}: {database.explain(error)}") from None


class _Reading:
    """One pass over a store's collections, which also gathers its gaps."""

    def __init__(self, store: VectorStore, readers: Mapping[str, Reader], local_ids: bool) -> None:
        self._store = store
        self._readers = readers
        self._local_ids = local_ids
        self._documents = Documents(store.name, store.settings)
        self._containers = Containers(store.settings.namespace)
        self._has_points = self._has_memories = False
        self._unowned: list[str] = []

    def rows(self, collection: str) -> Iterator[Row | Gap]:
        store = self._store
        rest = iter(self._readers[collection]())
        first = list(islice(rest, _SAMPLE))
        points, sample = chain(first, rest), [each for each in first if isinstance(each, Point)]
        if not first or memories.is_internal(collection, self._readers, sample):
            return
        self._has_points = True
        if memories.holds_memories(sample):
            self._has_memories = True
            yield from self._placed(
                collection, points, lambda some: memories.rows(store.name, some, store.settings)
            )
        elif len(sample) < len(first) or self._holds_documents(collection, sample):
            yield from self._document_rows(collection, points)
        else:
            message = f"collection {collection} was not read: no field holds a text or an owner"
            remedy = "name them with store.columns, or choose a collection with store.table"
            yield Gap("foreign_collection", message, remedy, source=store.name, incomplete=True)

    def gaps(self) -> Iterator[Gap]:
        store, columns = self._store, self._documents.columns
        if self._has_points and not self._has_memories:
            for field, column in store.settings.columns.items():
                if column and not field.startswith("read_") and field != "readers":
                    columns.require(field)
        if self._unowned:
            yield Gap(
                "no_owner_column",
                f"No field names the user in {listed(self._unowned)}."
                f" The fields are: {columns.listed()}",
                "name one with store.columns.principal_id, or use store.namespace if the"
                " collection's name holds the user; give --shared-scope for a public collection",
                source=store.name,
            )
        if not (self._has_points or store.of_client or store.beside):
            remedy = "check that this is the database that the application writes to"
            yield Gap("empty_store", "The store holds no rows", remedy, source=store.name)

    def _holds_documents(self, collection: str, sample: Sequence[Point]) -> bool:
        return any(
            self._documents.has_text_or_owner(point)
            or self._containers.names_owner(collection, point.place)
            for point in sample
        )

    def _document_rows(self, collection: str, points: Iterable[Point | Gap]) -> Iterator[Row | Gap]:
        source, has_rows, owned = source_of(self._store.name, collection), False, False
        for row in self._placed(
            collection, points, lambda some: self._documents.rows(source, some)
        ):
            if isinstance(row, Row):
                has_rows = True
                owned = owned or bool(row.owner or row.tenant) or row.readers is not None
                yield structs.replace(row, local_id=True) if self._local_ids else row
            else:
                yield row
        if has_rows and not owned:
            self._unowned.append(collection)

    def _placed(
        self,
        collection: str,
        points: Iterable[Point | Gap],
        layout: Callable[[Iterable[Point | Gap]], Iterable[Row | Gap]],
    ) -> Iterator[Row | Gap]:
        """Convert points with `layout`, and add the owner that each one's container names."""
        places = deque[str | None]()

        def noted() -> Iterator[Point | Gap]:
            for point in points:
                if isinstance(point, Point):
                    places.append(point.place)
                yield point

        for row in layout(noted()):
            if isinstance(row, Row):
                yield self._containers.labelled(row, collection, places.popleft())
            else:
                yield row
