"""Jaeger itself is not run: these are the shapes that its API documents."""

import pytest

from tests.sources.traces.formats import story
from tests.sources.traces.formats.story import CHILD, ROOT, SECOND, START, TRACE, assert_told


def tags(attributes):
    return [{"key": key, "type": "string", "value": value} for key, value in attributes.items()]


def span(span_id, name, start, seconds, attributes, **more):
    return {
        "traceID": TRACE,
        "spanID": span_id,
        "operationName": name,
        "references": [],
        "startTime": start // 1000,
        "duration": seconds * 10**6,
        "tags": tags(attributes),
        "logs": [],
        "processID": "p1",
        "warnings": None,
    } | more


def reference(kind, span_id, trace_id=TRACE):
    return {"refType": kind, "traceID": trace_id, "spanID": span_id}


def trace(*references):
    log = {"fields": tags({"event": story.EVENT[0]} | story.EVENT[1])}
    more = {"references": references, "logs": [log]}
    return {
        "traceID": TRACE,
        "spans": [
            span(ROOT, "supervisor", START, 3, story.ROOT_ATTRIBUTES),
            span(CHILD, "search", START + SECOND, 1, story.CHILD_ATTRIBUTES, **more),
        ],
        "processes": {"p1": {"serviceName": "desk", "tags": []}},
    }


def test_a_reply_of_the_api_or_one_trace_of_it(spans):
    told = trace(reference("CHILD_OF", ROOT))
    assert_told(spans({"data": [told], "total": 0, "errors": None}))
    assert_told(spans(told))


@pytest.mark.parametrize(
    ("references", "parent"),
    [
        ([reference("FOLLOWS_FROM", ROOT)], ROOT),
        ([reference("FOLLOWS_FROM", "ab"), reference("CHILD_OF", ROOT)], ROOT),
        ([reference("FOLLOWS_FROM", ROOT, trace_id="f" * 32)], None),
    ],
)
def test_which_reference_is_the_parent(spans, references, parent):
    assert spans(trace(*references))[1].parent_id == parent
