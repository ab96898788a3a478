"""Saved replies of APIs: the records that they list, and whether the rest of them was saved too.

A reader yields `Needs` for something that a record refers to, and `Provides` when it meets such a
thing. `Sequels` matches the two across all the files of a run, in any order.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, TypeAlias, TypeVar

from msgspec import Struct

from leakline.model.coverage import Gap

T = TypeVar("T")

LISTS = ("data", "runs", "items", "traces", "observations", "calls", "content", "post", "patch")
"""Keys under which APIs list the records of one reply or request."""

_CURSORS = (
    ("nextcursor",),  # Phoenix, LangSmith 2
    ("nextpagetoken",),  # MLflow
    ("cursors", "next"),  # LangSmith 1
    ("meta", "cursor"),  # Langfuse 2
    ("meta", "page", "after"),  # Datadog
)


class Needs(Struct, frozen=True):
    key: Hashable
    otherwise: Gap
    """What to report if no file provides `key`."""


class Provides(Struct, frozen=True):
    key: Hashable


class Counts(Struct, frozen=True):
    """A numbered page, which holds `size` of its listing's `total`."""

    listing: Hashable
    number: int
    size: int
    total: int
    otherwise: Gap


Note: TypeAlias = Needs | Provides | Counts


class Sequels:
    def __init__(self) -> None:
        self._pages: dict[Hashable, dict[int, Counts]] = {}
        self._needed: dict[Hashable, Gap] = {}
        self._provided: set[Hashable] = set()

    def noted(self, items: Iterable[T | Note]) -> Iterator[T]:
        """Takes note of what is needed and provided, and passes the rest on."""
        for item in items:
            if isinstance(item, Needs):
                self._needed.setdefault(item.key, item.otherwise)
            elif isinstance(item, Provides):
                self._provided.add(item.key)
            elif isinstance(item, Counts):
                self._pages.setdefault(item.listing, {})[item.number] = item
            else:
                yield item

    def update(self, other: "Sequels") -> None:
        """Adds what another process noted."""
        self._needed = other._needed | self._needed
        self._provided |= other._provided
        for listing, pages in other._pages.items():
            self._pages.setdefault(listing, {}).update(pages)

    def missing(self) -> Iterator[Gap]:
        yield from (gap for key, gap in self._needed.items() if key not in self._provided)
        for pages in self._pages.values():
            last = pages[max(pages)]
            if sum(page.size for page in pages.values()) < last.total:
                yield last.otherwise


def paging(reply: dict[str, Any], key: str, source: str) -> Iterator[Note]:
    """Where a reply, with folded keys and its records under `key`, stands among its pages.

    Page numbers tell exactly what is missing, and so does Phoenix's cursor, which is the id of
    the next span. Other cursors are opaque: all that can be asked is that a last page be there.
    """
    first = next(iter(reply[key]), None)
    first = first if isinstance(first, dict) else {}
    listing = key, "traceId" in first or "trace_id" in first  # of spans, or of traces
    match reply:
        case {"meta": {"page": int(number), "totalPages": int(total)}}:  # Langfuse 1
            yield Counts(listing, number, 1, total, _next_page(source))
            return
        case {"page": int(number), "total": int(total)}:  # Opik
            yield Counts(listing, number, len(reply[key]), total, _next_page(source))
            return
    by_id = key == "data" and "context" in first
    if by_id:
        yield Provides((key, str(first.get("id"))))
    for path in _CURSORS:
        if cursor := _at(reply, path):
            yield Needs((key, str(cursor) if by_id else path), _next_page(source))
        elif path[0] in reply or key == "traces":  # MLflow's last page holds nothing else
            yield Provides((key, path))


def _at(value: object, path: tuple[str, ...]) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _next_page(source: str) -> Gap:
    return Gap(
        kind="next_page",
        message="This page of results is one of several, and not all of them are in the input",
        remedy="save every page and scan them together, or scan the backend by its URL",
        source=source,
        incomplete=True,
    )


def left_out(what: str, remedy: str, source: str, unit: str = "") -> Gap:
    """The export itself omits something that the backend has."""
    return Gap("content_left_out", what, remedy, unit=unit, source=source, incomplete=True)
