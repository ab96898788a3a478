"""MLflow, Datadog, Weave and Opik: what their real SDKs wrote, in each layout that they export."""

import csv
import gzip
import io
import json
from operator import attrgetter

import leakline
from tests.recordings.renew import HERE


def text_of(stack):
    return gzip.decompress((HERE / f"data/{stack}.leaking.gz").read_bytes()).decode()


def recorded(stack):
    return [json.loads(line) for line in text_of(stack).splitlines()]


def mlflow_rows():
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    return list(csv.DictReader(io.StringIO(text_of("mlflow"))))


def mlflow_traces():
    return [json.loads(row["trace"]) for row in mlflow_rows()]


def as_csv(rows):
    writer = csv.DictWriter(out := io.StringIO(), sorted({key for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def in_order(spans):
    return sorted(spans, key=attrgetter("start"))


def test_mlflow_puts_the_traces_user_and_session_on_its_root(spans):
    root, *steps = in_order(spans(mlflow_traces()[0]))
    assert (root.attributes["user.id"], root.attributes["session.id"]) == ("dave", "dave-chat-2")
    assert {(step.parent_id, step.attributes.get("user.id")) for step in steps} == {
        (root.span_id, None)
    }
    assert steps[0].attributes["model"] == "gpt-4o-mini"  # no longer in JSON's quotes


def test_mlflows_dataframe_with_and_without_its_column_of_json(spans):
    expected = spans(mlflow_traces())
    assert spans(text_of("mlflow")) == expected
    assert spans(as_csv([row | {"trace": "Trace(id)"} for row in mlflow_rows()])) == expected


def test_mlflow_2(spans):
    def span(id, parent):
        context = {"trace_id": "0x" + "a" * 32, "span_id": id}
        return {"context": context, "parent_id": parent, "start_time": 10**18, "attributes": {}}

    info = {"request_id": "r1", "request_metadata": {"mlflow.trace.user": "alice"}}
    child, root = spans({"info": info, "data": {"spans": [span("0x1", None), span("0x2", "0x1")]}})
    assert (child.parent_id, root.span_id, root.attributes) == ("1", "1", {"user.id": "alice"})


def test_mlflows_search_results_are_a_gap_unless_the_spans_are_there_too(read):
    traces = mlflow_traces()[:2]
    listing = {"traces": [trace["info"] for trace in traces]}
    _, (gap,) = read([listing, traces[0]])
    assert (gap.kind, gap.unit, gap.incomplete) == ("content_left_out", "trace", True)
    assert read([listing, *traces])[1] == []


def datadog_spans():
    return [span for request in recorded("datadog") for sent in request for span in sent["spans"]]


def test_datadogs_roles_tool_results_and_ids(spans):
    root, _, tool, model = in_order(spans(datadog_spans()))[-4:]
    assert (root.parent_id, root.attributes["user.id"]) == (None, "dave")
    assert (tool.kind, tool.parent_id, model.kind) == ("TOOL", root.span_id, "LLM")
    assert model.attributes["llm.input_messages.3.message.role"] == "tool"
    assert "LG-31786" in model.attributes["llm.input_messages.3.message.content"]


def test_datadogs_export_and_intake_apis(spans):
    sent = datadog_spans()
    exported = [
        {key: value for key, value in span.items() if key != "meta"}
        | {key: span["meta"].get(key) for key in ("input", "output", "metadata")}
        | {"span_kind": span["meta"]["span"]["kind"]}
        for span in sent
    ]
    page = [{"id": span["span_id"], "type": "span", "attributes": span} for span in exported]
    assert spans({"data": page, "meta": {"page": None}}) == spans(sent)
    batch = {"ml_app": "shop", "tags": ["usr.id:zoe"], "spans": [sent[0] | {"tags": []}]}
    (span,) = spans({"data": {"type": "span", "attributes": batch}})
    assert span.attributes["user.id"] == "zoe"


def test_datadogs_documents(spans):
    meta = {"span": {"kind": "retrieval"}, "output": {"documents": [{"id": "m1", "text": "Hi"}]}}
    (span,) = spans(datadog_spans()[0] | {"meta": meta})
    assert span.attributes["retrieval.documents.0.document.id"] == "m1"
    assert span.attributes["retrieval.documents.0.document.content"] == "Hi"


def test_weaves_developer_is_not_the_user(spans):
    root, model, tool, _ = in_order(spans([c | {"wb_user_id": "dev"} for c in recorded("weave")]))[
        -4:
    ]
    assert (root.name, model.kind, tool.kind) == ("chat", "LLM", "TOOL")
    assert root.attributes["metadata"] == {"user_id": "dave", "thread_id": "dave-chat-2"}


def pairs_in(folder):
    report = leakline.scan(folder)
    assert report.coverage.complete == 1
    return {(finding.owner, finding.exposed_to) for finding in report.findings}


def test_weaves_calls_spread_over_columns(tmp_path):
    def cells(key, value):
        if not isinstance(value, dict):
            return {key: value}
        return {f"{key}.{k}": v if isinstance(v, str) else json.dumps(v) for k, v in value.items()}

    rows = [
        {name: cell for pair in call.items() for name, cell in cells(*pair).items()}
        for call in recorded("weave")
    ]
    (tmp_path / "calls.csv").write_text(as_csv(rows), "utf-8")
    assert pairs_in(tmp_path) == {("alice", "bob"), ("carol", "dave")}


def test_opiks_traces_need_their_spans(tmp_path):
    exports = recorded("opik")
    (tmp_path / "traces.json").write_text(json.dumps([export["trace"] for export in exports]))
    assert "content_left_out" in {gap.kind for gap in leakline.scan(tmp_path).coverage.gaps}
    (tmp_path / "spans.json").write_text(json.dumps([s for e in exports for s in e["spans"]]))
    assert pairs_in(tmp_path) == {("alice", "bob"), ("carol", "dave")}


def test_a_system_prompt_beside_the_messages_is_not_lost(spans):
    given = {"system": "Alice's memory", "messages": [{"role": "user", "content": "Hello"}]}
    (span,) = spans(recorded("opik")[0]["spans"][0] | {"type": "llm", "input": given})
    assert "Alice's memory" in span.attributes["input.value"]
    assert not any(key.startswith("llm.input_messages") for key in span.attributes)
