"""Seeded damage to real exports. Whatever comes of it is spans, gaps or one clear refusal."""

import json
import random
import zlib

import msgspec
import pytest
from google.protobuf.json_format import MessageToDict

from leakline.model.errors import LeaklineError
from leakline.sources.files.values import LATEST
from leakline.sources.traces.formats.otlp import (
    logs_from_protobuf,
    spans_from_json,
    spans_from_protobuf,
)
from tests.fuzzing import ROUNDS, with_an_odd_value, with_damaged_bytes
from tests.sources.traces import logged
from tests.sources.traces.formats import (
    test_atr,
    test_console,
    test_jaeger,
    test_langfuse,
    test_otlp,
    test_platforms,
)
from tests.sources.traces.formats.story import CHILD, EXPORTS, ROOT, TRACE

PROTOBUF = test_otlp.request(test_otlp.TYPED).SerializeToString()
_, LOGS = logged.requests()
for record in LOGS.resource_logs[0].scope_logs[0].log_records:  # the SDK's are new in each run
    record.trace_id, record.span_id = bytes.fromhex(TRACE), bytes.fromhex(ROOT)
    record.time_unix_nano = record.observed_time_unix_nano = 1_772_323_200 * 10**9
LOGS.resource_logs[0].ClearField("resource")
DOCUMENTS = {
    "atr": {"spans": [test_atr.FIRST, test_atr.SECOND | {"start_time": 1}]},
    "clickhouse": json.loads((EXPORTS / "clickhouse-map.json").read_bytes())["data"],
    "console": json.JSONDecoder().raw_decode(test_console.printed())[0],
    "jaeger": {"data": [test_jaeger.trace(test_jaeger.reference("CHILD_OF", ROOT))]},
    "langfuse": test_langfuse.download(
        test_langfuse.observation(ROOT, type="GENERATION", input=[{"role": "a", "content": "b"}]),
        test_langfuse.observation(CHILD, ROOT, metadata={"attributes": {"user.id": "bob"}}),
    ),
    "langsmith": {
        "id": ROOT,
        "run_type": "retriever",
        "outputs": {"documents": [{"page_content": "a", "metadata": {"owner": "bob"}}]},
        "extra": {"metadata": {"user_id": "alice"}},
        "child_runs": [{"id": CHILD, "run_type": "llm", "start_time": "2026-03-01T09:30:00"}],
    },
    "langfuse 4": {"observations": [test_langfuse.observation(ROOT, userId="alice")], "scores": []},
    "langsmith log": test_platforms.recorded("langsmith")[-2:],
    "datadog": test_platforms.recorded("datadog")[0][-3:],
    "mlflow": test_platforms.mlflow_traces()[0],
    "opik": test_platforms.recorded("opik")[0],
    "page": {"page": 1, "total": 2, "content": test_platforms.recorded("opik")[0]["spans"][:1]},
    "weave": test_platforms.recorded("weave")[-2:],
    "otlp": json.loads(test_otlp.LINES[0]),
    "otlp logs": MessageToDict(LOGS),
    "phoenix": {
        "context": {"trace_id": TRACE, "span_id": ROOT},
        "span_kind": "LLM",
        "attributes": {"metadata.user_id": 7, "llm": {"input_messages": [{"message.role": "a"}]}},
        "events": [{"name": "a", "attributes": {"b": 1}}],
    },
    "zipkin": json.loads((EXPORTS / "zipkin.json").read_bytes()),
}
FILES = {
    **{name: json.dumps(document).encode() for name, document in DOCUMENTS.items()},
    **{path.name: path.read_bytes() for path in sorted(EXPORTS.glob("clickhouse-map.*"))},
    "mlflow.csv": test_platforms.as_csv(test_platforms.mlflow_rows()[:1]).encode(),
    "protobuf": PROTOBUF,
    "protobuf logs": LOGS.SerializeToString(),
    "framed": (len(PROTOBUF).to_bytes(4) + PROTOBUF) * 2,
    "gzip": zlib.compress(PROTOBUF, wbits=31),
    "pretty": json.dumps(DOCUMENTS["otlp"], indent=1).encode(),
}


def assert_sound(read, content):
    try:
        spans, gaps = read(content)
    except LeaklineError:
        return
    assert spans or gaps
    msgspec.json.encode([spans, gaps])  # fails on a lone surrogate or a stray type
    for span in spans:
        assert all(isinstance(id, str) and id for id in (span.trace_id, span.span_id))
        assert all(abs(time or 0) <= LATEST for time in (span.start, span.end))
        assert all(isinstance(key, str) for key in [*span.attributes, *span.resource])


@pytest.mark.parametrize("name", FILES)
def test_damaged_bytes(read, name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        assert_sound(read, with_damaged_bytes(FILES[name], chance))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_values_of_the_wrong_type(read, name):
    chance = random.Random(name)
    for _ in range(ROUNDS):
        assert_sound(read, json.dumps(with_an_odd_value(DOCUMENTS[name], chance)))


@pytest.mark.parametrize(
    ("decode", "name"),
    [
        (spans_from_json, "otlp"),
        (spans_from_protobuf, "protobuf"),
        (spans_from_json, "otlp logs"),
        (logs_from_protobuf, "protobuf logs"),
    ],
)
def test_damaged_requests(decode, name):
    chance, refused = random.Random(name), 0
    for _ in range(ROUNDS):
        try:
            msgspec.json.encode(decode(with_damaged_bytes(FILES[name], chance), "http"))
        except LeaklineError:
            refused += 1
    assert 0 < refused < ROUNDS
