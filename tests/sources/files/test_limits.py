import subprocess
import sys
from pathlib import Path

import pytest
import zstandard

from leakline.sources.files import limits

GOOD = '{"id": 1}\n'
UNDER_A_CAP = """
import resource, sys
from leakline.sources.files.files import open_input
from leakline.sources.files.records import records

resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
with open_input("-") as input:
    for item in records(input):
        print(getattr(item, "message", "record"))
"""


def nested(levels):
    return '{"a": ' * levels + "1" + "}" * levels + "\n"


def test_nesting_up_to_the_limit_is_read(read):
    rows, gaps = read(nested(limits.NESTING))
    assert (len(rows), gaps) == (1, [])


@pytest.mark.parametrize("levels", [limits.NESTING + 1, 100_000])
def test_deeper_nesting_costs_only_its_record(read, levels):
    rows, (gap,) = read(GOOD + nested(levels) + GOOD)
    assert (len(rows), gap.line) == (2, 2)
    assert limits.TOO_DEEP in gap.message


@pytest.mark.parametrize(
    ("limit", "filler", "cause"),
    [("RECORD_BYTES", "aa", limits.TOO_LARGE), ("RECORD_VALUES", "a,", limits.TOO_MANY)],
)
def test_an_outsize_row_stops_a_table(read, monkeypatch, limit, filler, cause):
    monkeypatch.setattr(limits, limit, 1000)
    rows, (gap,) = read(f"id,content\n1,a\n{filler * 2000}\n")
    assert (len(rows), gap.error) == (1, True)
    assert f"line 3 starts a row and {cause}" in gap.message


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("opening", "filler", "mebibytes", "cause"),
    [('{"a": "', "a", 130, limits.TOO_LARGE), ('{"a": [', "{},", 60, limits.TOO_MANY)],
)
def test_an_outsize_record_is_refused_within_a_gibibyte(opening, filler, mebibytes, cause):
    filling = filler * (mebibytes * limits.MIB // len(filler))
    assert under_a_cap(f"{GOOD}{opening}{filling}\n{GOOD}".encode()) == [
        "record",
        f"A record could not be read: {cause}",
        "record",
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_compression_bomb_is_refused_within_a_gibibyte():
    bomb = zstandard.compress(GOOD.encode()) + zstandard.compress(b" " * 16 * limits.MIB) * 1000
    first, *_, last = under_a_cap(bomb)
    assert first == "record"
    assert limits.TOO_COMPRESSED in last


def under_a_cap(data):
    command = [sys.executable, "-c", UNDER_A_CAP]
    done = subprocess.run(command, input=data, capture_output=True, check=True)
    return done.stdout.decode().splitlines()


def test_the_manual_states_the_limits():
    manual = (Path(__file__).parents[3] / "docs/reference/formats.md").read_text("utf-8")
    for figure in (
        f"{limits.RECORD_BYTES // limits.MIB} MiB",
        f"{limits.RECORD_VALUES:,}",
        f"{limits.NESTING} levels",
        f"{limits.EXPANSION} times its size, once past {limits.EXPANSION_FLOOR // limits.MIB} MiB",
    ):
        assert figure in manual
