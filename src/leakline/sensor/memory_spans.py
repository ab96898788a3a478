"""Memory calls as spans, without content. The worker makes them afterwards, with the real times."""

import sys
from typing import Any

from leakline.sensor.translation import ObservedCall
from leakline.version import __version__

_SCOPE = "leakline"
_IDS_LISTED = 50
"""Well within the SDK's limit of 128 attributes, past which it evicts the user's id."""


class MemorySpans:
    """`provider` is a tracer provider, or None for the global one."""

    def __init__(self, provider: object) -> None:
        self._provider = provider
        self._tracer: Any = None

    def emit(self, seen: ObservedCall) -> tuple[str, str] | None:
        """The ids of the call's span, or of its parent where none is recorded."""
        if (trace := sys.modules.get("opentelemetry.trace")) is None:
            return None
        self._tracer = self._tracer or trace.get_tracer(_SCOPE, __version__, self._provider)
        parent = seen.span or trace.INVALID_SPAN
        span = self._tracer.start_span(
            seen.via,
            trace.set_span_in_context(parent),
            trace.SpanKind.CLIENT,
            _attributes(seen),
            start_time=seen.start,
        )
        context = (span if span.is_recording() else parent).get_span_context()
        span.end(seen.end)
        return (f"{context.trace_id:032x}", f"{context.span_id:016x}") if context.is_valid else None


def _attributes(seen: ObservedCall) -> dict[str, str | int]:
    results = [*seen.results]
    ids = [result.item_id for result in results if result.item_id][:_IDS_LISTED]
    attributes = {
        "gen_ai.operation.name": "upsert_memory" if seen.rows else "search_memory",
        "user.id": seen.caller and seen.caller.user,
        "tenant.id": seen.caller and seen.caller.tenant,
        "leakline.served": len(results),
        "leakline.written": len(seen.rows),
    }
    if not seen.rows:  # on a span that writes, they would be taken for what it wrote
        attributes |= {f"retrieval.documents.{at}.document.id": id_ for at, id_ in enumerate(ids)}
    return {name: value for name, value in attributes.items() if isinstance(value, str | int)}
