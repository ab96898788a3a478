"""`Sensor(server=URL)`, against a real `leakline serve`."""

import socket
import subprocess
import sys

import pytest
from opentelemetry.sdk.trace import TracerProvider

from leakline import Sensor, acting_as
from leakline.model.observations import Served
from leakline.sensor import forwarding, wire
from leakline.server import healthcheck
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, BOB, gaps
from tests.server.serving import TOKEN, Server, eventually, metrics

SEND_TOKEN = "a-token-that-only-sends"


@pytest.fixture(scope="module")
def server():
    with Server(server_token=TOKEN, server_send_token=SEND_TOKEN) as server:
        yield server


@pytest.fixture
def unused_port():
    """Bound and not listening, so that connections are refused until it is closed."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def report_of(server, *, reads):
    def judged():
        report = server.client.get("/api/report").json()
        return report["coverage"]["reads"] >= reads and report

    return eventually(judged)


def test_the_server_judges_reads_rows_and_spans(server, store, monkeypatch):
    monkeypatch.setenv("LEAKLINE_SERVER_SEND_TOKEN", SEND_TOKEN)
    provider = TracerProvider(shutdown_on_exit=False)
    with Sensor(server=server.url) as sensor, acting_as("bob"):
        provider.add_span_processor(sensor.span_processor())
        attributes = {"user.id": "bob", "input.value": "half an emoji \ud83d", "tags": ("a", "b")}
        provider.get_tracer("app").start_span("request", attributes=attributes).end()
        sensor.watch(store).search(ALICE)
    assert (sensor.report().verdict, gaps(sensor.report())) == ("unchecked", {"forwarded": 1})
    report = report_of(server, reads=2)
    assert {(f["owner"], f["exposed_to"]) for f in report["findings"]} == ALICE_TO_BOB
    assert (report["coverage"]["spans"], report["coverage"]["items"]) == (1, 6)


@pytest.mark.parametrize(
    ("token", "boundary", "words", "reason"),
    [
        ("x" * 16, "user", "server.token", "unauthorized"),
        (TOKEN, "tenant", "boundary", "other_boundary"),
    ],
)
def test_a_refusal_shows_on_both_sides(server, caplog, token, boundary, words, reason):
    with Sensor(server={"url": server.url, "token": token}, boundary=boundary) as sensor:
        assert sensor.watch(lambda: "a note")() == "a note"
    assert "server_unreachable" in gaps(sensor.report())
    assert words in caplog.text
    assert token not in caplog.text
    assert metrics(server.client)[f"requests_refused_total {reason}"] >= 1


def test_an_outage_loses_only_what_the_buffer_cannot_hold(store, unused_port, monkeypatch):
    monkeypatch.setattr(forwarding, "MAX_BUFFER_BYTES", 5000)
    port = unused_port.getsockname()[1]
    with Sensor(server=f"http://127.0.0.1:{port}/") as sensor, acting_as("bob"):
        assert len(sensor.watch(store).search(BOB)) == 2
        assert "server_unreachable" in gaps(sensor.report())
        sensor.watch(lambda: "long " * 2000)()
        assert gaps(sensor.report())["not_forwarded"] == 1
        unused_port.close()
        with Server(port=port) as server:
            assert gaps(sensor.report()) == {"forwarded": 1, "not_forwarded": 1}
            report = report_of(server, reads=2)
    [loss] = [gap for gap in report["coverage"]["gaps"] if gap["id"]]
    assert (report["verdict"], loss["kind"], loss["count"]) == ("unchecked", "not_forwarded", 1)
    assert report["coverage"]["judged_reads"] == 2


@pytest.mark.parametrize(
    "arguments",
    [
        {"server": "leakline:4318"},
        {"server": "http://me:hunter2@127.0.0.1:1"},
        {"server": "http://127.0.0.1:1", "state": "state"},
    ],
)
def test_a_bad_address_turns_the_sensor_off(arguments, caplog):
    assert gaps(Sensor(**arguments).report()) == {"bad_settings": 1}
    assert "hunter2" not in caplog.text


def test_a_forwarding_sensor_loads_no_detector(unused_port):
    program = f"""
import sys, leakline
with leakline.Sensor(server="http://127.0.0.1:{unused_port.getsockname()[1]}") as sensor:
    sensor.watch(lambda: "a note")()
print(*sorted({{"numpy", "pyarrow", "duckdb", "leakline.storage"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "")
    assert "1 event could not be sent to the server" in done.stderr


def test_each_forked_worker_forwards_its_own_calls(server):
    program = f"""
import multiprocessing, leakline
sensor = leakline.Sensor(server={{"url": "{server.url}", "token": "{TOKEN}"}})
recall = sensor.watch(lambda user: "a note")
recall("dora")
sensor.report()
workers = [multiprocessing.get_context("fork").Process(target=recall, args=[u]) for u in "xy"]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
"""
    before = report_of(server, reads=0)["coverage"]["reads"]
    command = [sys.executable, "-Wignore::DeprecationWarning", "-c", program]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""
    assert report_of(server, reads=before + 3)["coverage"]["reads"] == before + 3


def test_a_line_that_the_server_does_not_know_costs_only_itself():
    read = Served("app", "r1", "bob", content="two\nlines")
    body = b'["Novelty", {}]\n["Served", {"id": 7}]\n\xff\n' + wire.encode(read)
    *damaged, last = wire.decode(body, "otlp")
    assert ([gap.kind for gap in damaged], last) == (["damaged_record"] * 3, read)


def test_the_health_check_follows_the_port(server, unused_port, monkeypatch):
    monkeypatch.setenv("LEAKLINE_SERVER_HOST", "0.0.0.0")
    monkeypatch.setenv("LEAKLINE_SERVER_PORT", server.port)
    assert healthcheck.problem() is None
    monkeypatch.setenv("LEAKLINE_SERVER_PORT", str(unused_port.getsockname()[1]))
    assert "refused" in healthcheck.problem()
