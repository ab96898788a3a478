"""What the reader of a vector database provides."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

from msgspec import Struct

from leakline.model.coverage import Gap

PAGE = 256
"""Points asked for at once. Chroma's and Qdrant's hosted services allow about this many."""


class Point(Struct, frozen=True, gc=False):
    """One entry of a collection, without its vectors."""

    id: object
    fields: Mapping[str, Any]
    place: str | None = None
    """Where it lies, if that says more than its collection: "notes/partition", or a Redis key."""


Reader: TypeAlias = Callable[[], Iterable[Point | Gap]]
"""Reads one collection to its end."""
FieldPath: TypeAlias = tuple[str, ...]


def _unexplained(error: Exception) -> str:
    return f"could not be read ({type(error).__name__})"


class Database(Struct, frozen=True, kw_only=True):
    """Read-only access to one vector database. It holds no connection between readings."""

    name: str
    """Safe to print."""
    connect: Callable[[], AbstractContextManager[Mapping[str, Reader]]]
    """Gives a reader for each collection that exists now, by name."""
    explain: Callable[[Exception], str] = _unexplained
    """The cause of an SDK's error, without its text, which may quote a password or a row."""
    only: str | None = None
    """The collection that an application's object is bound to."""
    select: Callable[[str, FieldPath, str | int], Iterable[Point]] | None = None
    """The points of a collection whose field has a value, by the database's own filter."""


def unconnected(
    collections: Callable[[], Mapping[str, Reader]],
) -> Callable[[], AbstractContextManager[Mapping[str, Reader]]]:
    """A `Database.connect` for a database with nothing to close."""
    return lambda: nullcontext(collections())


def source_of(database: str, collection: str) -> str:
    """The source of a collection's rows, written as the command line names a collection."""
    return f"{database}#{collection}"


def as_fields(payload: object) -> Mapping[str, Any]:
    return payload if isinstance(payload, Mapping) else {}
