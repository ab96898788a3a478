import pytest
from msgspec import structs

import leakline
from leakline.model.coverage import Coverage, Gap
from leakline.report.phrases import summary
from tests.traffic import (
    MORTGAGE,
    ROWS,
    SURGERY,
    audit,
    chat,
    gaps,
    leaks,
    read,
    row,
    scan,
    spans,
    step,
    tool,
    turn,
    write_spans,
)

pytestmark = pytest.mark.usefixtures("scratch")

MODEL = chat(("user", "Hi"))
WHOLE = turn("alice", "Hi", MODEL, tool("clock", "noon")), turn("bob", "Hi", MODEL)


def test_whole_traces_are_complete():
    report = scan(*WHOLE)
    assert (report.coverage.complete, gaps(report)) == (1, {})
    assert summary(report).startswith("No findings.")


@pytest.mark.parametrize(
    ("root", "kind"),
    [
        (turn("carol", "Hi", step("model", kind="LLM")), "no_model_content"),
        (turn("carol", "Hi", step("model", kind="LLM", output__value="Yo")), "no_model_content"),
        (turn("carol", "Hi", MODEL, step("look_up", kind="TOOL")), "no_tool_content"),
        (
            turn(
                "carol",
                "Hi",
                step("s", kind="RETRIEVER", retrieval__documents__0__document__id="d"),
            ),
            "no_tool_content",
        ),
        (step("POST", step("model", kind="LLM"), kind=None, user="carol"), "no_content"),
        (step("POST", MODEL, step("log", user="carol"), kind=None), "steps_without_caller"),
        (step("agent", MODEL, session="s-9"), "no_user"),
        (step("agent", MODEL), "no_ids"),
        (turn("carol", "Hi", step("helper", MODEL, user="default")), "placeholder_below"),
    ],
)
def test_a_trace_judged_in_part_lowers_complete_and_is_the_main_reason(root, kind):
    report = scan(*WHOLE, root)
    assert (report.verdict, gaps(report)) == ("clean", {kind: 1})
    assert report.coverage.complete == pytest.approx(2 / 3)
    assert summary(report).startswith(f"Partly checked: 1 trace {report.coverage.gaps[0].message}.")
    assert "66.6% judged in full" in summary(report)


def test_one_call_traced_twice_needs_its_content_once():
    wrapped = turn("carol", "Hi", step("call_llm", MODEL, kind="LLM"))
    assert scan(*WHOLE, wrapped).coverage.complete == 1


def test_traces_without_agent_activity_count_for_nothing():
    idle = step("GET /health", kind=None), step("GET /me", kind=None, user="carol")
    coverage = scan(*WHOLE, *idle).coverage
    assert (coverage.complete, coverage.share, coverage.main_gap) == (1, 0.75, None)
    alone = scan(*idle).coverage
    assert (alone.complete, alone.main_gap.kind) == (0, "no_ids")


def test_nothing_is_complete_without_content_or_the_boundarys_id():
    assert scan(*WHOLE, content=False).coverage.complete == 0
    assert scan(*WHOLE, boundary="tenant").coverage.complete == 0


def test_reads_that_could_not_be_judged_lower_complete():
    reads = [read("r1", "bob", item_id="m2"), read("r2", "bob", item_id="elsewhere")]
    coverage = audit(ROWS, reads).coverage
    assert (coverage.complete, coverage.main_gap.kind) == (0.5, "unknown_items")


@pytest.mark.parametrize(
    ("gap", "complete"),
    [
        (Gap("k", "m", "r", 5, "row"), 1),
        (Gap("k", "m", "r", 5, "row", incomplete=True), 0.75),
        (Gap("k", "m", "r", 50, "row", incomplete=True), 0),
        (Gap("k", "m", "r", line=7, error=True), 0.95),
        (Gap("k", "m", "r", 1, "page", incomplete=True), 0),
    ],
)
def test_a_gap_added_later_lowers_complete(gap, complete):
    coverage = Coverage(items=20, judged_items=20, complete=1.0)
    assert structs.replace(coverage, gaps=(gap,)).complete == complete


def request(user, question, *children):
    model = chat(("user", question))
    return step("run", (*model[:2], children), user=user, input__value=question)


def scan_nested(inner, *, outlives):
    """Bob's own trace, then `inner` under the model call of Alice's."""
    found = spans(request("bob", SURGERY), request("alice", "Hello", inner))
    if outlives:
        nested = next(s for s in found if s["name"] == inner[0] and s["parentSpanId"])
        nested["endTimeUnixNano"] = str(int(nested["endTimeUnixNano"]) + 60 * 10**9)
    return leakline.scan(write_spans("t.jsonl", found))


@pytest.mark.parametrize("user", ["bob", None])
def test_requests_nested_by_the_tracer_are_a_gap_and_no_finding(user):
    report = scan_nested(request(user, SURGERY), outlives=True)
    assert (report.findings, gaps(report)) == ((), {"interleaved": 1})
    assert report.coverage.complete == 0.5


def test_what_crosses_into_a_nested_request_is_still_found():
    report = scan_nested(request("carol", MORTGAGE, tool("recall", SURGERY)), outlives=True)
    assert [leak[:2] for leak in leaks(report.findings)] == [("bob", "carol")]


def test_a_sub_agent_is_not_taken_for_a_nested_request():
    delegated = scan_nested(request("bob", "Hello"), outlives=True)
    assert leaks(delegated.findings) == [("bob", "alice", "drift")]
    awaited = scan_nested(request(None, SURGERY), outlives=False)
    assert [leak[:2] for leak in leaks(awaited.findings)] == [("bob", "alice")]


def test_rows_without_a_tenant_are_a_gap_at_that_boundary():
    rows = [row("m1", "alice", SURGERY, tenant_id="acme"), row("m2", "bob", MORTGAGE)]
    coverage = audit(rows, boundary="tenant").coverage
    assert (coverage.complete, coverage.main_gap.kind) == (0.5, "no_tenant")


def test_long_text_under_an_unknown_attribute_is_named():
    beside = scan(*WHOLE, turn("carol", "Hi", MODEL, step("log", kind=None, app__note=SURGERY)))
    assert (beside.coverage.complete, gaps(beside)) == (1, {"unknown_attribute": 1})
    instead = scan(*WHOLE, turn("carol", "Hi", step("model", kind="LLM", app__note=SURGERY)))
    assert gaps(instead) == {"unknown_attribute": 1}
    assert "Partly checked: 1 trace held long text under app.note" in summary(instead)


def test_masked_content_is_not_whole():
    report = scan(*WHOLE, turn("carol", "Hi", chat(("user", "[REDACTED]"))))
    assert (report.coverage.complete < 1, gaps(report)) == (True, {"hidden_content": 1})
