"""Whether a scan's memory stays bounded on a large input, and what a state takes on disk.

    python -m benchmarks.history [--spans N] [--state]

It pipes generated conversations to one `leakline scan`, which spills them to a temporary store or,
with --state, keeps them in a state. Exits 1 if the scan peaks above the target. Needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import msgspec

from benchmarks.traffic import Json, conversations

SPANS_IN_A_TRACE = 4
MAX_MEGABYTES = 1500


def scan_stream(requests: Iterable[Json], *flags: object) -> tuple[float, float]:
    """The scan's CPU seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "leakline", "scan", "-", *map(str, flags)]
    child = subprocess.Popen(
        command, bufsize=1 << 20, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    )
    assert child.stdin
    with child.stdin as pipe:
        pipe.writelines(msgspec.json.encode(request) + b"\n" for request in requests)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"the scan ended with status {os.waitstatus_to_exitcode(status)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--spans", type=int, default=1_000_000)
    parser.add_argument("--state", action="store_true", help="scan into a new state")
    given = parser.parse_args()
    spans = given.spans
    with tempfile.TemporaryDirectory() as state:
        requests = islice(conversations(), spans // SPANS_IN_A_TRACE)
        seconds, peak = scan_stream(requests, *(("--state", state) if given.state else ()))
        size = sum(path.stat().st_size for path in Path(state).rglob("*"))
    print(
        f"{spans:,} spans, {seconds / spans * 1e6:,.0f} CPU µs a span,"
        f" peak {peak:,.0f} MB (at most {MAX_MEGABYTES:,})"
    )
    if given.state:
        print(f"the state takes {size / spans:,.0f} bytes a span")
    return peak > MAX_MEGABYTES


if __name__ == "__main__":
    sys.exit(main())
