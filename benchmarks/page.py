"""What the live page costs its server when there are many findings.

    python -m benchmarks.page [--findings N]

A real `leakline serve` opens a state that holds generated findings. Each view is asked for as the
page does, just after a new finding and again with nothing changed, and compared with the whole
report. Exits 1 if a target is missed. Needs Linux, where `/metrics` gives CPU time.
"""

import argparse
import sys
import tempfile
from contextlib import closing

import httpx
from msgspec.structs import replace

from leakline.alerts import quarantine
from leakline.config.settings import StateSettings
from leakline.storage.database import Database
from leakline.storage.findings import FINDINGS, Stored
from tests.report.html.reports import large
from tests.server.serving import Server, eventually, metrics
from tests.server.traffic import send, trace

USERS, INCIDENTS, FINDINGS_A_QUARANTINE = 3000, 10, 10
REPEATS = 10
MAX_POLL_RATIO = 0.1
"""Of the server's time for the whole report, which the page would otherwise load."""
VIEWS: dict[str, list[str]] = {
    "overview": ["incidents?size=5", "charts"],
    "findings": ["findings?list=findings&page=40"],
    "search": ["findings?list=findings&q=user-12"],
    "time range": ["findings?list=findings&since=0"],
    "principals": ["principals"],
    "quarantine": ["sessions"],
}


def fill(state: str, count: int) -> None:
    """Stores the findings as they are, since judging that many leaks would take minutes."""
    findings = large(count, USERS, INCIDENTS).findings
    with closing(Database(StateSettings(dir=state))) as database, database.writing():
        sightings = []
        for finding in findings:
            place = replace(finding.exposures[0], session_id=f"session-{finding.id}")
            FINDINGS.put(database, finding.id, Stored(replace(finding, exposures=(place,)), False))
            sightings.append((finding, place))
        quarantine.impose(database, sightings[::FINDINGS_A_QUARANTINE])
        database.count("revision")


def add_finding(client: httpx.Client, number: int) -> None:
    """Waits through a route that builds none of the page's indexes."""

    def total() -> int:
        return sum(len(each["findings"]) for each in client.get("/api/incidents").json())

    before = total()
    send(client, trace(number, f"reader{number}", runs_as="owner"))
    eventually(lambda: total() > before, pause=3)


def cpu_seconds(client: httpx.Client) -> float:
    return metrics(client)["process_cpu_seconds_total"]


def cost(client: httpx.Client, paths: list[str], repeats: int = 1) -> tuple[float, int]:
    """The server's CPU seconds and the bytes that it sent, for one round of `paths`."""
    start = cpu_seconds(client)
    size = sum(len(client.get(path).raise_for_status().content) for path in paths * repeats)
    return (cpu_seconds(client) - start) / repeats, size // repeats


def compare(client: httpx.Client, findings: int) -> float:
    """Prints the table, and returns the highest ratio of a poll to the whole report."""
    client.timeout = httpx.Timeout(600)
    client.get("/api/incidents")  # reads the state for the first time
    whole, size = cost(client, ["/api/report"])
    print(f"{findings:,} findings; the whole report: {whole:.2f} s, {size / 1e6:.0f} MB")
    print(f"{'view':12}{'after a change':>16}{'unchanged':>12}{'of the whole':>14}{'sent':>9}")
    worst = 0.0
    for number, (name, views) in enumerate(VIEWS.items(), start=1):
        add_finding(client, number)
        paths = [f"/api/page/{view}" for view in ("summary", *views)]
        (first, _), (poll, size) = cost(client, paths), cost(client, paths, REPEATS)
        worst = max(worst, poll / whole)
        times = f"{first:>14.2f} s{poll:>10.3f} s{poll / whole:>14.3f}"
        print(f"{name:12}{times}{size / 1e3:>6.0f} kB")
    incident = client.get("/api/page/incidents?size=1").json()["items"][0]
    start, ruling = cpu_seconds(client), {"status": "fixed", "reason": "deployed"}
    path = f"/api/incidents/{incident['id']}/decision"
    client.post(path, json=ruling, headers={"X-Leakline": "1"}).raise_for_status()
    client.get("/api/page/summary")
    print(f"a ruling on {incident['findings']:,} findings: {cpu_seconds(client) - start:.1f} s")
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--findings", type=int, default=100_000)
    findings = parser.parse_args().findings
    with tempfile.TemporaryDirectory() as state:
        fill(state, findings)
        with Server("--state", state) as server:
            return compare(server.client, findings) > MAX_POLL_RATIO


if __name__ == "__main__":
    sys.exit(main())
