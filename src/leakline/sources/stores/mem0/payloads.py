"""mem0 keeps a memory as the same payload in every back end. This turns payloads into rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, TypeAlias

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation, Row
from leakline.sources.files.access_lists import access_list
from leakline.sources.files.values import as_id, parse_time
from leakline.sources.stores.engine import Result, Store
from leakline.sources.stores.generic.cells import as_time
from leakline.sources.stores.generic.fields import list_keys

Point: TypeAlias = tuple[object, object]
"""The id and the payload of one entry in a vector store."""

_KEYS = {"principal_id": "user_id", "session_id": "run_id"}
_SAMPLE = 100


class Collections(Struct, frozen=True):
    """The schema layer of any back end, given a way to read each of its collections."""

    name: str
    names: Collection[str]
    points: Callable[[str], Iterable[Point | Gap]]
    settings: StoreSettings
    beside: Store | None = None
    """What another engine keeps in the same database."""

    def read(self) -> Iterator[Observation]:
        chosen = self._chosen()
        for collection in chosen:
            try:
                yield from self._rows(collection)
            except LeaklineError as error:
                if len(chosen) == 1 and not self.beside:
                    raise
                remedy = "restore access, or choose one collection with store.table"
                yield Gap("unreadable_store", str(error), remedy, source=self.name, error=True)
        if self.beside:
            yield from self.beside.read()

    def _chosen(self) -> list[str]:
        if table := self.settings.table:
            if table not in self.names:
                known = ", ".join(sorted(self.names)) or "none"
                raise LeaklineError(f"{self.name}: there is no collection {table!r} ({known})")
            return [table]
        # mem0's own bookkeeping: a telemetry id, and an index that only boosts the ranking.
        internal = {"mem0migrations", *(f"{name}_entities" for name in self.names)}
        return sorted(set(self.names) - internal)

    def _rows(self, collection: str) -> Iterator[Row | Gap]:
        points = iter(self.points(collection))
        # A server may hold huge collections that have nothing to do with mem0.
        sample = list(islice(points, _SAMPLE))
        if sample and not any(isinstance(point, Gap) or _is_memory(point[1]) for point in sample):
            message = f"collection {collection} was not read: it does not hold mem0 memories"
            remedy = "export it as JSON lines to audit it"
            yield Gap("foreign_collection", message, remedy, source=self.name)
            return
        for point in chain(sample, points):
            yield point if isinstance(point, Gap) else to_row(self.name, point, self.settings)


def key(field: str, settings: StoreSettings) -> str:
    """The payload's name for a field of a row."""
    return settings.columns.get(field, _KEYS.get(field, field))


def label(fields: object, field: str, settings: StoreSettings) -> str | None:
    """An id in a payload or a filter. A condition such as `{"in": [...]}` names nobody."""
    value = fields.get(key(field, settings)) if isinstance(fields, Mapping) else None
    return as_id(value) if isinstance(value, str | int | float) else None


def to_row(source: str, point: Point, settings: StoreSettings, *, written: bool = False) -> Row:
    point_id, payload = point
    fields = payload if isinstance(payload, Mapping) else {}
    keys = list_keys(settings.columns)
    readers = None if keys is None else access_list(fields, keys)
    return Row(
        source,
        str(point_id),
        content=_text(payload),
        owner=label(payload, "principal_id", settings),
        time=_created(payload),
        session_id=label(payload, "session_id", settings),
        tenant=label(payload, "tenant_id", settings),
        scope=label(payload, "scope", settings),
        written=written,
        readers=readers,
        updated=None if readers is None else as_time(fields.get("updated_at")),
    )


def from_hits(hits: Iterable[Any]) -> list[Result]:
    """What a vector store's `search` returned."""
    return [Result(str(hit.id), _text(hit.payload)) for hit in hits]


def from_reply(reply: Any) -> list[Result]:
    """What `search` or `get_all` returned; before 1.0 that may be a bare list."""
    memories = reply["results"] if isinstance(reply, Mapping) else reply
    return [Result(str(memory["id"]), memory.get("memory")) for memory in memories]


def _is_memory(payload: object) -> bool:
    return _text(payload) is not None


def _text(payload: object) -> str | None:
    text = payload.get("data") if isinstance(payload, Mapping) else None
    return text if isinstance(text, str) else None


def _created(payload: object) -> int | None:
    try:
        return parse_time(payload.get("created_at")) if isinstance(payload, Mapping) else None
    except ValueError:  # callers may put anything here, through `metadata`
        return None
