import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakline.sources.files import limits
from leakline.sources.files.files import HEAD_BYTES
from leakline.sources.files.json_scanner import scan
from leakline.sources.files.record import Record

ROWS = [{"id": n, "content": f'"{n}", {{[', "tags": [{"id": "x"}]} for n in (1, 2, 3)]
LAYOUTS = {
    "lines": lambda rows: "".join(json.dumps(row) + "\n" for row in rows),
    "array": json.dumps,
    "pretty array": lambda rows: json.dumps(rows, indent=2),
    "array of lines": lambda rows: "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n",
    "pretty documents": lambda rows: "".join(json.dumps(row, indent=2) + "\n" for row in rows),
}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text(max_size=200),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
layouts = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


@layouts
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_layouts_and_line_ends(read, layout, newline):
    assert read(layout(ROWS).replace("\n", newline)) == (ROWS, [])


@layouts
def test_damage_costs_one_record_and_names_its_line(read, layout):
    text = layout(ROWS).replace('"id": 2', '"id": secret')
    rows, (gap,) = read(text)
    assert rows == [ROWS[0], ROWS[2]]
    assert gap.line == text.count("\n", 0, text.rindex("{", 0, text.index("secret"))) + 1
    assert gap.error
    assert "secret" not in gap.message


@layouts
def test_a_file_cut_anywhere_in_its_last_record_keeps_the_others(read, layout):
    text = layout(ROWS)
    for end in range(text.index('"id": 3'), text.rindex("}")):
        rows, gaps = read(text[:end])
        assert rows == ROWS[:2]
        assert gaps
        assert text[end - 1] == "\n" or not any(gap.error for gap in gaps)


def test_an_array_whose_first_line_is_very_long(read):
    rows = [{"content": "a" * HEAD_BYTES}, {"id": 2}]
    assert read("[" + ",\n".join(map(json.dumps, rows)) + "]") == (rows, [])


@layouts
def test_records_too_long_to_read_at_once(read, layout, monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_BYTES", 1000)
    rows = [{"content": "é" * 50_000}, *ROWS, {"content": "a" * 200_000}]
    assert read(layout(rows)) == (rows, [])


def test_what_python_writes_but_json_forbids(read):
    assert read('{"a": NaN, "b": "\\ud800"}\n') == ([{"a": None, "b": "\\ud800"}], [])


def test_only_the_first_hundred_damaged_records_are_listed(read):
    rows, gaps = read('{"id": 1}\n' + "{damaged}\n" * 250 + '{"id": 2}\n')
    assert (len(rows), len(gaps), sum(gap.count for gap in gaps)) == (2, 101, 250)


def test_a_long_array_with_damage_throughout(read):
    rows, gaps = read("[" + '{"id": x}, {"id": 1}, ' * 2000 + '{"id": 1}]')
    assert (len(rows), sum(gap.count for gap in gaps)) == (2001, 2000)


@given(st.lists(VALUES, max_size=4), st.sampled_from(list(LAYOUTS.values())), st.integers(1, 700))
def test_chunks_may_end_anywhere(values, layout, size):
    rows = [{"padding": " " * 600, "value": value} for value in values]
    data = layout(rows).encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    assert [record.value for record in scan(chunks, "file", 1, {})] == rows


def test_a_large_envelope_is_read_an_item_at_a_time(monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_BYTES", 100)
    lines = [b'{"page": 1, "data": [\n', *[b'{"id": 1},\n'] * 10_000, b'{"id": 1}]}']
    found = scan(chunks := iter(lines), "file", 1, {"data": {}})
    assert next(found) == Record(2, {"page": 1, "data": [{"id": 1}]})
    assert len(list(chunks)) > 9000


@pytest.mark.parametrize(
    "json", ['{"id": 1}\n{"id": 2}', '[{"id": 1}, {"id": 2}]', '[\n {"id": 1},\n {"id": 2}\n]']
)
def test_json_in_a_markdown_code_block(read, json):
    assert read(f"```json\n{json}\n```\n") == ([{"id": 1}, {"id": 2}], [])
