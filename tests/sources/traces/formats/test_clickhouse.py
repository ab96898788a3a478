import pytest

from tests.sources.traces.formats.story import EXPORTS, assert_told


@pytest.mark.parametrize("path", sorted(EXPORTS.glob("clickhouse-*")), ids=lambda path: path.name)
def test_what_clickhouse_writes(spans, path):
    assert_told(spans(path))


def test_a_row_of_types_is_reported_and_the_rest_is_read(read):
    header, rows = (EXPORTS / "clickhouse-map.csv").read_text("utf-8").split("\n", 1)
    found, gaps = read(f'{header}\n"DateTime64(9)","String","String"\n{rows}')
    assert_told(found)
    assert [(gap.line, gap.error) for gap in gaps] == [(2, True)]
