"""The memories in what mem0 returns."""

from collections.abc import Iterable, Mapping
from typing import Any

from leakline.sources.stores.engine import Result
from leakline.sources.stores.vector import memories
from leakline.sources.stores.vector.points import Point, as_fields


def from_hits(hits: Iterable[Any]) -> list[Result]:
    """What a vector store's `search` returned."""
    return [memories.result(Point(hit.id, as_fields(hit.payload))) for hit in hits]


def from_reply(reply: Any) -> list[Result]:
    """What `search` or `get_all` returned; before 1.0 that may be a bare list."""
    found = reply["results"] if isinstance(reply, Mapping) else reply
    return [Result(str(memory["id"]), memory.get("memory")) for memory in found]
