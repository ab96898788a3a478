from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common._log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

import leakline
from leakline.sources.traces.formats import otlp_protobuf
from tests.sources.traces.logged import requests, run
from tests.traffic import gaps

pytestmark = pytest.mark.usefixtures("scratch")

ENCODINGS = {
    "json": lambda request: MessageToJson(request, indent=None).encode() + b"\n",
    "indented": lambda request: MessageToJson(request, preserving_proto_field_name=True).encode(),
    "protobuf": lambda request: request.SerializeToString(),
    "framed": lambda request: request.ByteSize().to_bytes(4) + request.SerializeToString(),
}


def saved(name, *requests, encoding="json"):
    Path(name).write_bytes(b"".join(map(ENCODINGS[encoding], requests)))
    return name


def assert_joined(report):
    assert [(f.owner, f.exposed_to) for f in report.findings] == [("alice", "bob")]
    assert (report.coverage.spans, report.coverage.complete, gaps(report)) == (4, 1, {})


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("order", [1, -1])
def test_records_join_their_spans_across_files(encoding, order):
    spans, logs = requests()
    files = [saved("a", spans, encoding=encoding), saved("b", logs, encoding=encoding)]
    assert_joined(leakline.scan(files[::order]))


@pytest.mark.parametrize("order", [1, -1])
def test_records_join_their_spans_across_runs(order):
    first, second = requests()[::order]
    assert not leakline.scan(saved("a", first), state="state").findings
    assert_joined(leakline.scan(saved("b", second), state="state"))


def test_records_that_come_singly_backwards_and_twice():
    spans, logs = run()
    singly = [encode_logs([record]) for record in reversed(logs)]
    assert_joined(leakline.scan(saved("a", *singly, encode_spans(spans), *singly)))


def test_a_request_too_large_to_parse_at_once(monkeypatch):
    monkeypatch.setattr(otlp_protobuf, "WHOLE_BYTES", 10)
    assert_joined(leakline.scan(saved("a", *requests(), encoding="framed")))


def test_a_user_who_is_named_only_in_the_records():
    assert_joined(leakline.scan(saved("a", *requests(user_in_logs=True))))


def test_spans_without_their_records_are_not_complete():
    assert leakline.scan(saved("a", requests()[0])).coverage.complete == 0


def test_records_without_their_spans_are_a_gap():
    report = leakline.scan(saved("a", requests()[1]))
    assert (report.verdict, gaps(report)["missing_parents"]) == ("unchecked", 2)


def test_a_message_that_names_no_span_is_a_gap():
    spans, logs = requests()
    logs.resource_logs[0].scope_logs[0].log_records[1].ClearField("span_id")
    assert gaps(leakline.scan(saved("a", spans, logs)))["logs_without_span"] == 1
