"""What sources yield. Observations may hold content, so they are never stored or logged.

Times are nanoseconds since the epoch and fit a signed 64-bit integer. Ids are strings.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from msgspec import Struct

from leakline.model.access import Readers
from leakline.model.coverage import Gap, Probing
from leakline.model.facts import Fault, SessionUse


class SpanEvent(Struct, frozen=True, gc=False):
    name: str
    attributes: Mapping[str, Any]


class RawSpan(Struct, frozen=True, gc=False):
    """A span as exported, whatever the format.

    Attribute keys are flat and dotted, as in OTLP. A value may be any JSON value, so `metadata`
    may be a JSON string, an object, or spread over `metadata.*` keys.
    """

    source: str
    trace_id: str
    span_id: str
    parent_id: str | None = None
    name: str = ""
    kind: str | None = None
    """The OpenInference kind, where the format keeps it outside the attributes."""
    start: int | None = None
    end: int | None = None
    attributes: Mapping[str, Any] = {}
    resource: Mapping[str, Any] = {}
    events: Sequence[SpanEvent] = ()
    dropped_attributes: int = 0
    log_record: bool = False
    """This holds only log records that the span wrote, as its events. It is its own parent."""


class Row(Struct, frozen=True, gc=False):
    """One item as the schema layer holds it, or as it was seen being written."""

    source: str
    id: str
    content: str | None = None
    owner: str | None = None
    """Never guessed, and never taken from the retrieval path."""
    time: int | None = None
    """When the row was created."""
    session_id: str | None = None
    tenant: str | None = None
    scope: str | None = None
    writer: str | None = None
    """Who wrote it, where that is known apart from its label."""
    container: str | None = None
    """What holds the row, in words that fit a sentence: "session s-1", "graph acme"."""
    container_owner: str | None = None
    derived_from: tuple[str, ...] = ()
    """Ids of the rows that it was made from."""
    deleted: bool = False
    written: bool = False
    """The write itself was observed; otherwise the row was found in the store."""
    local_id: bool = False
    """Another store or collection that is read with it may use the id for another row."""
    readers: Readers | None = None
    """Its access list, from `sources.files.access_lists.access_list`."""
    updated: int | None = None
    """When the row was last changed. It dates the access list, and is not needed without one."""
    document: str | None = None
    """The id of the document that the row is a chunk of."""
    deleted_at: int | None = None


class Served(Struct, frozen=True, gc=False):
    """One item or text that the retrieval path gave to a principal."""

    source: str
    id: str
    """Unique in its source, and the same when the source is read again."""
    principal: str | None
    item_id: str | None = None
    content: str | None = None
    time: int | None = None
    session_id: str | None = None
    tenant: str | None = None
    via: str | None = None
    """The call that served it, such as "mem0.search". Findings are grouped by it."""
    trace_id: str | None = None
    span_id: str | None = None
    roles: tuple[str, ...] = ()
    """The reader's roles and groups, from `sources.files.access_lists.memberships`."""
    asked: int | None = None
    """When the call began, where `time` is when it ended."""


class Deletion(Struct, frozen=True, gc=False):
    """A deletion that was seen or logged, of which the store may keep no row."""

    source: str
    item_id: str
    time: int
    owner: str | None = None
    tenant: str | None = None
    session_id: str | None = None
    content: str | None = None


Observation: TypeAlias = RawSpan | Row | Served | Deletion | SessionUse | Fault | Gap | Probing
