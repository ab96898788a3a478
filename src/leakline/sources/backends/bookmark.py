"""How far a backend has been read, and so what the next run must ask for."""

from collections.abc import Iterable

from msgspec import Struct

from leakline.sources.backends.backend import Window


class Bookmark(Struct, frozen=True):
    read: Window
    """The period that runs have asked for so far."""
    holes: tuple[Window, ...] = ()
    """The parts of it that they did not get."""
    recent: dict[int, int] = {}
    """The time of each span or file that the overlap will bring again, by a hash of its id."""


def plan(bookmark: Bookmark, wanted: Window, overlap: int) -> tuple[list[Window], list[Window]]:
    """What to read now, and the holes that lie beyond `wanted` and must wait.

    Reading goes on from the bookmark even if `wanted` starts later, so that a job which did not
    run for a while skips nothing.
    """
    read, until = bookmark.read, wanted.until
    holes = merged([Window(wanted.since, read.since), *bookmark.holes])
    news = Window(max(read.since, read.until - overlap), until)
    now = merged([*(Window(hole.since, min(hole.until, until)) for hole in holes), news])
    return now, merged(Window(max(hole.since, until), hole.until) for hole in holes)


def merged(windows: Iterable[Window]) -> list[Window]:
    """Sort the windows, drop the empty ones and join those that touch."""
    result: list[Window] = []
    for window in sorted(window for window in windows if window.since < window.until):
        if result and window.since <= result[-1].until:
            result[-1] = Window(result[-1].since, max(result[-1].until, window.until))
        else:
            result.append(window)
    return result
