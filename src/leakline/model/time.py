"""Facts count time in nanoseconds since the epoch; results show it as a UTC datetime."""

from datetime import UTC, datetime, timedelta

SECOND = 10**9
FIRST_REAL_TIME = 1000 * SECOND
"""Spans without times are numbered in file order instead. Such a number is never shown."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_datetime(nanoseconds: int | None) -> datetime | None:
    if nanoseconds is None or nanoseconds < FIRST_REAL_TIME:
        return None
    return _EPOCH + nanoseconds // 1000 * _MICROSECOND


def to_nanoseconds(moment: datetime) -> int:
    """A datetime without a zone is taken as UTC."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    since = moment - _EPOCH
    return (since.days * 86_400 + since.seconds) * SECOND + since.microseconds * 1000


def iso(nanoseconds: int, timespec: str = "microseconds") -> str:
    """RFC 3339 in UTC, as APIs take it."""
    moment = _EPOCH + nanoseconds // 1000 * _MICROSECOND
    return moment.isoformat(timespec=timespec).replace("+00:00", "Z")
