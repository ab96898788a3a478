import bz2
import gzip
import json
import lzma
import shutil

import pytest
import zstandard

from leakline.model.errors import LeaklineError
from leakline.sources.files.parts import can_split, split
from leakline.sources.traces.formats import read_part, read_traces
from tests.sources.traces.formats.story import CHILD, EXPORTS, assert_told

TEXT = (EXPORTS / "otlp.jsonl").read_text()
FIRST, SECOND = TEXT.splitlines()
SAVINGS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n\n{text}\n \n",
    "no last newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstd": lambda text: zstandard.compress(text.encode()),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
@pytest.mark.parametrize(
    "name", ["otlp.jsonl", "zipkin.json", "clickhouse-map.json", "clickhouse-map.csv"]
)
def test_however_an_export_was_saved(spans, name, save):
    assert_told(spans(save((EXPORTS / name).read_text("utf-8"))))


def test_formats_may_be_mixed_in_one_file(spans):
    assert len(spans(TEXT + (EXPORTS / "zipkin.json").read_text())) == 4


@pytest.mark.parametrize("damage", ["secret", '{"secret": 1}', FIRST[:99], '{"a": secret}'])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_damaged_line_is_named_but_not_quoted(read, damage, position):
    lines = [FIRST, SECOND]
    lines.insert(position, damage)
    found, (gap,) = read("\n".join(lines) + "\n")
    assert_told(found)
    assert (gap.line, gap.error) == (position + 1, True)
    assert gap.source.endswith("export")
    assert "secret" not in gap.message


def test_a_half_written_last_line_is_no_error(read):
    found, (gap,) = read(TEXT + FIRST[:99])
    assert_told(found)
    assert (gap.kind, gap.line, gap.error) == ("cut_short", 3, False)


def test_a_half_written_request_keeps_its_whole_spans(read):
    request = json.loads(FIRST)
    request["resourceSpans"][0]["scopeSpans"][0]["spans"] *= 3
    found, (gap,) = read(json.dumps(request, indent=2)[:-200])
    assert [span.span_id for span in found] == [CHILD] * 2
    assert gap.kind == "cut_short"


@pytest.mark.parametrize("content", ["", "\n", "[]", '{"data": []}'])
def test_an_empty_export_is_a_gap(read, content):
    found, (gap,) = read(content)
    assert (found, gap.kind) == ([], "empty_input")


def test_a_corrupt_archive_is_not_called_empty(read):
    _, (gap,) = read(b"\x1f\x8b" + b"junk" * 9)
    assert (gap.kind, gap.error) == ("unreadable_input", True)


@pytest.mark.parametrize(
    "content", ["Notes\n", "a,b\n1,2\n", '{"name": "x"}', b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"]
)
def test_another_kind_of_file_is_refused_if_named_and_otherwise_skipped(read, content):
    with pytest.raises(LeaklineError, match=r"export: not a trace export.*OTLP, Phoenix"):
        read(content)
    _, (gap,) = read(content, named=False)
    assert (gap.kind, gap.error) == ("not_traces", False)


@pytest.mark.parametrize("size", [1, 700, 10**6])
def test_the_parts_of_a_file_add_up_to_it(tmp_path, size):
    (tmp_path / "export").write_text(f"\ufeff{TEXT}\ndamaged\n{TEXT}{FIRST[:99]}", "utf-8")
    path = str(tmp_path / "export")
    assert can_split(path)
    found = [item for part in split(path, size) for item in read_part(part)]
    assert found == list(read_traces(path))


@pytest.mark.parametrize("name", ["clickhouse-map.json", "langgraph-leaky-retriever.otlp.jsonl.gz"])
def test_only_plain_json_lines_can_be_split(name):
    assert not can_split(str(EXPORTS / name))


def test_every_recording_is_read_whole_and_alike_in_all_its_formats(spans, shared):
    folder, trees = shared / "data/traces/recorded", {}
    for name in json.loads((folder / "expected.json").read_text()):
        tree = {(s.trace_id, s.span_id, s.parent_id, s.name) for s in spans(folder / name)}
        assert tree == trees.setdefault(name.split(".")[0], tree), name
    assert len(trees) > 10


@pytest.mark.parametrize(("kind", "named"), [("gztar", "tar archive"), ("zip", "zip archive")])
def test_an_archive_is_refused_whole(tmp_path, kind, named):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces" / "otlp.jsonl").write_text(TEXT)
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "traces")
    with pytest.raises(LeaklineError, match=named):
        list(read_traces(archive))
    assert [gap.kind for gap in read_traces(archive, named=False)] == ["not_traces"]


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (bz2.compress(TEXT.encode()), "bzip2; decompress it"),
        (lzma.compress(TEXT.encode()), "xz; decompress it"),
        (b"id,user_id,text\n1,alice,Hi\n", "leakline audit"),
    ],
    ids=["bzip2", "xz", "store"],
)
def test_another_kind_of_file_is_refused_with_what_to_do(read, data, advice):
    with pytest.raises(LeaklineError, match=advice):
        read(data)


def test_a_spreadsheets_serial_date_is_not_taken_for_1970(read):
    _, [gap] = read("context.trace_id,context.span_id,start_time\nt1,s1,46082.375\n")
    assert (gap.error, gap.line) == (True, 2)
    assert "count of days" in gap.message


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("key", ["result", "trace"])
def test_otlp_inside_a_reply_of_jaeger_or_tempo(spans, key, indent):
    replies = (json.dumps({key: json.loads(line)}, indent=indent) for line in (FIRST, SECOND))
    assert_told(spans("\n".join(replies)))


@pytest.mark.parametrize("text", ["Exported on Monday, by Ann\n", 'a,b\n"c" d,e\n'])
def test_text_with_commas_is_neither_an_empty_nor_a_damaged_export(read, text):
    _, [gap] = read(text, named=False)
    assert gap.kind == "not_traces"
