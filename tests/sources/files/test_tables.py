import gzip
import io
import sys
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest

from leakline.model.errors import LeaklineError
from leakline.sources.files.files import open_input
from leakline.sources.files.records import records
from leakline.sources.files.values import parse_time

ROWS = [{"id": "1", "content": 'a, "b";\nc'}, {"id": "2", "content": "d"}]
CELL = '"a, ""b"";\nc"'


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "layout",
    [
        "id~content\n1~{}\n2~d\n",
        "id~content\r\n1~{}\r\n2~d",
        "Memories, March\n\nid~content\n1~{}\n2~d\n",
        "sep=~\nid~content\n1~{}\n~\n\nid~content\n2~d\n",
        " id ~ content ~\n1~ {}~\n2~d~\n",
        "```csv\nid~content\n1~{}\n2~d\n```",
        "The rows:\n```\nid~content\n1~{}\n```\nAnd one more:\n```\n2~d\n```\nThanks\n",
    ],
    ids=[
        "plain",
        "CRLF",
        "title",
        "empty rows and a repeated header",
        "spaces and a spare column",
        "Markdown",
        "Markdown among prose",
    ],
)
def test_tables_as_spreadsheets_save_them(read, layout, delimiter):
    assert read(layout.replace("~", delimiter).format(CELL)) == (ROWS, [])


def test_a_long_prompt_fits_in_a_cell(read):
    assert read(f"id,content\n1,{'a' * 500_000}\n") == ([{"id": "1", "content": "a" * 500_000}], [])


def test_a_stray_nul_does_not_make_a_table_binary(read):
    assert read("id,content\n1,a\0\n") == ([{"id": "1", "content": "a\0"}], [])


@pytest.mark.parametrize(("row", "cause"), [("1,a,b", "more cells"), ('1,"a"b', "quotation marks")])
def test_a_damaged_row_costs_only_itself(read, row, cause):
    rows, (gap,) = read(f"id,content\n1,{CELL}\n{row}\n2,d\n")
    assert (rows, gap.line, gap.error) == (ROWS, 4, True)
    assert cause in gap.message


@pytest.mark.parametrize("tail", ["3", '3,"unfinished'])
def test_a_half_written_last_row_is_no_error(read, tail):
    rows, (gap,) = read(f"id,content\n2,d\n{tail}")
    assert (rows, gap.kind, gap.line) == (ROWS[1:], "cut_short", 3)


def test_what_is_no_table_is_refused(read):
    with pytest.raises(LeaklineError, match="not JSON, JSON lines, CSV or Parquet"):
        read("Some notes\n")


def parquet(columns, **options):
    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_gives_json_values(read, pack):
    time = parse_time(datetime(2026, 3, 1, tzinfo=UTC)) + 1
    texts = pyarrow.map_(pyarrow.string(), pyarrow.string())
    columns = {
        "ts": pyarrow.array([time], pyarrow.timestamp("ns", "Asia/Tokyo")),
        "metadata": pyarrow.array([[("owner", "bob")]], texts),
        "score": [float("nan")],
    }
    (row,), gaps = read(pack(parquet(columns)))
    assert parse_time(row.pop("ts")) == time
    assert (row, gaps) == ({"metadata": {"owner": "bob"}, "score": None}, [])


def test_parquet_that_was_cut_off_is_an_error(read):
    rows, (gap,) = read(parquet({"id": [1]})[:-9])
    assert (rows, gap.error) == ([], True)


def test_parquet_that_grows_too_much_is_refused(read, monkeypatch):
    monkeypatch.setattr("leakline.sources.files.limits.EXPANSION_FLOOR", 1000)
    rows, (gap,) = read(parquet({"content": ["a" * 2**22]}, compression="zstd"))
    assert (rows, gap.error) == ([], True)
    assert "500 times" in gap.message


def test_parquet_without_the_extra_names_it(read, monkeypatch):
    data = parquet({"id": [1]})
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(LeaklineError, match=r"\.\[parquet\]"):
        read(data)


def test_reading_a_table_leaves_standard_input_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id,content\n2,d\n")))
    with open_input("-") as input:
        assert [record.value for record in records(input)] == ROWS[1:]
    assert not sys.stdin.closed
