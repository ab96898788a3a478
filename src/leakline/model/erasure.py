"""The record of a search for what remains of one principal. Field names are those of its JSON."""

from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct

from leakline.model.findings import Place

Verdict: TypeAlias = Literal["gone", "remains", "unknown"]
RemnantKind: TypeAlias = Literal[
    "row", "soft_deleted", "thread", "copy", "mention", "access_list", "served", "possible_copy"
]


class Remnants(Struct, frozen=True):
    """All that remains of one kind in one source."""

    kind: RemnantKind
    source: str
    count: int
    places: tuple[Place, ...]
    """The first of them, without session ids, which may be somebody else's."""


class Searched(Struct, frozen=True):
    kind: Literal["store", "traces", "state"]
    source: str
    count: int
    """The rows of a store, the spans of a trace input, or the principal's holdings in a state."""


class ErasureRecord(Struct, frozen=True, kw_only=True):
    """It holds no content, and names no principal but the one that was searched for."""

    record: Literal["leakline-erasure-1"] = "leakline-erasure-1"
    version: str
    """Leakline's."""
    time: datetime
    principal: str
    verdict: Verdict
    since: datetime | None
    """From when nothing of theirs should have been served."""
    known_texts: int
    """How many of their texts were known, and so could be recognised elsewhere."""
    remains: tuple[Remnants, ...]
    searched: tuple[Searched, ...]
    doubts: tuple[str, ...]
    """Why the search cannot show that they are gone. With any, the verdict is not `gone`."""
    not_searched: tuple[str, ...]
