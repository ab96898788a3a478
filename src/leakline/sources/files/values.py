"""Ids, times and other values as files spell them."""

import json
import math
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from leakline.model.time import SECOND, to_nanoseconds
from leakline.sources.files import limits

LATEST = 2**63 - 1
NULLS = frozenset({"", "\\n", "<na>", "nan", "nat", "none", "null"})
"""How databases and dataframes spell an empty cell, case-folded."""

_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]{0,30})?([eE][+-]?[0-9]{1,2})?")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.-](\d\d?)[/.-](\d\d?)")
_YEAR_LAST = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d{2,4}\b")
_BASIC_DATE = re.compile(r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
SERIAL_DAYS = (36_526, 73_051)
"""Spreadsheets count these days for the years 2000 to 2099. As seconds, all fall on 1 Jan 1970."""
SERIAL_DATE = "the time looks like a spreadsheet's count of days; write times as 2026-03-01 09:30"
_NANOSECONDS = re.compile(r":\d\d[.,]\d{6}(\d{1,3})")
_AGO = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhdwHDW])")
_AGO_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_EARLIEST_TYPED = 10**8 * SECOND
"""A smaller number is an age without its unit, not a time before 1973."""
_UTC_NAME = re.compile(r" ?(UTC|GMT|z)$")
# No time after March 1973 is ambiguous: each unit takes over where the last passes the year 5000.
_EPOCH_UNITS = ((10**11, SECOND), (10**14, 10**6), (10**17, 10**3))


def as_id(value: object) -> str | None:
    """7001, 7001.0 and "7001" are one id. Case is kept, and what is empty is no id."""
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, float | Decimal):
        if not math.isfinite(value):
            return None
        return str(int(value) if value == int(value) else value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip() or None
    return None if value is None or (isinstance(value, list | dict) and not value) else str(value)


def parse_time(value: object) -> int | None:
    """Nanoseconds since the epoch. A time without a zone is UTC; a ValueError names the cause."""
    if isinstance(value, str):
        time = _from_text(value.strip())
    elif type(value) is int:
        time = _from_epoch(value)
    elif value is None or value != value:  # NaN is how dataframes say "empty"
        return None
    elif isinstance(value, datetime):
        time = to_nanoseconds(value)
    elif isinstance(value, date):
        time = to_nanoseconds(datetime.fromordinal(value.toordinal()))
    elif isinstance(value, float | Decimal):
        time = _from_epoch(Decimal(str(value)))
    else:
        raise ValueError("the time is neither text nor a number")
    if time is not None and abs(time) > LATEST:
        raise ValueError("the time is outside the years 1678 to 2261")
    return time


def parse_moment(text: str, now: int) -> int:
    """A time that a user typed: an age, as in "7d" before `now`, or a date or time."""
    if ago := _AGO.fullmatch(text.strip()):
        return now - int(Decimal(ago[1]) * _AGO_UNITS[ago[2].lower()] * SECOND)
    try:
        time = parse_time(text)
    except ValueError:
        time = None
    if time is None or (time < _EARLIEST_TYPED and _NUMBER.fullmatch(text.strip())):
        raise ValueError(
            "expected an age such as 30m, 12h or 7d, or a time such as 2026-03-01T09:30"
        )
    return time


def _from_epoch(number: int | Decimal) -> int:
    size = number if number > 0 else -number
    for below, unit in _EPOCH_UNITS:
        if size < below:
            return int(number * unit)
    return int(number) if size <= LATEST else LATEST + 1  # an infinity has no int


def _from_text(text: str) -> int | None:
    if ":" not in text:
        if text.casefold() in NULLS:
            return None
        if _NUMBER.fullmatch(text) and not _BASIC_DATE.fullmatch(text):
            time = _from_epoch(Decimal(text))
            if SERIAL_DAYS[0] * SECOND <= time < SERIAL_DAYS[1] * SECOND:
                raise ValueError(SERIAL_DATE)
            return time
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _from_loose_iso(text)
    finer = _NANOSECONDS.search(text) if len(text) > 26 else None
    return to_nanoseconds(moment) + (int(finer[1].ljust(3, "0")) if finer else 0)


def _from_loose_iso(text: str) -> datetime:
    if _YEAR_LAST.match(text):
        raise ValueError("the order of day and month is ambiguous; write times as 2026-03-01 09:30")
    text = _YEAR_FIRST.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", text)
    text = re.sub(r"[ T](\d:)", r" 0\1", _UTC_NAME.sub("", text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("the time is neither ISO 8601 nor a count since the epoch") from None


def json_value(text: str) -> Any:
    """What JSON kept inside a string spells, within the limits. Otherwise a ValueError."""
    if limits.too_many_values(text):
        raise ValueError(limits.TOO_MANY)
    try:
        return plain(json.loads(text))
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None


def plain(value: Any, levels: int = limits.NESTING) -> Any:
    """A value that any JSON encoder accepts. A ValueError says that it is nested too deeply.

    NaN and the infinities become None. A lone surrogate is spelt out, so that two ids which
    differ in one stay different.
    """
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, dict | list | tuple):
        if not levels:
            raise ValueError(limits.TOO_DEEP)
        if isinstance(value, dict):
            return {plain(str(key)): plain(item, levels - 1) for key, item in value.items()}
        return [plain(item, levels - 1) for item in value]
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
