import base64
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import zstandard
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import SpanLimits
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.files import limits
from leakline.sources.traces.formats import otlp_json, otlp_protobuf
from leakline.sources.traces.formats.otlp import spans_from_json, spans_from_protobuf
from tests.sources.traces.formats.story import EXPORTS, ROOT, START, assert_told, tell

LINES = (EXPORTS / "otlp.jsonl").read_bytes().splitlines()
TYPED = {"int": 2**62, "zero": 0, "no": False, "half": 0.5, "blank": "", "list": ["a", "b"]}


def request(extra=None, **options):
    exporter = InMemorySpanExporter()
    tell(exporter, extra, **options)
    return encode_spans(exporter.get_finished_spans())


def root_request(**changes):
    document = json.loads(LINES[1])
    document["resourceSpans"][0]["scopeSpans"][0]["spans"][0] |= changes
    return json.dumps(document).encode()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return bytes([number << 3 | 2]) + varint(len(data)) + data


def test_the_sdks_file_exporter(spans):
    assert_told(spans(EXPORTS / "otlp.jsonl"))


def test_the_sdks_lines_take_the_quick_path():
    assert_told([span for line in LINES for span in otlp_json.quick(line, "file")])


def test_what_the_sdks_http_exporter_posts():
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        tell(OTLPSpanExporter(f"http://127.0.0.1:{server.server_port}/v1/traces"))
        server.shutdown()
    assert_told([span for body in bodies for span in spans_from_protobuf(body, "http")])


ENCODINGS = {
    "protobuf": lambda request: request.SerializeToString(),
    "base64 ids and enum names": MessageToDict,
    "snake case": lambda request: MessageToDict(request, preserving_proto_field_name=True),
    "an array of requests": lambda request: [MessageToDict(request)],
    "pretty": lambda request: json.dumps(MessageToDict(request), indent=2),
    "Tempo": lambda request: {"batches": MessageToDict(request)["resourceSpans"]},
    "before scopes": lambda request: json.dumps(MessageToDict(request)).replace(
        "scopeSpans", "instrumentationLibrarySpans"
    ),
}


@pytest.mark.parametrize("encode", ENCODINGS.values(), ids=ENCODINGS)
def test_every_encoding_keeps_the_spans_and_the_types_of_values(spans, encode):
    found = spans(encode(request(TYPED)))
    assert_told(found)
    kept = {key: found[1].attributes[key] for key in TYPED}
    assert json.dumps(kept) == json.dumps(TYPED)


@pytest.mark.parametrize("encode", [ENCODINGS["protobuf"], MessageToDict])
def test_evicted_attributes_are_counted(spans, encode):
    found = spans(encode(request(TYPED, span_limits=SpanLimits(max_span_attributes=4))))
    assert [span.dropped_attributes for span in found] == [0, len(TYPED)]


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
@pytest.mark.parametrize("as_json", [False, True])
def test_the_collectors_length_prefixed_files(spans, pack, as_json):
    bodies = LINES if as_json else [request().SerializeToString(), b""]
    framed = b"".join(len(packed).to_bytes(4) + packed for packed in map(pack, bodies))
    assert_told(spans(framed))
    assert_told(spans(gzip.compress(framed)))


def test_requests_with_a_varint_before_each(spans):
    body = request().SerializeToString()
    assert len(spans((varint(len(body)) + body) * 3)) == 6


@pytest.mark.parametrize("prefixed", [False, True])
def test_a_half_written_last_request_is_no_error(read, prefixed):
    body = request().SerializeToString()
    whole = len(body).to_bytes(4) + body if prefixed else body
    found, gaps = read(whole + whole[:-9])
    assert_told(found)
    assert [(gap.kind, gap.error) for gap in gaps] == [("cut_short", False)]


@pytest.mark.parametrize("whole_bytes", [10, otlp_protobuf.WHOLE_BYTES])
@pytest.mark.parametrize("order", [1, -1])
def test_protobuf_fields_come_in_any_order(spans, monkeypatch, whole_bytes, order):
    monkeypatch.setattr(otlp_protobuf, "WHOLE_BYTES", whole_bytes)
    (group,) = request().resource_spans
    parts = [
        field(1, group.resource.SerializeToString()),
        field(2, group.scope_spans[0].SerializeToString()),
        field(3, b"https://opentelemetry.io/schemas/1.26.0"),
    ]
    body = field(1, b"".join(parts[::order]))
    assert_told(spans(body))
    assert_told(spans_from_protobuf(body, "http"))


def test_logs_and_metrics_in_the_same_file_are_passed_over(spans):
    assert_told(spans(b"\n".join([b'{"resourceLogs":[{}]}', *LINES, b'{"resourceMetrics":[]}'])))


@pytest.mark.parametrize(
    "changes",
    [
        {"spanId": ROOT.upper()},
        {"spanId": base64.b64encode(bytes.fromhex(ROOT)).decode()},
        {"parentSpanId": ""},
        {"parentSpanId": None},
        {"parentSpanId": "0" * 16},
        {"startTimeUnixNano": START},
        {"startTimeUnixNano": "2026-03-01T09:30:00.25Z"},
        {"fromTheFuture": {"a": [1]}},
    ],
    ids=str,
)
def test_spellings_of_one_json_span(changes):
    assert spans_from_json(root_request(**changes), "http") == spans_from_json(LINES[1], "http")


def test_json_values_as_the_specification_spells_them():
    values = {
        "number": {"intValue": 7},
        "nan": {"doubleValue": "NaN"},
        "bytes": {"bytesValue": "aGk="},
        "empty": {},
        "object": {"kvlistValue": {"values": [{"key": "a_b", "value": {"intValue": "1"}}]}},
        "newer": {"stringValue": "x", "fromTheFuture": 1},
    }
    body = root_request(attributes=[{"key": k, "value": v} for k, v in values.items()])
    (span,) = spans_from_json(body, "http")
    expected = [7, None, "hi", None, {"a_b": 1}, "x"]
    assert span.attributes == dict(zip(values, expected, strict=True))


def test_an_empty_request_is_accepted():
    assert spans_from_protobuf(b"", "http") == []
    for body in (b"{}", b'{"resourceSpans":[]}', b'{"resourceSpans":[{"scopeSpans":[{}]},{}]}'):
        assert spans_from_json(body, "http") == []


def test_a_span_without_an_id_costs_only_itself():
    damaged = request()
    damaged.resource_spans[0].scope_spans[0].spans[0].span_id = bytes(8)
    for gap, span in (
        spans_from_protobuf(damaged.SerializeToString(), "http"),
        spans_from_json(json.dumps(MessageToDict(damaged)).encode(), "http"),
    ):
        assert (type(gap), gap.error, span.span_id) == (Gap, True, ROOT)


def test_a_malformed_resource_costs_no_span():
    gap, span = spans_from_json(LINES[1].replace(b'{"stringValue":"desk"}', b"[]"), "http")
    assert (gap.error, span.span_id) == (True, ROOT)


@pytest.mark.parametrize(
    ("decode", "body", "cause"),
    [
        (spans_from_json, b"", "not valid JSON"),
        (spans_from_json, b"[]", "not a JSON object"),
        (spans_from_json, b'{"resourceSpans": 1}', "not an array"),
        (spans_from_json, b'{"resourceSpans":' + b"[" * 10**5, "nested"),
        (spans_from_json, b"," * (limits.RECORD_VALUES + 1), "smaller batches"),
        (spans_from_protobuf, b"\n\xff", "not valid OTLP"),
        (spans_from_protobuf, b"\n\xff\xff\x7f" + bytes(2**20), "not valid OTLP"),
        (spans_from_protobuf, field(1, field(2, b"\x12\0" * 2**20)), "spans are damaged"),
    ],
    ids=range(8),
)
def test_a_body_that_is_no_request_is_refused(decode, body, cause):
    with pytest.raises(LeaklineError, match=cause):
        decode(body, "http")


def test_a_span_of_millions_of_values_is_refused_unparsed(read):
    swollen = field(2, field(11, b"") * (limits.RECORD_VALUES + 1))
    found, gaps = read(request().SerializeToString() + field(1, field(2, swollen)))
    assert_told(found)
    assert [gap.message for gap in gaps] == [f"A record could not be read: {limits.TOO_MANY}"]


def test_compressed_requests_share_the_files_limit_on_growth(read, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FLOOR", 3 * limits.MIB)
    packed = zstandard.compress(LINES[0] + b" " * limits.MIB)
    found, gaps = read((len(packed).to_bytes(4) + packed) * 1000)
    assert len(found) <= 3
    assert limits.TOO_COMPRESSED in gaps[-1].message
