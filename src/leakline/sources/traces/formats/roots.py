"""What a platform records on a trace as a whole, placed among the trace's spans.

Such platforms copy one span's user and session to the trace. Spread back over the spans, those
would hide drift, so they go on the root only, and only where the spans' own attributes allow.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from leakline.model.observations import RawSpan
from leakline.sources.files.values import as_id

_IDS = ("user.id", "session.id")


def trace_span_id(trace_id: str) -> str:
    """The id of the made-up span that stands for the trace itself."""
    return f"t-{trace_id}"


def under_trace(top: RawSpan, spans: list[RawSpan]) -> Iterator[RawSpan]:
    """`top` stands for the trace. It fills in a single root, or becomes the parent of several."""
    # Where spans disagree, the trace holds whichever id arrived last, which need not be the caller.
    disputed = [key for key in _IDS if _is_disputed(key, top, spans)]
    top = replace(top, attributes={k: v for k, v in top.attributes.items() if k not in disputed})
    roots = [span for span in spans if span.parent_id is None]
    yield from (span for span in spans if span.parent_id is not None)
    if len(roots) == 1:
        yield filled_in(roots[0], top.attributes)
    else:
        yield from (replace(root, parent_id=top.span_id) for root in roots)
        yield top


def filled_in(span: RawSpan, offered: Mapping[str, Any]) -> RawSpan:
    missing = {key: value for key, value in offered.items() if not stated(span, key)}
    own, more = span.attributes.get("metadata"), offered.get("metadata")
    if isinstance(own, dict) and isinstance(more, dict):
        missing["metadata"] = more | own
    return replace(span, attributes={**span.attributes, **missing})


def stated(span: RawSpan, key: str) -> str | None:
    return as_id(span.attributes.get(f"langfuse.{key}")) or as_id(span.attributes.get(key))


def _is_disputed(key: str, top: RawSpan, spans: list[RawSpan]) -> bool:
    values = {stated(span, key) for span in spans} - {None}
    return len(values) > 1 and stated(top, key) in values
