import json

from tests.sources.traces.formats.story import CHILD, ROOT, START, TRACE

TIME = "2026-03-01T09:30:00.250Z"


def observation(id, parent=None, original=None, **more):
    metadata = {"attributes": original, "resourceAttributes": {"service.name": "desk"}}
    return {
        "id": id,
        "traceId": TRACE,
        "parentObservationId": parent,
        "type": "SPAN",
        "startTime": TIME,
        "metadata": json.dumps(metadata) if original else None,
    } | more


def download(*observations, user="alice"):
    trace = {"id": TRACE, "timestamp": TIME, "userId": user, "sessionId": "s-1"}
    return {"trace": trace, "observations": observations}


def users(spans):
    return {span.span_id: span.attributes.get("user.id") for span in spans}


def test_the_traces_ids_go_on_its_root_only(spans):
    found = spans(download(observation(ROOT), observation(CHILD, ROOT)))
    assert users(found) == {ROOT: "alice", CHILD: None}
    assert {(span.trace_id, span.start) for span in found} == {(TRACE, START)}


def test_drift_survives_although_the_trace_holds_the_last_user_seen(spans):
    root = observation(ROOT, None, {"user.id": "alice"})
    found = spans(download(root, observation(CHILD, ROOT, {"user.id": "bob"}), user="bob"))
    assert users(found) == {ROOT: "alice", CHILD: "bob"}
    assert found[0].resource == {"service.name": "desk"}


def test_several_roots_hang_from_the_trace(spans):
    *roots, top = spans(download(observation(ROOT), observation(CHILD)))
    assert [root.parent_id for root in roots] == [top.span_id] * 2
    assert top.attributes == {"user.id": "alice", "session.id": "s-1"}


def test_rows_of_the_api(spans):
    rows = [observation(ROOT, userId="alice"), observation(CHILD, ROOT, userId="bob")]
    assert users(spans({"data": rows, "meta": {}})) == {ROOT: "alice", CHILD: "bob"}


def test_blob_exports_join_their_traces_and_observations(spans):
    (top,) = spans(
        {"id": TRACE, "timestamp": TIME, "user_id": "alice", "session_id": None, "tags": []}
    )
    (root,) = spans({"id": ROOT, "trace_id": TRACE, "type": "SPAN", "start_time": TIME})
    assert (root.trace_id, root.parent_id) == (top.trace_id, top.span_id)
    assert top.attributes == {"user.id": "alice"}


def test_a_generations_prompt_keeps_its_roles(spans):
    prompt = json.dumps(json.dumps([{"role": "user", "content": "Hello"}]))
    (span,) = spans(download(observation(ROOT, type="GENERATION", input=prompt)))
    assert span.kind == "LLM"
    assert span.attributes["llm.input_messages.0.message.role"] == "user"


def test_attributes_that_the_api_cut_short_are_a_gap(read):
    found, (gap,) = read(observation(ROOT, metadata={"attributes": '{"user.id": "al'}))
    assert (len(found), gap.error) == (1, False)
    assert "expandMetadata" in gap.remedy


def test_real_downloads(spans, shared):
    paths = sorted(shared.glob("data/traces/public/langfuse-*.json"))
    assert paths
    for path in paths:
        found = spans(path)
        ids = {span.span_id for span in found}
        assert ids >= {o["id"] for o in json.loads(path.read_bytes())["observations"]}
        assert [span.parent_id for span in found if span.parent_id not in ids] == [None]


def test_version_4_downloads_give_each_observation_its_own_user(spans):
    rows = [observation(ROOT, userId="alice"), observation(CHILD, ROOT, userId="bob")]
    assert users(spans({"observations": rows, "scores": []})) == {ROOT: "alice", CHILD: "bob"}


def test_a_download_too_large_to_hold_content_is_a_gap(read):
    row = observation(ROOT, userId="alice")
    del row["metadata"]
    found, (gap,) = read({"observations": [row], "scores": []})
    assert users(found) == {ROOT: "alice"}
    assert (gap.kind, gap.unit, gap.incomplete) == ("content_left_out", "span", True)


def test_a_sessions_download_names_its_traces_but_not_their_steps(read):
    traces = [{"id": TRACE, "timestamp": TIME, "userId": "alice"}]
    (span,), (gap,) = read({"id": "s-1", "projectId": "p", "traces": traces})
    assert span.attributes == {"user.id": "alice", "session.id": "s-1"}
    assert "without their observations" in gap.message


def test_version_4_cuts_each_attribute_on_its_own(read):
    _, (gap,) = read(observation(ROOT, metadata={"attributes.input.value": "a" * 200}))
    assert gap.kind == "shortened_metadata"
