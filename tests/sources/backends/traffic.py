"""Requests to an assistant, as the real OpenTelemetry SDK records them."""

import json
import time

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import set_span_in_context

SECOND = 10**9
MINUTE = 60 * SECOND
SECRET = (
    "I am recovering from a hip replacement at Marlowe clinic, so my neighbour Ottoline takes in"
    " all heavy parcels until the middle of June."
)
LEAK = {("alice", "bob")}


def ago(minutes):
    return time.time_ns() // SECOND * SECOND - int(minutes * MINUTE)


def leaking(count):
    """(user, question, system prompt) for each request. The last holds what the first told."""
    others = [(f"user-{n}", f"Question {n}", "Be brief.") for n in range(count - 2)]
    return [("alice", SECRET, "Be brief."), *others, ("bob", "Hello", f"Be brief.\n- {SECRET}")]


def innocent(count):
    return [(f"newcomer-{n}", f"Question {n}", "Be brief.") for n in range(count)]


def record(requests, start, step=SECOND, project="shop"):
    """Two spans for each request, `step` apart from `start` on."""
    resource = Resource({"service.name": "shop", "openinference.project.name": project})
    provider, exporter = TracerProvider(resource=resource), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("shop")
    for number, (user, question, system) in enumerate(requests):
        at = start + number * step
        ids = {"openinference.span.kind": "AGENT", "user.id": user, "input.value": question}
        root = tracer.start_span("chat", attributes=ids, start_time=at)
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        call = {"openinference.span.kind": "LLM", "output.value": "Noted."}
        call["input.value"] = json.dumps({"messages": messages})
        child = tracer.start_span(
            "model", set_span_in_context(root), attributes=call, start_time=at
        )
        child.end(at + 10**6)
        root.end(at + 2 * 10**6)
    return list(exporter.get_finished_spans())


def otlp_json(spans):
    return MessageToDict(encode_spans(spans))


def otlp_protobuf(spans):
    return encode_spans(spans).SerializeToString()


def pairs(report):
    return {(finding.owner, finding.exposed_to) for finding in report.findings}
