"""The ways in which reading a file falls short. A cause never quotes content."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from leakline.model.coverage import Gap

T = TypeVar("T")

_LISTED = 100


def damaged(source: str, line: int | None, cause: str) -> Gap:
    return Gap(
        kind="damaged_record",
        message=f"A record could not be read: {cause}",
        remedy="repair or remove the record, or export the file again",
        source=source,
        line=line,
        error=True,
    )


def cut_short(source: str, line: int | None) -> Gap:
    """No error, since this is how any file looks while it is being written."""
    return Gap(
        kind="cut_short",
        message="The file ends in the middle of a record",
        remedy="read it again once it is completely written",
        source=source,
        line=line,
    )


def unreadable(source: str, cause: str) -> Gap:
    return Gap(
        kind="unreadable_input",
        message=f"The file could not be read to its end: {cause}",
        remedy="check the file, or export it again",
        source=source,
        error=True,
    )


def empty(source: str) -> Gap:
    return Gap(
        kind="empty_input",
        message="The file holds no records",
        remedy="check that the export ran and covers the right period",
        source=source,
    )


def capped(items: Iterable[T | Gap], source: str) -> Iterator[T | Gap]:
    """Passes everything on, but only counts the damaged records after the first hundred."""
    seen = 0
    for item in items:
        if type(item) is Gap and item.kind == "damaged_record" and (seen := seen + 1) > _LISTED:
            continue
        yield item
    if seen > _LISTED:
        yield Gap(
            kind="damaged_record",
            message=f"beyond the first {_LISTED} could not be read either",
            remedy="export the file again",
            count=seen - _LISTED,
            unit="record",
            source=source,
            error=True,
        )


def not_traces(source: str) -> Gap:
    return Gap(
        kind="not_traces",
        message="The file is in no known trace format and was skipped",
        remedy="if it does hold traces, export them again in a known format",
        source=source,
    )
