"""The speed and memory of whole commands, as ratios to a baseline in the same run.

    python -m benchmarks.speed [scan|audit|filter|atr|hook]...

`scan` reads generated conversations, and also the file of JSON lines that TRACES names, if any.
Wall time is the best of three, and means most on idle cores, so the ratio of CPU time is shown too.
Memory is that of the largest process. `atr` needs Node.js and installs ATR's engine under .cache.
Exits 1 if a target is missed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from benchmarks import traffic

ATR = "agent-threat-rules@4.0.0"
CACHE = Path(__file__).parents[1] / ".cache" / "atr"
LEAKLINE = sys.executable, "-m", "leakline"
PARSE = sys.executable, "-c", "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
LINEAR = 12
"""Ten times the input may take this many times as long."""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the command and its workers together."""
    megabytes: float
    output: bytes


class Figure(NamedTuple):
    name: str
    value: float
    most: float | None
    detail: str = ""


def measure(*command: object) -> Run:
    runs = []
    for _ in range(3):
        with tempfile.TemporaryFile() as output:
            began = time.perf_counter()
            child = subprocess.Popen(map(str, command), stdout=output, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            seconds, cpu_seconds = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode not in (0, 1):
                sys.exit(f"{command} ended with status {child.returncode}")
            output.seek(0)
            runs.append(Run(seconds, cpu_seconds, usage.ru_maxrss / 1024, output.read()))
    return min(runs)


def ratio(name: str, ours: Run, baseline: Run, most: float | None = None) -> Figure:
    by_cpu = ours.cpu_seconds / baseline.cpu_seconds
    detail = f"{ours.seconds:.1f} s / {baseline.seconds:.1f} s, {by_cpu:.1f} by CPU time"
    return Figure(name, ours.seconds / baseline.seconds, most, detail)


def scan(work: Path) -> Iterator[Figure]:
    """Generated traces have more new text for their size than recorded ones, so cost more."""
    generated = traffic.write(work / "traces.jsonl", islice(traffic.conversations(), 25_000))
    yield from scan_figures("generated", generated, ids=None, content=6)
    if recorded := os.environ.get("TRACES"):
        yield from scan_figures("TRACES", Path(recorded), ids=1, content=3)


def scan_figures(name: str, path: Path, ids: float | None, content: float) -> Iterator[Figure]:
    """`ids` and `content` are the targets without content and with it."""
    parse, command = measure(*PARSE, path), (*LEAKLINE, "scan", path, "--format", "json")
    yield ratio(f"{name}, ids / json.loads", measure(*command, "--no-content"), parse, ids)
    yield ratio(f"{name}, content / json.loads", full := measure(*command), parse, content)
    yield Figure(f"{name}, MB", full.megabytes, None, f"of {path.stat().st_size / 1e6:.0f} MB")


def audit(work: Path) -> Iterator[Figure]:
    small, large = (traffic.write(work / f"{n}.jsonl", traffic.rows(n)) for n in (10**5, 10**6))
    million = measure(*LEAKLINE, "audit", large, "--format", "json")
    yield ratio("audit of 1M rows / json.loads", million, measure(*PARSE, large), 10)
    tenth = measure(*LEAKLINE, "audit", small, "--format", "json")
    yield ratio("audit of 1M rows / of 100k", million, tenth, LINEAR)
    yield Figure("audit of 1M rows, MB", million.megabytes, 1000)


def broken_filter(work: Path) -> Iterator[Figure]:
    def run(count: int) -> Run:
        store = traffic.write(work / "store.jsonl", traffic.rows(count))
        reads = traffic.write(work / "reads.jsonl", traffic.reads(count, broken=True))
        found = measure(*LEAKLINE, "audit", store, "--reads", reads)
        if f"{count:,} findings".encode() not in found.output:
            sys.exit(f"the audit did not report {count:,} findings")
        return found

    yield ratio("100k exposed rows / 10k", large := run(10**5), run(10**4), LINEAR)
    reads = traffic.write(work / "reads.jsonl", traffic.reads(10**5, broken=False))
    store = traffic.write(work / "store.jsonl", traffic.rows(10**5))
    clean = measure(*LEAKLINE, "audit", store, "--reads", reads)
    yield ratio("100k exposed rows / clean audit", large, clean, 3)
    yield Figure("lines in the leak's report", large.output.count(b"\n"), 100)


def atr(work: Path) -> Iterator[Figure]:
    package = CACHE / "node_modules" / "agent-threat-rules"
    if not package.is_dir():
        install = "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--silent"
        subprocess.run([*install, "--prefix", CACHE, ATR], check=True)
    one, five = work / "one", work / "five"
    for folder, pattern in ((one, "ATR-2026-00548-*"), (five, "ATR-2026-005[45]?-*")):
        folder.mkdir()
        for rule in package.glob(f"rules/*/{pattern}"):
            if "method: trace" in rule.read_text(encoding="utf-8"):
                shutil.copy(rule, folder)

    path = traffic.write(work / "atr.jsonl", traffic.atr_traces(10**5))
    theirs = measure("node", Path(__file__).with_name("atr_engine.mjs"), package, one, path)
    ours = measure(*LEAKLINE, "scan", path, "--no-content", "--format", "json")
    flagged = {e["trace_id"] for f in json.loads(ours.output)["findings"] for e in f["exposures"]}
    if len(flagged) != int(theirs.output):
        sys.exit(f"Leakline flagged {len(flagged)} traces, and ATR's engine {int(theirs.output)}")
    yield ratio("1M ATR spans / ATR's engine", ours, theirs, 1)

    def long_trace(count: int) -> Run:
        path = traffic.write(work / "long.jsonl", [traffic.long_atr_trace(count)])
        return measure(*LEAKLINE, "scan", path, "--rules", five, "--format", "json")

    yield ratio("a trace of 100k spans / 10k", long_trace(10**5), long_trace(10**4), LINEAR)


def hook(_work: Path) -> Iterator[Figure]:
    from benchmarks import sensor  # it needs LangGraph and the OpenTelemetry SDK

    (_, baseline), *cases = sensor.measure().items()
    name, worst = max(cases, key=itemgetter(1))
    detail = f"{worst:.1f} µs / {baseline:.1f} µs: {name}"
    yield Figure("sensor hook / BatchSpanProcessor", worst / baseline, sensor.TARGET, detail)


BENCHMARKS: dict[str, Callable[[Path], Iterator[Figure]]] = {
    "scan": scan,
    "audit": audit,
    "filter": broken_filter,
    "atr": atr,
    "hook": hook,
}


def main(names: list[str]) -> int:
    if not set(names) <= BENCHMARKS.keys():
        sys.exit(__doc__)
    missed = False
    for benchmark in names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as work:
            for name, value, most, detail in BENCHMARKS[benchmark](Path(work)):
                over = most is not None and value > most
                target = "" if most is None else f"{'MISSED' if over else 'at most'} {most:g}"
                print(f"{name:34}{value:8.2f}  {target:14}{detail}", flush=True)
                missed |= over
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
