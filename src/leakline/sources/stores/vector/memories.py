"""Reads mem0's memories from points. The payload has the same fields in every database."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from leakline.config.settings import StoreSettings
from leakline.model.coverage import Gap
from leakline.model.observations import Row
from leakline.sources.files.access_lists import access_list
from leakline.sources.files.values import as_id, parse_time
from leakline.sources.stores.engine import Result
from leakline.sources.stores.generic.cells import as_object, as_time
from leakline.sources.stores.generic.fields import list_keys
from leakline.sources.stores.vector.documents import NODE
from leakline.sources.stores.vector.points import Point

_MARKS = frozenset({"hash", "user_id", "agent_id", "run_id"})
FIELDS = _MARKS | {"data", "payload", "metadata", "memory", "memory_id", "created_at", "updated_at"}
"""The fields of a point that this layout reads."""
_KEYS = {"principal_id": "user_id", "session_id": "run_id"}


def holds_memories(sample: Sequence[Point]) -> bool:
    return any(map(_is_memory, sample))


def is_internal(collection: str, others: Collection[str], sample: Sequence[Point]) -> bool:
    """Whether a collection is mem0's bookkeeping: its telemetry id or its entity index."""
    if collection.rpartition("/")[2] == "mem0migrations":
        return True
    is_index = collection.endswith("_entities") and collection.removesuffix("_entities") in others
    return is_index and all(_text(_payload(point)) for point in sample)


def rows(
    source: str, points: Iterable[Point | Gap], settings: StoreSettings
) -> Iterator[Row | Gap]:
    return (each if isinstance(each, Gap) else to_row(source, each, settings) for each in points)


def result(point: Point) -> Result:
    return Result(str(point.id), _text(_payload(point)))


def key(field: str, settings: StoreSettings) -> str:
    """The payload's name for a field of a row."""
    return settings.columns.get(field, _KEYS.get(field, field))


def label(fields: object, field: str, settings: StoreSettings) -> str | None:
    """An id in a payload or a filter. A condition such as `{"in": [...]}` names nobody."""
    value = fields.get(key(field, settings)) if isinstance(fields, Mapping) else None
    return as_id(value) if isinstance(value, str | int | float) else None


def to_row(source: str, point: Point, settings: StoreSettings, *, written: bool = False) -> Row:
    payload = _payload(point)
    keys = list_keys(settings.columns)
    readers = None if keys is None else access_list(payload, keys)
    return Row(
        source,
        str(point.id),
        content=_text(payload),
        owner=label(payload, "principal_id", settings),
        time=_created(payload),
        session_id=label(payload, "session_id", settings),
        tenant=label(payload, "tenant_id", settings),
        scope=label(payload, "scope", settings),
        written=written,
        readers=readers,
        updated=None if readers is None else as_time(payload.get("updated_at")),
    )


def _is_memory(point: Point) -> bool:
    """Whether mem0 wrote this point, and not a document that has a field called `data`."""
    payload = _payload(point)
    has_own_text = (
        point.fields.get("content") or point.fields.get("page_content") or NODE in payload
    )
    is_marked = "hash" in payload or (not has_own_text and not _MARKS.isdisjoint(payload))
    return is_marked and _text(payload) is not None


def _payload(point: Point) -> Mapping[str, Any]:
    fields = point.fields
    if "memory_id" in fields and "memory" in fields and "hash" in fields:  # Redis
        fetched = {name: value for name, value in fields.items() if value is not None}
        return as_object(fields.get("metadata")) | fetched | {"data": fields["memory"]}
    if _text(fields) is None:
        for holder in ("payload", "metadata"):
            if _text(inner := as_object(fields.get(holder))) is not None:
                return inner
    return fields


def _text(payload: Mapping[str, Any]) -> str | None:
    text = payload.get("data")
    return text if isinstance(text, str) else None


def _created(payload: Mapping[str, Any]) -> int | None:
    try:
        return parse_time(payload.get("created_at"))
    except ValueError:  # callers may put anything here, through `metadata`
        return None
