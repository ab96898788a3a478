"""Log records from the real OTLP exporters, before and after their spans."""

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.grpc.log_exporter import OTLPLogExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter as HttpExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

from tests.server.serving import Server, eventually, judged
from tests.sources.traces.logged import requests, run

JSON = {"content-type": "application/json"}


def pairs(report):
    return [(finding["owner"], finding["exposed_to"]) for finding in report["findings"]]


def test_over_http_and_grpc():
    spans, logs = run()
    with Server("--grpc-port", 0) as up:
        assert HttpExporter(f"{up.url}/v1/logs").export(logs[:3]).name == "SUCCESS"
        OTLPSpanExporter(f"{up.url}/v1/traces").export(spans)
        assert pairs(judged(up.client, 4)) == []
        assert GrpcExporter(up.grpc_address, insecure=True).export(logs[3:]).name == "SUCCESS"
        eventually(lambda: pairs(up.client.get("/api/report").json()))
        report = judged(up.client, 4)
    assert pairs(report) == [("alice", "bob")]
    assert (report["coverage"]["complete"], report["coverage"]["gaps"]) == (1, [])


@pytest.mark.parametrize("order", [1, -1])
def test_as_json_in_either_order(client, order):
    for path, request in [*zip(("traces", "logs"), requests(), strict=True)][::order]:
        reply = client.post(f"/v1/{path}", content=MessageToJson(request), headers=JSON)
        assert (reply.status_code, reply.json()) == (200, {})
    assert pairs(client.get("/api/report").json()) == [("alice", "bob")]


def test_ordinary_log_lines_are_accepted_and_leave_no_trace(client):
    line = {"body": {"stringValue": "started"}, "traceId": "a" * 32, "spanId": "b" * 16}
    body = {"resourceLogs": [{"scopeLogs": [{"logRecords": [line]}]}]}
    assert client.post("/v1/logs", json=body).json() == {}
    coverage = client.get("/api/report").json()["coverage"]
    assert (coverage["traces"], coverage["gaps"]) == (0, [])


def test_a_damaged_record_is_rejected_as_a_log_record(client):
    body = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": 1}]}]}]}
    assert client.post("/v1/logs", json=body).json()["partialSuccess"]["rejectedLogRecords"] == "1"
