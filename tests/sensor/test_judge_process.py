"""A sensor with a state judges in a child process."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from leakline import Sensor, acting_as
from tests.cli.running import leakline
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, crossings
from tests.server.serving import eventually

HOST = """
import os, sys, leakline
sensor = leakline.Sensor(state="state")
recall = sensor.watch(lambda: [{"id": "m1"}], store="rows.jsonl")
with leakline.acting_as("bob"):
    recall()
sensor.span_processor().force_flush()
print(sorted({"numpy", "leakline.storage"} & set(sys.modules)), flush=True)
os._exit(0)
"""

FORKING_HOST = """
import os, signal, sys, leakline
sensor = leakline.Sensor(state="state")
recall = sensor.watch(lambda: [{"id": "m1"}], store="rows.jsonl")
with leakline.acting_as("bob"):
    recall()
sensor.span_processor().force_flush()
print(sensor._runtime.worker._sink()._child._process.pid, flush=True)
if os.fork():
    os.kill(os.getpid(), signal.SIGKILL)
sys.stdin.read()
os._exit(0)
"""
ROW = {"id": "m1", "content": "Keeps bees", "metadata": {"principal_id": "alice"}}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def child_of(sensor):
    return sensor._runtime.worker._sink()._child._process


def test_the_host_loads_no_detector_and_what_it_stored_is_judged_after_its_death(tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(ROW))
    done = subprocess.run(
        [sys.executable, "-c", HOST], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("[]\n", "")
    eventually(lambda: leakline("report", "--state", tmp_path / "state").exit_code == 1)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_child_ends_with_a_killed_host_whose_fork_keeps_the_pipes_open(tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps(ROW))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", FORKING_HOST], cwd=tmp_path, **pipes) as host:
        child = int(host.stdout.readline())
        assert host.wait() == -signal.SIGKILL
        eventually(lambda: not is_running(child))
    assert leakline("report", "--state", tmp_path / "state").exit_code == 1


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 0)])
def test_a_child_that_ends_is_replaced_and_nothing_is_lost(store, tmp_path, caplog, sent, status):
    announced = []
    with Sensor(state=tmp_path / "state", on_finding=announced.append) as sensor:
        sensor.watch(store)
        sensor.report()
        first = child_of(sensor)
        first.send_signal(sent)
        assert first.wait(60) == status
        with acting_as("bob"):
            store.get(ALICE, "k0")
        report, second = sensor.report(), child_of(sensor)
    assert (crossings(report), report.coverage.complete, len(announced)) == (ALICE_TO_BOB, 1, 1)
    assert "starting another" in caplog.text
    assert second.returncode == 0


@pytest.mark.parametrize("executable", ["uwsgi", "python-that-is-not-there"])
def test_without_an_interpreter_it_judges_in_the_host(
    store, tmp_path, monkeypatch, caplog, executable
):
    monkeypatch.setattr(sys, "executable", str(tmp_path / executable))
    with Sensor(state=tmp_path / "state") as sensor, acting_as("bob"):
        sensor.watch(store).get(ALICE, "k0")
    assert crossings(sensor.report()) == ALICE_TO_BOB
    assert "judging inside the application" in caplog.text
