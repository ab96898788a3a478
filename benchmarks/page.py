"""What the live page costs its server when there are many findings.

    python -m benchmarks.page [--findings N]

A real `leakline serve` is sent one leaking trace for each finding. Each view is then asked for as
the page does, just after a new finding and again with nothing changed, and compared with the
whole report. Exits 1 if a target is missed. Needs Linux, where `/metrics` gives CPU time.
"""

import argparse
import sys
import time
from collections.abc import Iterable, Mapping
from itertools import count

import httpx

from tests.server.serving import Server, eventually, metrics
from tests.server.traffic import send, trace

USERS = 3000
TRACES_A_REQUEST = 500
REPEATS = 10
MAX_POLL_RATIO = 0.1
"""Of the server's time for the whole report, which the page would otherwise load."""
VIEWS: dict[str, list[str]] = {
    "overview": ["incidents?size=5", "charts"],
    "findings": ["findings?list=findings&page=40"],
    "search": ["findings?list=findings&q=user12"],
    "time range": ["findings?list=findings&since=0"],
    "principals": ["principals"],
    "quarantine": ["sessions"],
}


def leak(client: httpx.Client, numbers: Iterable[int]) -> None:
    """Each number gives another pair of owner and reader, and so another finding."""
    spans = []
    for number in numbers:
        reader, owner = number % USERS, (number + 1 + number // USERS) % USERS
        spans += trace(number + 1, f"user{reader}", owner=f"user{owner}")
    eventually(lambda: send(client, spans).status_code == 200, pause=1)


def wait_for(client: httpx.Client, findings: int) -> None:
    """Through a route that builds none of the page's indexes."""
    while sum(len(each["findings"]) for each in client.get("/api/incidents").json()) < findings:
        time.sleep(3)


def cost(client: httpx.Client, paths: list[str], repeats: int = 1) -> tuple[float, int]:
    """The server's CPU seconds and the bytes that it sent, for one round of `paths`."""

    def seconds(figures: Mapping[str, float]) -> float:
        return figures["process_cpu_seconds_total"]

    start = seconds(metrics(client))
    size = sum(len(client.get(path).raise_for_status().content) for path in paths * repeats)
    return (seconds(metrics(client)) - start) / repeats, size // repeats


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--findings", type=int, default=100_000)
    findings = parser.parse_args().findings
    with Server() as server:
        client = server.client
        client.timeout = httpx.Timeout(600)
        for start in range(0, findings, TRACES_A_REQUEST):
            leak(client, range(start, min(start + TRACES_A_REQUEST, findings)))
        wait_for(client, findings)
        whole, size = cost(client, ["/api/report"])
        print(f"{findings:,} findings; the whole report: {whole:.2f} s, {size / 1e6:.0f} MB")
        print(f"{'view':12}{'after a change':>16}{'unchanged':>12}{'of the whole':>14}{'sent':>9}")
        worst = 0.0
        for (name, views), number in zip(VIEWS.items(), count(findings), strict=False):
            leak(client, [number])
            wait_for(client, number + 1)
            paths = [f"/api/page/{view}" for view in ("summary", *views)]
            (first, _), (poll, size) = cost(client, paths), cost(client, paths, REPEATS)
            worst = max(worst, poll / whole)
            times = f"{first:>14.2f} s{poll:>10.3f} s{poll / whole:>14.3f}"
            print(f"{name:12}{times}{size / 1e3:>6.0f} kB")
    return worst > MAX_POLL_RATIO


if __name__ == "__main__":
    sys.exit(main())
