import json

import pytest

from tests.sources.traces.formats.story import EVENT, EXPORTS, assert_told

SPANS = json.loads((EXPORTS / "zipkin.json").read_text())


def test_the_sdks_exporter(spans):
    assert_told(spans(EXPORTS / "zipkin.json"))


@pytest.mark.parametrize("indent", [None, 2])
def test_the_apis_list_of_traces(spans, indent):
    assert_told(spans(json.dumps([SPANS[:1], [], SPANS[1:]], indent=indent)))


@pytest.mark.parametrize("form", ['"{}":{}', "{}|{}|0"], ids=["Java", "Collector"])
def test_other_exporters_events(spans, form):
    annotation = {"value": form.format(EVENT[0], json.dumps(EVENT[1]))}
    assert_told(spans([SPANS[0] | {"annotations": [annotation]}, SPANS[1]]))


def test_the_count_of_dropped_attributes(spans):
    (span,) = spans([SPANS[1] | {"tags": {"otel.dropped_attributes_count": "3"}}])
    assert span.dropped_attributes == 3
