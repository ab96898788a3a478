"""Records the traces that `leakline demo` scans: `python -m tests.apps.record_demo`."""

import base64
import gzip
import json
import time
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from leakline.cli import demo
from leakline.config.settings import Settings
from tests.apps.support_desk import serve_users
from tests.apps.travel_assistant import serve_turns


def otlp_line(span):
    """OTLP/JSON is protobuf's JSON, except that enums are numbers and ids are hex."""
    request = MessageToDict(encode_spans([span]), use_integers_for_enums=True)
    [encoded] = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    for key in encoded.keys() & {"traceId", "spanId", "parentSpanId"}:
        encoded[key] = base64.b64decode(encoded[key]).hex()
    return json.dumps(request) + "\n"


def record(name, serve):
    serve(SimpleSpanProcessor(exporter := InMemorySpanExporter()))
    lines = "".join(map(otlp_line, exporter.get_finished_spans()))
    Path(demo.__file__).with_name(name).write_bytes(gzip.compress(lines.encode()))


def wait_out_clock_tolerance():
    """Of two turns that are closer together, neither provably came first."""
    time.sleep(Settings().clock_tolerance + 1)


if __name__ == "__main__":
    record("assistant.jsonl.gz", lambda spans: serve_turns(spans, wait_out_clock_tolerance))
    record("traces.jsonl.gz", lambda spans: serve_users(spans, bug="identity"))
