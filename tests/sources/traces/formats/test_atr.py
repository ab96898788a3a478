import json

import pytest

from leakline.sources.traces.formats import atr
from tests.sources.traces.formats.story import EXPORTS, START, assert_told

FIRST = {"id": "a1", "kind": "AGENT", "attributes": {"user.id": "alice", "tool.args": {"n": 1}}}
SECOND = {"id": "t1", "kind": "CHAIN", "span.kind": "TOOL", "parent_id": "a1"}


def test_only_the_spans_are_required(spans):
    first, second = spans({"spans": [FIRST, SECOND]})
    assert (first.kind, first.start, first.attributes) == ("AGENT", None, FIRST["attributes"])
    assert (second.kind, second.parent_id, second.trace_id) == ("TOOL", "a1", first.trace_id)


@pytest.mark.parametrize("more", [{}, {"id": "0xab"}, {"id": "AB"}, {"id": 7}, {"start_time": 5}])
@pytest.mark.parametrize("trace", [{}, {"trace_id": "T-1"}])
def test_the_quick_path_and_the_general_one_agree(spans, trace, more):
    document = trace | {"spans": [FIRST | more, SECOND]}
    assert spans(document) == spans(json.dumps(document, indent=1, sort_keys=True))


def test_a_plain_line_takes_the_quick_path():
    line = json.dumps({"trace_id": "t", "spans": [FIRST | {"start_time": START}]}).encode()
    assert [span.start for span in atr.FORMAT.quick(line, "file")] == [START]


def test_documents_without_a_trace_id_are_separate_traces(spans):
    first, second = spans([{"spans": [FIRST]}, {"spans": [SECOND]}])
    assert first.trace_id != second.trace_id


def test_a_spans_own_trace_id_counts(spans):
    found = spans({"spans": [FIRST | {"trace_id": "t-1"}, FIRST | {"trace_id": "t-2"}]})
    assert [span.trace_id for span in found] == ["t-1", "t-2"]


def test_another_formats_spans_under_the_same_key(spans):
    assert_told(spans({"spans": json.loads((EXPORTS / "zipkin.json").read_text())}))


@pytest.mark.parametrize("damaged", [None, {}, {"id": "x", "attributes": "text"}, {"id": []}])
def test_a_malformed_span_is_an_error_and_costs_only_itself(read, damaged):
    found, (gap,) = read({"spans": [damaged, FIRST]})
    assert ([span.span_id for span in found], gap.error, gap.line) == (["a1"], True, 1)
