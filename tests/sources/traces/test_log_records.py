import json
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

import leakline
from leakline.sources.traces.formats import otlp_protobuf
from tests.sources.traces.logged import requests, run
from tests.traffic import SURGERY, gaps, spans, step, write_lines, write_spans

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
    traces, logs = requests()
    files = [saved("a", traces, encoding=encoding), saved("b", logs, encoding=encoding)]
    assert_joined(leakline.scan(files[::order]))


@pytest.mark.parametrize("order", [1, -1])
def test_records_join_their_spans_across_runs(order):
    first, second = requests()[::order]
    assert not leakline.scan(saved("a", first), state="state").findings
    assert_joined(leakline.scan(saved("b", second), state="state"))


def test_records_that_come_singly_backwards_and_twice():
    traces, logs = run()
    singly = [encode_logs([record]) for record in reversed(logs)]
    assert_joined(leakline.scan(saved("a", *singly, encode_spans(traces), *singly)))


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
    traces, logs = requests()
    logs.resource_logs[0].scope_logs[0].log_records[1].ClearField("span_id")
    assert gaps(leakline.scan(saved("a", traces, logs)))["logs_without_span"] == 1


def adk_run(user, question, answer):
    """By default ADK's content is on a span above the one whose records name the user."""
    request = {"contents": [{"role": "user", "parts": [{"text": question}]}]}
    call = step(
        "call_llm",
        step("generate_content", kind="LLM"),
        kind=None,
        gcp__vertex__agent__llm_request=json.dumps(request),
        gcp__vertex__agent__llm_response=answer,
    )
    return step("invoke_agent", call, kind="AGENT", gen_ai__conversation__id=f"s-{user}")


def test_the_user_on_a_model_calls_records_is_the_caller_of_the_whole_run():
    found = spans(adk_run("alice", SURGERY, "Noted."), adk_run("bob", "Hi", SURGERY))
    calls = (span for span in found if span["name"] == "generate_content")
    records = [
        {
            "eventName": "gen_ai.user.message",
            "traceId": span["traceId"],
            "spanId": span["spanId"],
            "attributes": [{"key": "user.id", "value": {"stringValue": user}}],
            "body": {"stringValue": "<elided>"},
        }
        for user, span in zip(("alice", "bob"), calls, strict=True)
    ]
    logs = write_lines("logs", [{"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}])
    report = leakline.scan([write_spans("spans", found), logs])
    assert [(f.owner, f.exposed_to) for f in report.findings] == [("alice", "bob")]
    assert (report.coverage.complete, gaps(report)) == (1, {})
