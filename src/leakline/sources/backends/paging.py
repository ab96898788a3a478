"""The two ways to get all of a period: following a cursor, or narrowing a search that is capped."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from leakline.model.errors import LeaklineError
from leakline.sources.backends.backend import Item, Reached, Window, capped


def pages(fetch: Callable[[Any], Any], next_cursor: Callable[[Any], Any]) -> Iterator[Any]:
    """Follow a cursor and yield each reply. `fetch` is given None for the first page."""
    cursor, followed = None, set()
    while True:
        yield (reply := fetch(cursor))
        if not (cursor := next_cursor(reply)):
            return
        if cursor in followed:
            raise LeaklineError("the server gave the same page twice")
        followed.add(cursor)


def without_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def in_slices(
    source: str,
    window: Window,
    search: Callable[[Window], tuple[int, Iterable[Item]]],
    *,
    limit: int,
    narrowest: int,
    widest: int | None = None,
) -> Iterator[Item]:
    """Searches `window` from its start, in slices that hold fewer than `limit` hits each.

    `search` gives the number of hits, and what to yield if the slice is kept.
    """
    since, width = window.since, window.until - window.since
    while since < window.until:
        width = min(width, widest or width, window.until - since)
        part = Window(since, since + width)
        hits, items = search(part)
        if hits >= limit and width > narrowest:
            width = max(narrowest, width // 4)
            continue
        yield from items
        if hits >= limit:
            yield capped(source, part)
        yield Reached(since := part.until)
        if hits < limit / 2:
            width *= 2
