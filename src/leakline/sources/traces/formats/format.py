"""What a trace format provides."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.model.observations import RawSpan
from leakline.sources.files import gaps
from leakline.sources.files.json_scanner import Envelopes
from leakline.sources.traces.formats.pages import Note

T = TypeVar("T")
Fields: TypeAlias = dict[str, Any]


class DamageError(ValueError):
    """Why a record or a span cannot be read. The text is shown, so it quotes no content."""


Outcome: TypeAlias = RawSpan | Gap | Note | DamageError

_MISSHAPEN = (
    msgspec.ValidationError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
)
"""What reading a record of the wrong shape raises. Formats need not guard each access."""


class Format(Struct, frozen=True, kw_only=True):
    name: str
    signatures: tuple[str, ...]
    """A record is of this format if it has all the space-separated keys of any one of these."""
    spans: Callable[[Fields, str], Iterable[Outcome]]
    """Given a record, with its keys as `fields.fold` leaves them, and the name of its source."""
    envelopes: Envelopes = {}
    """The arrays in a record that may be read an item at a time."""
    quick: Callable[[bytes, str], list[RawSpan] | None] | None = None
    """A faster way through a whole line. It gives None for any that is not exactly as expected."""
    is_partial: Callable[[Fields], bool] | None = None
    """Whether a record is only the start or the end of a span, to be merged by its `id`."""


def read_as(
    format: Format, record: Fields, source: str, line: int | None
) -> Iterator[RawSpan | Gap | Note]:
    def gap(error: Exception) -> Gap:
        return gaps.damaged(source, line, f"as {format.name}, {_cause(error)}")

    try:
        for item in format.spans(record, source):
            yield gap(item) if isinstance(item, DamageError) else item
    except _MISSHAPEN as error:
        yield gap(error)


def each(items: Iterable[T], read: Callable[[T], RawSpan]) -> Iterator[RawSpan | DamageError]:
    """Reads the spans of one record so that a damaged one costs only itself."""
    for item in items:
        try:
            yield read(item)
        except _MISSHAPEN as error:
            yield DamageError(_cause(error))


def _cause(error: Exception) -> str:
    if isinstance(error, DamageError | msgspec.ValidationError):
        return str(error)  # the library's names types and a path, never a value
    return "a field is missing or of the wrong type"
