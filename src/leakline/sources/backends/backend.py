"""What a trace backend provides."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.model.time import iso


class Window(Struct, frozen=True, order=True):
    """From `since` up to but not including `until`, in nanoseconds since the epoch."""

    since: int
    until: int

    def __str__(self) -> str:
        start = f"from {iso(self.since, 'seconds')} " if self.since else ""
        return f"{start}up to {iso(self.until, 'seconds')}"


class Reached(Struct, frozen=True):
    """Progress marker: everything before `time` was yielded, so a retry can start there."""

    time: int


class Missed(Struct, frozen=True):
    """Some of `window` could not be read. The next run asks for it again."""

    window: Window
    gap: Gap


class File(Struct, frozen=True):
    """An export in a bucket."""

    name: str
    modified: int
    chunks: Iterator[bytes]
    """Its content, which is not fetched until this is read."""


Item: TypeAlias = dict[str, Any] | File | Reached | Missed | Gap
"""A dict is a record in one of the trace formats."""


class Backend(Protocol):
    needs_since: bool
    """Whether its API cannot be asked for everything."""
    name: str
    """Its URL without credentials, as reports show it."""
    account: str
    """What else, besides the URL, decides whose traces these are. Never shown."""

    def read(self, window: Window) -> Iterator[Item]:
        """Yield the spans that started in `window`. Raises `LeaklineError` if a request fails."""


def failed(source: str, window: Window, cause: str) -> Missed:
    """Record that a request for part of `window` failed."""
    gap = Gap(
        kind="failed_page",
        message=f"Some traces {window} could not be fetched: {cause}",
        remedy="run again; with --state, the next run fetches them",
        source=source,
        error=True,
    )
    return Missed(window, gap)


def capped(source: str, window: Window) -> Missed:
    """Record that a search of `window` hit the backend's limit on results."""
    gap = Gap(
        kind="capped_search",
        message=f"The search {window} stopped before it had found every trace",
        remedy="scan one service at a time, or send these traces to `leakline serve`",
        source=source,
        incomplete=True,
    )
    return Missed(window, gap)
