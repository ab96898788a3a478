"""The promises that the sensor makes to its host."""

import json
import queue
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.memory import InMemoryStore
from opentelemetry.sdk.trace import TracerProvider

from leakline import Sensor, acting_as
from leakline.pipeline.monitor import Monitor
from leakline.sensor import event_queue, worker
from leakline.signals import provenance
from leakline.storage.errors import StateError
from tests.cli.running import leakline
from tests.sensor.outcomes import ALICE, ALICE_TO_BOB, BOB, crossings, gaps
from tests.sources.stores.langgraph.world import fill, open_sdk_store

WAIT = 60


def read_as_bob(store, namespace):
    with acting_as("bob"):
        return store.search(namespace)


def test_a_finding_is_announced_once_without_being_asked_for(store):
    announced = queue.Queue()

    def on_finding(finding):
        store.search(BOB)  # which is the sensor's own call
        announced.put((finding, sensor.report(), threading.current_thread()))

    with Sensor(on_finding=on_finding) as sensor, acting_as("bob"):
        sensor.watch(store).get(ALICE, "k0")
        finding, report, thread = announced.get(timeout=WAIT)
        store.get(ALICE, "k0")
    assert (finding.owner, crossings(report)) == ("alice", ALICE_TO_BOB)
    assert thread is not threading.current_thread()
    assert announced.empty()
    assert sensor.report().coverage.reads == 2


@pytest.mark.parametrize("callback", [lambda _: 1 / 0, sys.exit])
def test_a_callback_that_raises_loses_nothing(store, callback):
    with Sensor(on_finding=callback) as sensor:
        read_as_bob(sensor.watch(store), ALICE)
    assert len(sensor.report().findings) == 2


def test_an_async_callback_is_named_rather_than_lost_in_silence(store, caplog):
    async def page_someone(finding):
        pass

    with Sensor(on_finding=page_someone) as sensor:
        read_as_bob(sensor.watch(store), ALICE)
    for finding in sensor.report().findings:
        assert f"on_finding is async, so it did not run for {finding.id}" in caplog.messages
    assert len(caplog.messages) == 2


def test_a_stalled_worker_holds_nobody_up_and_the_drops_are_counted(store, monkeypatch):
    monkeypatch.setattr(event_queue, "MAX_BYTES", 50_000)
    stalled, released = threading.Event(), threading.Event()
    provider = TracerProvider(shutdown_on_exit=False)
    with Sensor(on_finding=lambda _: (stalled.set(), released.wait(WAIT))) as sensor:
        provider.add_span_processor(sensor.span_processor())
        read_as_bob(sensor.watch(store), ALICE)
        assert stalled.wait(WAIT)
        retrieve = sensor.watch(lambda: "long " * 4000)
        for _ in range(10):
            assert len(retrieve()) == 20_000
        provider.get_tracer("app").start_span("s", attributes={"k": ["long " * 4000]}).end()
        with monkeypatch.context() as briefly:
            briefly.setattr(worker, "LONG_WAIT_SECONDS", 0.01)
            assert "sensor_stuck" in gaps(sensor.report())
        released.set()
    report = sensor.report()
    assert (gaps(report)["dropped"], report.coverage.reads) == (9, 4)


def test_what_a_sensor_lost_or_gave_up_on_is_in_its_state(store, tmp_path, monkeypatch):
    def stored_errors():
        result = leakline("report", "--state", tmp_path / "state", "--format", "json")
        return {gap["kind"] for gap in json.loads(result.stdout)["coverage"]["gaps"] if gap["id"]}

    monkeypatch.setattr(event_queue, "MAX_BYTES", 50_000)
    stalled, released = threading.Event(), threading.Event()
    sensor = Sensor(
        state=tmp_path / "state", on_finding=lambda _: (stalled.set(), released.wait(WAIT))
    )
    sensor.watch(lambda: "long " * 20_000)()
    sensor.span_processor().force_flush()
    assert stored_errors() == {"dropped"}
    read_as_bob(sensor.watch(store), ALICE)
    assert stalled.wait(WAIT)
    with monkeypatch.context() as briefly:
        briefly.setattr(worker, "LONG_WAIT_SECONDS", 0.01)
        sensor.close()
    assert stored_errors() == {"dropped", "sensor_gave_up"}
    released.set()
    assert gaps(sensor.report())["dropped"] == 1


def test_racing_threads_lose_no_read_and_keep_their_callers(sensor, store):
    def serve(user):
        with acting_as(user):
            for _ in range(100):
                store.search(("memories", user))

    sensor.watch(store)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            served = pool.map(serve, ["alice", "bob", "carol"] * 2)
            sensor.report()
            list(served)
    finally:
        sys.setswitchinterval(interval)
    report = sensor.report()
    assert (report.verdict, report.coverage.reads) == ("clean", 1200)


def test_a_detector_that_raises_is_a_gap_that_quotes_nothing(sensor, store, monkeypatch, caplog):
    def broken(*_):
        raise ValueError("walnuts")

    monkeypatch.setattr(provenance, "detect", broken)
    assert len(read_as_bob(sensor.watch(store), BOB)) == 2
    report = sensor.report()
    assert report.verdict == "unchecked"
    assert "ValueError" in repr(report.coverage.gaps)
    assert "walnuts" not in repr(report) + caplog.text
    read_as_bob(store, ALICE)
    monkeypatch.undo()
    read_as_bob(store, ALICE)
    assert crossings(sensor.report()) == ALICE_TO_BOB


def test_an_unusable_state_directory_leaves_it_judging_in_memory(store, tmp_path, caplog):
    (tmp_path / "file").touch()
    with Sensor(state=tmp_path / "file" / "state") as sensor:
        read_as_bob(sensor.watch(store), ALICE)
    report = sensor.report()
    assert (crossings(report), gaps(report)) == (ALICE_TO_BOB, {"no_state": 1})
    assert caplog.text.count("in memory only") == 1


def test_facts_that_cannot_be_stored_are_counted(sensor, store, monkeypatch):
    def full(*_):
        raise StateError("the disk is full")

    sensor.watch(store)
    sensor.report()
    with monkeypatch.context() as failing:
        failing.setattr(Monitor, "submit", full)
        read_as_bob(store, ALICE)
        sensor.span_processor().force_flush()
    report = sensor.report()
    assert (report.verdict, gaps(report)["not_stored"]) == ("unchecked", 2)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"boundry": "tenant"}, "did you mean 'boundary'"),
        ({"config": "absent.toml"}, "absent.toml"),
        ({"rules": ["absent.yaml"]}, "absent.yaml"),
        ({"store": {"namespace": "memories/{user}"}}, "store.namespace"),
    ],
)
def test_a_bad_setting_is_logged_and_reported_but_not_raised(store, settings, words, caplog):
    with Sensor(**settings) as sensor:
        assert len(read_as_bob(sensor.watch(store), BOB)) == 2
    report = sensor.report()
    assert report.verdict == "unchecked"
    assert words in report.coverage.gaps[0].message
    assert words in caplog.text


def test_what_can_be_neither_watched_nor_probed_is_a_gap(sensor):
    thing = {"not": "a client"}
    assert sensor.watch(thing) is thing
    sensor.probe(thing)
    assert set(gaps(sensor.report())) == {"not_watched", "not_probed"}


def test_a_store_that_cannot_be_read_is_a_gap(sensor, store, tmp_path):
    read_as_bob(sensor.watch(store, store=tmp_path / "absent.db"), ALICE)
    report = sensor.report()
    assert report.verdict == "unchecked"
    assert any("absent.db: no such file" in gap.message for gap in report.coverage.gaps)


def test_a_store_that_closes_first_costs_nothing_once_it_was_read(sensor):
    with open_sdk_store("sqlite", ":memory:") as store:
        fill(store)
        read_as_bob(sensor.watch(store), BOB)
        sensor.report()
    assert sensor.report().verdict == "clean"


def test_a_row_that_another_client_wrote_since_is_looked_up(tmp_path):
    path = f"{tmp_path}/store.db"
    with open_sdk_store("sqlite", path) as store, Sensor() as sensor:
        sensor.watch(store)
        sensor.report()
        with open_sdk_store("sqlite", path) as other:
            fill(other)
        read_as_bob(store, ALICE)
    assert crossings(sensor.report()) == ALICE_TO_BOB


@pytest.mark.parametrize("variable", ["LEAKLINE_DISABLED", "CSMG_DISABLED"])
def test_the_kill_switch_passes_everything_through(store, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    threads, provider = set(threading.enumerate()), TracerProvider(shutdown_on_exit=False)
    with Sensor(state=tmp_path / "state") as sensor:
        provider.add_span_processor(sensor.span_processor())
        provider.get_tracer("app").start_span("request").end()
        assert sensor.watch(read_as_bob) is read_as_bob
        assert type(sensor.watch(store)) is InMemoryStore
        sensor.probe(store)
        assert set(threading.enumerate()) <= threads
    report = sensor.report()
    assert (report.verdict, gaps(report)) == ("unchecked", {"disabled": 1})
    assert not (tmp_path / "state").exists()


def test_after_closing_calls_pass_through_and_the_report_stands(store):
    threads = set(threading.enumerate())
    with Sensor() as sensor:
        search = sensor.watch(store).search
        read_as_bob(store, BOB)
    sensor.close()
    with acting_as("bob"):
        assert len(search(ALICE)) == 2
    assert sensor.report().verdict == "clean"
    assert set(threading.enumerate()) <= threads


def test_a_restart_on_the_same_state_repeats_no_finding_and_keeps_no_content(tmp_path):
    store, announced = InMemoryStore(), []
    with Sensor(state=tmp_path, on_finding=announced.append) as sensor:
        with acting_as("alice"):
            sensor.watch(store).put(("notes",), "k", {"content": "Is allergic to walnuts"})
        read_as_bob(store, ("notes",))
    with Sensor(state=tmp_path, on_finding=announced.append) as sensor:
        read_as_bob(sensor.watch(store), ("notes",))
    [finding] = sensor.report().findings
    assert (finding.message, len(finding.exposures)) == ("bob was served alice's memory", 2)
    assert [each.id for each in announced] == [finding.id]
    assert not any(b"walnuts" in file.read_bytes() for file in tmp_path.iterdir())
