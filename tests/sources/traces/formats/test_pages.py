"""A saved page of an API is a gap unless the rest of the listing was saved with it."""

import json

import pytest

import leakline
from leakline.sources.files import limits
from tests.sources.traces.formats.story import TRACE

TIME = "2026-03-01T09:30:00Z"


def phoenix(number, last):
    span = {"id": f"Span:{number}", "span_kind": "LLM", "start_time": TIME}
    span["context"] = {"trace_id": TRACE, "span_id": f"{number:016}"}
    return {"data": [span], "next_cursor": None if last else f"Span:{number + 1}"}


def observation(number):
    return {"id": f"o{number}", "traceId": TRACE, "type": "SPAN", "startTime": TIME}


def run(number):
    return {"id": f"r{number}", "run_type": "chain"}


def datadog(number, last):
    span = {"span_id": str(number), "trace_id": TRACE, "start_ns": 1}
    page = None if last else {"after": f"c{number}"}
    return {"data": [{"id": "1", "type": "span", "attributes": span}], "meta": {"page": page}}


def mlflow(number, last):
    spans = [{"trace_id": TRACE, "span_id": f"s{number}"}]
    trace = {"info": {"trace_id": f"tr-{number}"}, "data": {"spans": spans}}
    return {"traces": [trace]} | ({} if last else {"next_page_token": f"c{number}"})


def opik(number, last):
    span = {"id": f"s{number}", "trace_id": TRACE, "start_time": TIME, "last_updated_at": TIME}
    return {"page": number, "size": 1, "total": 3, "content": [span]}


PAGES = {
    "phoenix": phoenix,
    "langfuse 1": lambda n, last: {"data": [observation(n)], "meta": {"page": n, "totalPages": 3}},
    "opik": opik,
    "langfuse 2": lambda n, last: {"data": [observation(n)], "meta": {} if last else {"cursor": n}},
    "langsmith 1": lambda n, last: {"runs": [run(n)], "cursors": {"next": None if last else n}},
    "langsmith 2": lambda n, last: {"items": [run(n)], "next_cursor": None if last else f"c{n}"},
    "datadog": datadog,
    "mlflow": mlflow,
}


def gaps_of(folder, *pages, **settings):
    for position, page in enumerate(pages):
        (folder / f"{position}.json").write_text(json.dumps(page))
    coverage = leakline.scan(folder, **settings).coverage
    assert coverage.spans == len(pages)
    return [gap for gap in coverage.gaps if gap.kind == "next_page"]


@pytest.mark.parametrize("api", PAGES)
def test_a_first_page_alone_is_a_gap(api, tmp_path):
    (gap,) = gaps_of(tmp_path, PAGES[api](1, False))
    assert gap.incomplete
    assert gap.source.endswith("0.json")


@pytest.mark.parametrize("api", PAGES)
def test_all_pages_in_any_order_are_no_gap(api, tmp_path):
    assert gaps_of(tmp_path, *(PAGES[api](n, n == 3) for n in (2, 3, 1))) == []


@pytest.mark.parametrize("api", ["phoenix", "langfuse 1", "opik"])
def test_a_missing_middle_page_shows_where_pages_can_be_told_apart(api, tmp_path):
    assert gaps_of(tmp_path, PAGES[api](1, False), PAGES[api](3, True))


def test_pages_that_fall_to_different_processes(tmp_path):
    pages = [phoenix(number, number == 6) for number in (1, 2, 3, 4, 6)]
    (gap,) = gaps_of(tmp_path, *pages, workers=2)
    assert gap.source.endswith("3.json")


def test_the_last_page_of_another_api_does_not_count(tmp_path):
    assert gaps_of(tmp_path, PAGES["langfuse 2"](1, False), phoenix(1, True))


@pytest.mark.parametrize("last", [False, True])
def test_the_cursor_of_a_page_too_large_to_decode_at_once(read, monkeypatch, last):
    monkeypatch.setattr(limits, "WHOLE_BYTES", 100_000)
    page = phoenix(1, last)
    found, gaps = read(page | {"data": page["data"] * 3000})
    assert (len(found), [gap.kind for gap in gaps]) == (3000, [] if last else ["next_page"])
