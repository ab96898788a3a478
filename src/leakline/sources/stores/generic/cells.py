"""The values of a record, as databases, JSON and spreadsheets spell them."""

import ast
import codecs
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from leakline.model.coverage import Gap
from leakline.model.time import SECOND
from leakline.sources.files.values import NULLS, SERIAL_DATE, SERIAL_DAYS, as_id, parse_time, plain

_LITERAL_LENGTH = 100_000
_FALSE = NULLS | {"0", "0.0", "f", "false", "n", "no"}
_ID_KEYS = ("id", "_id", "$oid", "$uuid", "$numberLong")
"""Where a nested record, or MongoDB's extended JSON, keeps its id."""
_ROUNDED = re.compile(r"[1-9]([.,][0-9]{1,14})?E\+[0-9]{2}")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_UUID_BYTES = 16
_EARLIEST = 946_684_800 * SECOND
"""The start of the year 2000."""
_JULIAN_EPOCH = 2_440_587.5
_JULIAN_DAYS = (2_451_544.5, 2_488_069.5)
"""What SQLite's julianday() gives for the years 2000 to 2099."""

_REMEDIES = {
    "binary_content": "map or select a column of text",
    "bad_time": "correct it, or map another column",
    "nested_owner": "map the id inside it, as in user.email; from pandas, export orient='records'",
    "rounded_owner": "export it again, with the column of ids formatted as text",
}


class Cells:
    """Converts cells, and counts those that it could not, so that the rest can go on."""

    def __init__(self, source: str, unit: str) -> None:
        self._source = source
        self._unit = unit
        self._counts = Counter[tuple[str, str]]()
        self._first_lines: dict[tuple[str, str], int | None] = {}

    def principal(self, value: object, line: int | None) -> str | None:
        """The user id in a cell. An object or a rounded number is counted as an error.

        Taking it for an id would split one person in two, or merge several.
        """
        if type(value) is str and value.startswith(("{", "[")):
            value = _parsed(value)
        label = as_label(value)
        if label is None:
            if value and isinstance(value, dict | list):
                self._count("nested_owner", "had an object or a list for a user id", line)
        elif "E+" in label and _ROUNDED.fullmatch(label):
            self._count("rounded_owner", "had a user id that a spreadsheet rounded", line)
            return None
        return label

    def time(self, value: object, line: int | None) -> int | None:
        try:
            return time_in(value)
        except ValueError as error:
            self._count("bad_time", f"had a time that cannot be read: {error}", line)
            return None

    def text(self, value: object, line: int | None) -> str | None:
        text = as_text(value)
        if text is None and value:
            self._count("binary_content", "held binary content, which cannot be compared", line)
        return text

    def gaps(self) -> Iterator[Gap]:
        for (kind, message), count in self._counts.items():
            yield Gap(
                kind,
                message,
                _REMEDIES[kind],
                count,
                self._unit,
                self._source,
                self._first_lines[kind, message],
                error=kind != "binary_content",
            )

    def _count(self, kind: str, message: str, line: int | None) -> None:
        self._counts[kind, message] += 1
        self._first_lines.setdefault((kind, message), line)


def as_text(value: object) -> str | None:
    """Text as it is, bytes decoded if they are text, and anything structured as JSON."""
    if isinstance(value, str):
        return value or None
    if isinstance(value, bytes):
        wide = value.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = value.decode("utf-16" if wide else "utf-8-sig")
        except UnicodeDecodeError:
            return None
        return text if text and "\0" not in text else None
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str) if value else None
    return as_id(value)


def as_label(value: object) -> str | None:
    """An id in a cell. A dataframe writes 7001 as "7001.0" once its column has an empty cell."""
    if value is None:
        return None
    label = value.strip() or None if type(value) is str else _id_within(value)
    return label[:-2] if label and label.endswith(".0") and label[:-2].isdecimal() else label


def _id_within(value: object) -> str | None:
    """The id inside an object, a one-item list or bytes.

    An object without one gives None, since its spelling varies and may hold content.
    """
    if isinstance(value, dict):
        return next((as_label(value[key]) for key in _ID_KEYS if key in value), None)
    if isinstance(value, list):
        return as_label(value[0]) if len(value) == 1 else None
    if isinstance(value, bytes) and len(value) == _UUID_BYTES:
        text = as_text(value)
        return as_id(text) if text and text.isprintable() else str(UUID(bytes=value))
    return as_id(value)


def as_object(value: object) -> dict[str, Any]:
    """The object in a cell, or an empty one."""
    parsed = _parsed(value)
    return parsed if isinstance(parsed, dict) else {}


def as_ids(value: object) -> tuple[str, ...]:
    """The ids in a list, or in text such as "m1, m2"."""
    parsed = _parsed(value)
    if isinstance(parsed, str):
        parsed = re.split(r"[,;|]", parsed.strip("{}[] "))
    return tuple(filter(None, map(as_label, parsed if isinstance(parsed, list) else [parsed])))


def as_list(value: object) -> list[Any] | None:
    """The list in a cell, if that is what it holds."""
    parsed = _parsed(value)
    return parsed if isinstance(parsed, list) else None


def as_time(value: object) -> int | None:
    """The time in a cell that need not hold one, such as a flag, or a zero that means "never"."""
    try:
        time = None if value is None else time_in(value)
    except ValueError:
        return None
    return time if time is not None and time > _EARLIEST else None


def time_in(value: object) -> int | None:
    """The time in a cell. A ValueError says why it cannot be read."""
    if type(value) is dict and "$date" in value:
        value = as_label(value["$date"])
    elif type(value) is float and _JULIAN_DAYS[0] <= value < _JULIAN_DAYS[1]:
        return round((value - _JULIAN_EPOCH) * 86_400_000) * (SECOND // 1000)
    elif type(value) is float and SERIAL_DAYS[0] <= value < SERIAL_DAYS[1]:
        raise ValueError(SERIAL_DATE)  # an integer among those days may be a sequence number
    return parse_time(value)


def as_flag(value: object) -> bool:
    """True for true, 1, "yes" and a time, as in `deleted_at`."""
    return str(value).strip().casefold() not in _FALSE


def _parsed(value: object) -> object:
    """JSON, or the Python literal that pandas writes to a CSV cell; anything else as it is."""
    if isinstance(value, bytes):
        value = as_text(value)
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        try:
            parsed = json.loads(value)
        except ValueError:
            parsed = ast.literal_eval(value.strip()) if len(value) < _LITERAL_LENGTH else None
        if _SURROGATE.search(value):  # a lone one could not be stored or reported
            parsed = plain(parsed)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict | list) else value
