"""Forks and exits, each in an interpreter of its own."""

import subprocess
import sys
from textwrap import dedent

from leakline import Sensor
from tests.sensor.outcomes import ALICE_TO_BOB, crossings

APPLICATION = """
import multiprocessing, os, sys, threading
import leakline

sensor = leakline.Sensor(state="state", on_finding=lambda f: print(f.message, flush=True))
recall = sensor.watch(lambda: [{"id": "m1"}], store="rows.jsonl")

def serve(user):
    with leakline.acting_as(user):
        recall()
"""
LEAK = "bob was served alice's memory"


def run(folder, code):
    """What the application printed, and the report on the state that it left."""
    row = '{"id": "m1", "content": "Keeps bees", "metadata": {"principal_id": "alice"}}'
    (folder / "rows.jsonl").write_text(row)
    command = [sys.executable, "-Wignore::DeprecationWarning", "-c", APPLICATION + dedent(code)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    with Sensor(state=folder / "state") as sensor:
        return done.stdout.splitlines(), sensor.report()


def test_queued_work_is_finished_at_exit(tmp_path):
    printed, report = run(tmp_path, "serve('bob')")
    assert (printed, crossings(report)) == ([LEAK], ALICE_TO_BOB)


def test_a_forked_child_judges_its_own_calls_and_not_its_parents(tmp_path):
    code = """
        serve("alice")
        if os.fork() == 0:
            print("threads", threading.active_count(), flush=True)
            serve("bob")
            sys.exit()
        assert os.wait()[1] == 0
        serve("alice")
    """
    printed, report = run(tmp_path, code)
    assert (printed, report.coverage.reads) == (["threads 1", LEAK], 3)


def test_workers_share_one_state_and_one_of_them_announces(tmp_path):
    code = """
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=serve, args=["bob"]) for _ in range(3)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    """
    printed, report = run(tmp_path, code)
    [finding] = report.findings
    assert (printed, len(finding.exposures)) == ([LEAK], 3)
