"""Whether a scan's memory depends on the size of its input, and what a state takes on disk.

    python -m benchmarks.history [--spans N]

It pipes generated conversations to `leakline scan --state`: a quarter of the spans, and then all of
them into another state. Exits 1 if the larger scan peaks above the target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from benchmarks.traffic import Json, conversations

SPANS_IN_A_TRACE = 4
MAX_MEGABYTES = 1500


def scan_stream(requests: Iterable[Json], *flags: object) -> tuple[float, float]:
    """The scan's CPU seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "leakline", "scan", "-", *map(str, flags)]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    assert child.stdin
    with child.stdin as pipe:
        pipe.writelines(json.dumps(request).encode() + b"\n" for request in requests)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"the scan ended with status {os.waitstatus_to_exitcode(status)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--spans", type=int, default=1_000_000)
    largest = parser.parse_args().spans
    for spans in (largest // 4, largest):
        with tempfile.TemporaryDirectory() as state:
            requests = islice(conversations(), spans // SPANS_IN_A_TRACE)
            seconds, peak = scan_stream(requests, "--state", state)
            size = sum(path.stat().st_size for path in Path(state).rglob("*"))
        print(
            f"{spans:10,} spans {seconds / spans * 1e6:6,.0f} CPU µs a span"
            f" {size / spans:6,.0f} bytes a span {peak:6,.0f} MB (at most {MAX_MEGABYTES:,})"
        )
    return peak > MAX_MEGABYTES


if __name__ == "__main__":
    sys.exit(main())
