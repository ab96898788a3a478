import json

import pytest

from tests.sources.traces.formats.story import EXPORTS, ROOT, TRACE

HEADER = "context.trace_id,context.span_id"
COMPARED = ("user.id", "session.id", "input.value", "output.value")


def essence(span):
    """What Phoenix must hand back as the SDK sent it. Its JSON lines keep only milliseconds."""
    attributes = span.attributes
    return {
        "place": (span.trace_id, span.parent_id, span.name, span.start // 10**6),
        "kind": span.kind or attributes["openinference.span.kind"],
        "texts": {
            key: value
            for key, value in attributes.items()
            if key in COMPARED or key.endswith((".content", ".role", "document.id"))
        },
    }


@pytest.mark.parametrize("path", sorted(EXPORTS.glob("*.phoenix*")), ids=lambda path: path.name)
def test_each_export_holds_the_spans_that_phoenix_was_sent(spans, path):
    (sent,) = EXPORTS.glob(f"{path.name.split('.')[0]}.otlp.*")
    expected = {span.span_id: essence(span) for span in spans(sent)}
    assert len(expected) > 40
    assert {span.span_id: essence(span) for span in spans(path)} == expected


@pytest.mark.parametrize("layout", ["phoenix-rest.json", "phoenix.csv", "phoenix.jsonl"])
def test_documents_keep_their_owners(spans, layout):
    def owners(name, parse):
        key = "retrieval.documents.0.document.metadata"
        found = spans(EXPORTS / f"langgraph-leaky-retriever.{name}.gz")
        return {s.span_id: parse(s.attributes[key])["owner"] for s in found if key in s.attributes}

    assert len(expected := owners("otlp.jsonl", json.loads)) == 3
    assert owners(layout, dict) == expected


def test_an_id_that_pandas_made_a_float(spans):
    (span,) = spans(f"{HEADER},attributes.user.id\n{TRACE},{ROOT},7001.0\n")
    assert span.attributes == {"user.id": "7001"}


def test_what_a_user_typed_stays_text(spans):
    (span,) = spans(f"{HEADER},attributes.input.value\n{TRACE},{ROOT},{{'a': 1}}\n")
    assert span.attributes == {"input.value": "{'a': 1}"}


def test_documents_that_a_spreadsheet_cut_off_are_reported(read):
    rows = f"{TRACE},ab,[]\n{TRACE},{ROOT},[{{'document.content': 'Bob\n"
    _, (gap,) = read(f"{HEADER},attributes.retrieval.documents\n{rows}")
    assert (gap.line, gap.error) == (3, True)
