"""Ids, times and nested values, as the various exports spell them."""

import base64
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from leakline.model.observations import SpanEvent
from leakline.sources.files.values import LATEST, as_id, parse_time
from leakline.sources.traces.formats.cells import structure
from leakline.sources.traces.formats.format import DamageError, Fields

ATTRIBUTE_COLUMN = "attributes."
_SPREAD_COLUMNS = (ATTRIBUTE_COLUMN, "input.", "inputs.", "output.", "metadata.")
_HEX = re.compile(r"(?:0[xX])?([0-9a-fA-F]++|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})")
_BASE64 = re.compile(r"[\w+/-]{11}=|[\w+/-]{22}==", re.ASCII)
_NO_ID = ("0" * 16, "0" * 32)


@lru_cache(maxsize=4096)
def fold(key: str) -> str:
    """One spelling for `traceId`, `trace_id` and `Trace ID`. An attribute's name is left alone."""
    if key.startswith(_SPREAD_COLUMNS):
        return key
    if key.lower().startswith(_SPREAD_COLUMNS):
        return key.lower().replace(" ", "_")
    return re.sub(r"[\s_-]", "", key).lower()


def folded(record: Mapping[str, Any]) -> Fields:
    return {fold(key): value for key, value in record.items()}


def optional_id(value: object) -> str | None:
    """Lower-case hex for an id in hex or base64. Any other id stays as it is."""
    if isinstance(value, str):
        text: str | None = value.strip()
    elif isinstance(value, (dict, list, bool)):
        raise DamageError("an id is neither text nor a number")
    else:
        text = as_id(value)
    if not text:
        return None
    if digits := _HEX.fullmatch(text):
        text = digits[1].lower()
    elif _BASE64.fullmatch(text):
        text = base64.urlsafe_b64decode(text).hex()
    return None if text in _NO_ID else text


def required_id(value: object, of: str) -> str:
    if found := optional_id(value):
        return found
    raise DamageError(f"it has no {of} id")


def text(value: object) -> str:
    return "" if value is None else str(value)


def start_time(value: object) -> int | None:
    try:
        return parse_time(value)
    except ValueError as error:
        raise DamageError(str(error)) from None


def end_time(value: object) -> int | None:
    """Exports mark unfinished spans with odd end times, which is no reason to lose a span."""
    try:
        return parse_time(value)
    except ValueError:
        return None


def interval(start: int | None, duration: object, unit: int) -> tuple[int | None, int | None]:
    """The start and end of a span whose duration counts `unit` nanoseconds."""
    if start is None or not isinstance(duration, str | int | float):
        return start, None
    try:
        end = start + int(float(duration) * unit)
    except (ValueError, OverflowError):
        return start, None  # as with `end_time`
    return start, end if start <= end <= LATEST else None


def mapping(value: object) -> Fields:
    """An object that may be absent, or be kept as text in a table's cell."""
    found = structure(value) if value else {}
    if not isinstance(found, dict):
        raise DamageError("a field that should hold an object does not")
    return found


def entries(value: object) -> list[Any]:
    """An array that may be absent, or be kept as text in a table's cell."""
    found = structure(value) if value else []
    if not isinstance(found, list):
        raise DamageError("a field that should hold an array does not")
    return found


def gathered(record: Fields, name: str) -> Any:
    """A value that a table keeps in one cell, or spreads over columns such as `name.key`."""
    prefix = f"{name}."
    spread = {
        key.removeprefix(prefix): structure(value)
        for key, value in record.items()
        if key.startswith(prefix) and value not in (None, "")
    }
    return structure(record.get(name)) or spread or None


def flatten(attributes: Mapping[str, Any]) -> Fields:
    """Dotted keys, as the SDK set them before a backend nested them. Metadata stays one object."""
    return dict(pair for key, value in attributes.items() for pair in _leaves(key, value))


def _leaves(key: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict) and key.rpartition(".")[2] not in ("metadata", "parameters"):
        for name, item in value.items():
            yield from _leaves(f"{key}.{name}", item)
    elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            yield from _leaves(f"{key}.{index}", item)
    elif value is not None:
        yield key, value


def named_events(value: object) -> tuple[SpanEvent, ...]:
    """Events given as objects with a name and plain attributes."""
    events = map(folded, entries(value))
    return tuple(
        SpanEvent(text(e.get("name")), flatten(mapping(e.get("attributes")))) for e in events
    )


def dropped_attributes(tags: Mapping[str, Any]) -> int:
    """The count that OpenTelemetry leaves as a tag in formats that have no field for it."""
    count = str(tags.get("otel.dropped_attributes_count"))
    return int(count) if re.fullmatch(r"[0-9]{1,9}", count) else 0
