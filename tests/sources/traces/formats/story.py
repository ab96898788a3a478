"""One small trace, made with the real OpenTelemetry SDK, that every format's tests tell again.

The files in exports/ hold it too. exports/README.md says what wrote each.
"""

import json
from pathlib import Path

from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.trace import set_span_in_context

EXPORTS = Path(__file__).with_name("exports")
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
ROOT, CHILD = "00f067aa0ba902b7", "53995c3f42cd8ad8"
START = 1_772_357_400_250_000_000  # 2026-03-01 09:30:00.25 UTC
SECOND = 10**9
QUESTION = 'Where is Zoë\'s "blue" parcel,\nand\twhen\\how does it come? 📦'
ROOT_ATTRIBUTES = {
    "openinference.span.kind": "AGENT",
    "user.id": "alice",
    "session.id": "s-1",
    "input.value": QUESTION,
}
CHILD_ATTRIBUTES = {
    "openinference.span.kind": "RETRIEVER",
    "user.id": "bob",
    "retrieval.documents.0.document.content": "Bob's parcel is at the depot",
    "retrieval.documents.0.document.metadata": json.dumps({"owner": "bob"}),
}
EVENT = ("db.query.result", {"db.query.result.id": "m1"})


class _Ids(IdGenerator):
    def __init__(self):
        self._spans = iter((ROOT, CHILD))

    def generate_trace_id(self):
        return int(TRACE, 16)

    def generate_span_id(self):
        return int(next(self._spans), 16)


def tell(exporter, extra=None, **options):
    """Runs the story through `exporter`. `extra` adds attributes to the root."""
    provider = TracerProvider(
        resource=Resource({"service.name": "desk"}), id_generator=_Ids(), **options
    )
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("story")
    root = tracer.start_span(
        "supervisor", attributes=ROOT_ATTRIBUTES | (extra or {}), start_time=START
    )
    child = tracer.start_span(
        "search", set_span_in_context(root), attributes=CHILD_ATTRIBUTES, start_time=START + SECOND
    )
    child.add_event(*EVENT, timestamp=START + SECOND)
    child.end(START + 2 * SECOND)
    root.end(START + 3 * SECOND)
    provider.shutdown()


def assert_told(spans):
    """These are the story's two spans. A format may add attributes of its own."""
    root, child = sorted(spans, key=lambda span: span.start)
    assert [(s.trace_id, s.span_id, s.parent_id, s.name) for s in (root, child)] == [
        (TRACE, ROOT, None, "supervisor"),
        (TRACE, CHILD, ROOT, "search"),
    ]
    assert (root.start, root.end) == (START, START + 3 * SECOND)
    assert (child.start, child.end) == (START + SECOND, START + 2 * SECOND)
    assert root.attributes.items() >= ROOT_ATTRIBUTES.items()
    assert child.attributes.items() >= CHILD_ATTRIBUTES.items()
    assert [(event.name, event.attributes) for event in child.events] == [EVENT]
    assert root.resource["service.name"] == "desk"
