"""What a sensor costs the application that it lives in: memory, and the latency of requests.

    python -m benchmarks.host [--spans N] [--seconds S] [--rounds N]

The application serves 100 requests a second. Each computes for 5 ms in Python, which is the worst
case for sharing the interpreter, and makes one span and one watched retrieval of three rows. It
runs without a sensor, with a sensor on a state of `--spans` spans, and with one that forwards to
`leakline serve` on that state. Latency is wall time, so run this on an idle machine with two cores.
Exits 1 if a target is missed. Needs Linux.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

from opentelemetry.sdk.trace import TracerProvider

import leakline
from benchmarks import traffic
from benchmarks.history import SPANS_IN_A_TRACE, scan_stream

MAX_ADDED_MB = 100
MAX_P99_RATIO = 2.0
REQUESTS_PER_SECOND = 100
REQUEST_SECONDS = 0.005
ROWS, USERS = 1000, 10


def compute() -> None:
    end = time.thread_time() + REQUEST_SECONDS
    while time.thread_time() < end:
        sum(range(500))


def memories(count: int) -> list[traffic.Json]:
    """Reversed, since the generator gives the state's conversations the same run of words."""
    return [row | {"content": row["content"][::-1]} for row in traffic.rows(count)]


def peak_mb(pid: str) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def application(options: dict[str, Any], store: str, seconds: float) -> dict[str, float]:
    """Runs in a process of its own. With no `options` it has no sensor."""
    rows = memories(ROWS)
    questions = [row["content"] for row in memories(2 * ROWS)][ROWS:]
    provider = TracerProvider()
    tracer = provider.get_tracer(__name__)

    def retrieve(number: int) -> list[traffic.Json]:
        return [rows[(number + USERS * step) % ROWS] for step in range(3)]

    sensor = leakline.Sensor(config=os.devnull, **options) if options else None
    if sensor:
        provider.add_span_processor(sensor.span_processor())
        retrieve = sensor.watch(retrieve, store=store)

    latencies, due = [], time.perf_counter()
    for number in range(int(seconds * REQUESTS_PER_SECOND)):
        due += 1 / REQUESTS_PER_SECOND
        time.sleep(max(0.0, due - time.perf_counter()))
        question = f"{questions[number % ROWS]} {os.getpid()} {number}"
        attributes = {"user.id": f"t{number % USERS}", "input.value": question}
        with tracer.start_as_current_span("request", attributes=attributes):
            retrieve(number)
            compute()
        # From when it was due, so that a wait for the interpreter, or behind others, counts.
        latencies.append(time.perf_counter() - due)
    cpu = time.process_time()
    children = " ".join(path.read_text() for path in Path("/proc/self/task").glob("*/children"))
    memory = {"mb": peak_mb("self"), "child_mb": sum(map(peak_mb, children.split()))}
    if sensor:
        sensor.close()
        if errors := [gap.message for gap in sensor.report().coverage.gaps if gap.error]:
            raise SystemExit(f"the sensor did not do its work: {errors}")
    cuts = statistics.quantiles(latencies, n=100)
    return memory | {"p50": cuts[49], "p99": cuts[98], "cpu": cpu}


def run(options: dict[str, Any], store: Path, seconds: float) -> dict[str, float]:
    arguments = json.dumps([options, str(store), seconds])
    command = [sys.executable, "-m", "benchmarks.host", "--application", arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def measure(spans: int, seconds: float, rounds: int, folder: Path) -> dict[str, list[Any]]:
    from tests.server.serving import Server  # here, so that the application does not load it

    state, store = str(folder / "state"), traffic.write(folder / "rows.jsonl", memories(ROWS))
    scan_stream(islice(traffic.conversations(), spans // SPANS_IN_A_TRACE), "--state", state)
    runs: dict[str, list[Any]] = {"no sensor": [], "state=": [], "server=": []}
    for _ in range(rounds):
        runs["no sensor"].append(run({}, store, seconds))
        runs["state="].append(run({"state": state}, store, seconds))
        with Server("--state", state) as server:
            runs["server="].append(run({"server": server.url}, store, seconds))
            server.stop()
    return runs


def main() -> int:
    parser = argparse.ArgumentParser(description="What a sensor costs its application.")
    parser.add_argument("--spans", type=int, default=100_000, help="the size of the state")
    parser.add_argument("--seconds", type=float, default=30.0, help="the length of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--application", type=json.loads, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.application:
        print(json.dumps(application(*given.application)))
        return 0
    with tempfile.TemporaryDirectory() as folder:
        runs = measure(given.spans, given.seconds, given.rounds, Path(folder))

    medians = {
        name: {key: statistics.median(each[key] for each in found) for key in found[0]}
        for name, found in runs.items()
    }
    bare, missed = medians["no sensor"], False
    print(f"{'':10}{'added MB':>9}{'child MB':>10}{'p50 ms':>8}{'p99 ms':>8}", end="")
    print(f"{'p99 ratio':>11}{'CPU ratio':>11}")
    for name, each in medians.items():
        added, ratio = each["mb"] - bare["mb"], each["p99"] / bare["p99"]
        over = added >= MAX_ADDED_MB or ratio > MAX_P99_RATIO
        missed |= over
        print(
            f"{name:10}{added:9.0f}{each['child_mb']:10.0f}"
            f"{each['p50'] * 1000:8.1f}{each['p99'] * 1000:8.1f}"
            f"{ratio:11.2f}{each['cpu'] / bare['cpu']:11.2f}{'   over' * over}"
        )
    print(f"targets: under {MAX_ADDED_MB} MB, and a p99 ratio of at most {MAX_P99_RATIO:g}")
    return missed


if __name__ == "__main__":
    sys.exit(main())
