import gzip
import io
import os
import sys

import pytest
import zstandard

from leakline.model.errors import LeaklineError
from leakline.sources.files.files import expand, open_input

ROW = {"id": "1", "content": "Zoë"}
LINE = '{"id": "1", "content": "Zoë"}\n'


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("text", [LINE, "id,content\n1,Zoë\n"], ids=["json", "csv"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings(read, text, encoding, pack):
    assert read(pack(text.encode(encoding))) == ([ROW], [])


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_archives_that_were_joined_and_padded(read, pack):
    assert read(pack(LINE.encode()) * 2 + bytes(9)) == ([ROW, ROW], [])


def test_an_archive_that_is_still_being_written(read):
    rows, (gap,) = read(gzip.compress(LINE.encode())[:-8])
    assert (rows, gap.kind, gap.error) == ([ROW], "cut_short", False)


def test_what_precedes_corruption_is_kept(read):
    rows, (gap,) = read(gzip.compress(LINE.encode()) + b"junk")
    assert (rows, gap.kind, gap.error) == ([ROW], "unreadable_input", True)


def test_a_fault_that_nobody_asked_about_is_raised(tmp_path):
    (path := tmp_path / "cut.gz").write_bytes(gzip.compress(b"text")[:-8])
    with pytest.raises(LeaklineError, match="ends in the middle"), open_input(str(path)) as input:
        input.stream.read()


def test_standard_input_from_a_pipe(monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, gzip.compress(LINE.encode("utf-16")))
    os.close(writing)
    with io.TextIOWrapper(os.fdopen(reading, "rb")) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with open_input("-") as input:
            assert (input.name, input.stream.read()) == ("stdin", LINE.encode())


def test_a_folder_gives_each_visible_file_once(tmp_path):
    (tmp_path / "day").mkdir()
    for name in ("day/b", "a", ".DS_Store"):
        (tmp_path / name).touch()
    (tmp_path / "day/up").symlink_to(tmp_path)
    (tmp_path / "latest").symlink_to(tmp_path / "a")
    expected = [str(tmp_path / "a"), str(tmp_path / "day/b"), "-"]
    assert expand([str(tmp_path), str(tmp_path / "a"), "-"]) == expected


@pytest.mark.parametrize(("name", "cause"), [("absent", "absent: No such"), ("", "holds no files")])
def test_nothing_to_read_is_an_error(tmp_path, name, cause):
    with pytest.raises(LeaklineError, match=cause):
        expand([str(tmp_path / name)])
