"""How `leakline serve` compares with `leakline scan`, whether its memory levels off, and how soon
it alerts.

    python -m benchmarks.serve [TRACES.jsonl] [--traces N] [--batch N] [--history SPANS]

Both read the same OTLP/JSON: the given file, or generated conversations. `serve` keeps its state
on disk and is timed until its backlog is empty, which leaves out most of its catching up. Start-up
is left out of both times.
With --history, a scan first fills the server's state with so many earlier spans, and only the rates
are measured. The scan that `serve` is compared with has no state.
Exits 1 if a target is missed. Needs Linux, for CPU time and memory.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import httpx
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from benchmarks.history import SPANS_IN_A_TRACE, scan_stream
from benchmarks.traffic import Json, conversations
from tests.apps.support_desk import serve_users
from tests.server.serving import Server, eventually, metrics, webhook
from tests.storage.world import stored

LEAKLINE = [sys.executable, "-m", "leakline"]
MIN_RATIO = 0.5
MAX_GROWTH = 0.10
"""Of the peak memory, from the middle third of the run to the last."""
RETAINED_SPANS = 4000
TURNOVERS = 36
"""Memory still rises over the first dozen or more, so fewer would end before it levels off."""
SENDERS = 4
MAX_ALERT_SECONDS = 5.0
ALERT_RUNS = 5


class Cost(NamedTuple):
    wall: float
    cpu: float


def batches(requests: Iterable[Json], size: int) -> Iterator[bytes]:
    """Bodies of at least `size` spans, as an exporter's batching gives them."""
    groups: list[Json] = []
    spans = 0
    for request in requests:
        for group in request["resourceSpans"]:
            groups.append(group)
            spans += sum(len(scope["spans"]) for scope in group["scopeSpans"])
        if spans >= size:
            yield json.dumps({"resourceSpans": groups}).encode()
            groups, spans = [], 0
    if groups:
        yield json.dumps({"resourceSpans": groups}).encode()


def scan(bodies: list[bytes], path: Path) -> tuple[Cost, Json]:
    path.write_bytes(b"\n".join(bodies) + b"\n")
    before, began = _cpu_of_children(), time.perf_counter()
    command = [*LEAKLINE, "scan", str(path), "--format", "json"]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    return Cost(time.perf_counter() - began, _cpu_of_children() - before), json.loads(output)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def send(client: httpx.Client, body: bytes) -> None:
    headers = {"Content-Type": "application/json"}
    while (reply := client.post("/v1/traces", content=body, headers=headers)).status_code == 429:
        time.sleep(float(reply.headers["Retry-After"]))
    reply.raise_for_status()


def wait_until_judged(client: httpx.Client) -> None:
    while metrics(client)["backlog"]:
        time.sleep(0.1)


def _stats(pid: int | str) -> Iterator[list[str]]:
    """The fields of /proc/PID/stat after the name, for a running process and its children."""
    folder = Path(f"/proc/{pid}")
    yield (folder / "stat").read_text().rpartition(")")[2].split()
    for child in " ".join(path.read_text() for path in folder.glob("task/*/children")).split():
        yield from _stats(child)


def cpu_seconds(pid: int) -> float:
    return sum(int(stat[11]) + int(stat[12]) for stat in _stats(pid)) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int) -> float:
    return sum(int(stat[21]) for stat in _stats(pid)) * resource.getpagesize() / 1e6


def serve(warm_up: bytes, bodies: list[bytes], state: Path) -> tuple[Cost, int]:
    """The cost of judging `bodies`, and how many findings they add."""
    with Server("--state", state) as server, ThreadPoolExecutor(SENDERS) as pool:
        client = server.client
        send(client, warm_up)
        wait_until_judged(client)
        known = len(stored(state).findings)  # the server's own report may lag on a large state
        before, began = cpu_seconds(server.process.pid), time.perf_counter()
        list(pool.map(lambda body: send(client, body), bodies))
        wait_until_judged(client)
        wall = time.perf_counter() - began
        cost = Cost(wall, cpu_seconds(server.process.pid) - before)
        report = stored(state)
    # A detector that failed would look quick.
    if errors := [gap.message for gap in report.coverage.gaps if gap.kind == "detector_failed"]:
        raise SystemExit(f"the server did not do its work: {errors}")
    return cost, len(report.findings) - known


def compare_speed(requests: list[Json], batch: int, folder: Path) -> bool:
    # The first request makes each command load its libraries, and is not timed.
    [warm_up], bodies = batches(requests[:1], batch), [*batches(requests[1:], batch)]
    start_up, first = scan([warm_up], folder / "first.jsonl")
    whole, scanned = scan([warm_up, *bodies], folder / "traces.jsonl")
    scanning = Cost(whole.wall - start_up.wall, whole.cpu - start_up.cpu)
    serving, served = serve(warm_up, bodies, folder / "speed")
    spans = scanned["coverage"]["spans"] - first["coverage"]["spans"]
    print(f"{spans:,} spans, {sum(map(len, bodies)) / 1e6:,.0f} MB, in batches of {batch}")
    sides = ("scan", scanning, len(scanned["findings"])), ("serve", serving, served)
    for name, cost, findings in sides:
        print(
            f"{name:5} {spans / cost.wall:8,.0f} spans/s {spans / cost.cpu:8,.0f} spans/CPU s"
            f" {findings:6,} findings"
        )
    wall, cpu = scanning.wall / serving.wall, scanning.cpu / serving.cpu
    print(f"serve / scan: {wall:.2f} by wall time, {cpu:.2f} by CPU time (at least {MIN_RATIO})")
    return wall >= MIN_RATIO


def watch_memory(folder: Path) -> bool:
    traffic, peaks = batches(conversations(), RETAINED_SPANS // 8), []
    with Server("--state", folder / "memory", state_max_facts=RETAINED_SPANS) as server:
        client = server.client
        for _ in range(3):
            peak = 0.0
            for body in islice(traffic, 8 * TURNOVERS // 3):
                send(client, body)
                wait_until_judged(client)
                peak = max(peak, resident_mb(server.process.pid))
            peaks.append(peak)
    growth = peaks[2] / peaks[1] - 1
    print(
        f"memory over {TURNOVERS} times a limit of {RETAINED_SPANS:,} facts, peak of each third:"
        f" {', '.join(f'{peak:.0f}' for peak in peaks)} MB"
        f" ({growth:+.0%} at the end, at most {MAX_GROWTH:+.0%})"
    )
    return growth <= MAX_GROWTH


def alert_delay(state: Path) -> float:
    """From the start of a LangGraph app's leaking requests, through a flush, to the webhook."""
    with webhook() as (url, alerts), Server("--state", state, alerts_webhook=url) as server:
        processor = BatchSpanProcessor(OTLPSpanExporter(f"{server.url}/v1/traces"))
        began = time.perf_counter()
        serve_users(processor, bug="identity")
        eventually(lambda: alerts, pause=0.01)
        delay = time.perf_counter() - began
        processor.shutdown()
    return delay


def time_alerts(folder: Path) -> bool:
    delays = [alert_delay(folder / f"alert-{run}") for run in range(ALERT_RUNS)]
    print(
        f"from leaking request to alert, on {ALERT_RUNS} new servers: median"
        f" {statistics.median(delays):.2f} s, longest {max(delays):.2f} s"
        f" (at most {MAX_ALERT_SECONDS:g} s)"
    )
    return max(delays) <= MAX_ALERT_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", type=Path, help="OTLP/JSON, one request a line")
    parser.add_argument("--traces", type=int, default=5000, help="how many to generate")
    parser.add_argument("--batch", type=int, default=512, help="spans in one request")
    parser.add_argument("--history", type=int, default=0, help="spans already in the state")
    options = parser.parse_args()
    traffic = conversations()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.history:
            history = islice(traffic, options.history // SPANS_IN_A_TRACE)
            seconds, peak = scan_stream(history, "--state", folder / "speed")
            size = sum(path.stat().st_size for path in folder.rglob("*"))
            print(
                f"a state of {options.history:,} spans: {size / options.history:,.0f} bytes a span,"
                f" made in {seconds:,.0f} CPU s and {peak:,.0f} MB"
            )
        if options.file:
            requests = [json.loads(line) for line in options.file.read_bytes().splitlines() if line]
        else:  # only now, since a span's time is when it was generated
            requests = [*islice(traffic, options.traces)]
        met = [compare_speed(requests, options.batch, folder)]
        if not options.history:
            met += watch_memory(folder), time_alerts(folder)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
