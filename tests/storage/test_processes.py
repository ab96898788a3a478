import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

from leakline.model.facts import Holding
from tests.storage.make_fixture import SETTINGS
from tests.storage.world import events, pairs, parts, records, stored, trace_id

WORKER = [sys.executable, "-m", "tests.storage.worker"]
ROOT = Path(__file__).parents[2]


def test_killed_workers_lose_nothing_acknowledged_and_repeat_no_finding(state, watch):
    acknowledged, chance = set(), random.Random(1)
    for attempt in range(2):
        gate, opener = os.pipe()
        # Two at once, and each repeats some of what was sent before.
        workers = [
            subprocess.Popen(
                [*WORKER, "load", state, str(first)], cwd=ROOT, stdin=gate, stdout=subprocess.PIPE
            )
            for first in (4 * attempt, 1000 + 4 * attempt)
        ]
        os.close(gate)
        try:
            assert [worker.stdout.readline() for worker in workers] == [b"ready\n"] * 2
            os.close(opener)
            acknowledged |= {int(worker.stdout.readline()) for worker in workers for _ in range(6)}
            time.sleep(chance.random() / 50)
        finally:
            for worker in workers:
                worker.kill()
            for worker in workers:
                acknowledged.update(map(int, worker.stdout.read().split()))
                worker.communicate()

    report = watch().report(flush=True)

    exposed = [place.trace_id for finding in report.findings for place in finding.exposures]
    assert set(exposed) >= set(map(trace_id, acknowledged))
    assert len(exposed) == len(set(exposed)) == report.coverage.spans / 3
    announced = [event["finding"]["id"] for event in events(state, "finding.opened")]
    assert sorted(announced) == sorted(finding.id for finding in report.findings)


def test_kills_during_migration_merging_retention_and_erasure_lose_nothing(state, watch):
    """Set LEAKLINE_TEST_KILLS for a longer run."""
    shutil.copytree(Path(__file__).with_name("formats") / "1", state)
    command = [*WORKER, "crash", state, os.environ.get("LEAKLINE_TEST_KILLS", "6")]
    printed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    users = {f"user{int(number)}" for number in printed.split()}

    report = watch(**SETTINGS).report(flush=True)

    assert users
    assert {("alice", "bob"), *(("mallory", user) for user in users)} <= set(pairs(report))
    owners = {row.principal for row in records(state, "table.origins", Holding, **SETTINGS)}
    assert owners >= {"alice", *users}
    announced = [event["finding"]["id"] for event in events(state, "finding.opened")]
    assert sorted(announced) == sorted(f.id for f in (*report.findings, *report.suppressed))
    assert not events(state, "finding.withdrawn")
    assert {path.name for path in state.glob("parts/*")} <= {
        p.name for p in parts(state, **SETTINGS)
    }


def test_a_forked_child_s_commits_outlive_its_parent_s_connection(state):
    subprocess.run([*WORKER, "fork", state], cwd=ROOT, check=True, timeout=120)
    assert len(stored(state).findings) == 4
