"""Real Spark, with two executor processes."""

import gzip
import json
import os
import runpy
import shutil
import sys
import time
from pathlib import Path

import pytest

import leakline
from leakline.pipeline.units import Units
from tests.cli.running import leakline as command
from tests.pipeline.mixed import LEAKS, SPANS
from tests.pipeline.spark.world import SIGNALS, signals, written
from tests.storage.world import stored
from tests.traffic import (
    MORTGAGE,
    ORCHIDS,
    SURGERY,
    leaks,
    row,
    spans,
    turn,
    write_lines,
    write_spans,
)

pytestmark = [pytest.mark.spark, pytest.mark.usefixtures("scratch")]

MASTER = "local-cluster[2,1,1024]"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql", reason="run make .venv/.spark")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home := tmp_path_factory.mktemp("spark"))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_WORKER_DIR", str(home))
        options = {"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": 2}
        with sql.SparkSession.builder.master(MASTER).config(map=options).getOrCreate() as session:
            yield session


def here(path):
    """The JVM keeps the working directory that it started in."""
    return str(Path(path).absolute())


def planted(shared, name, corpus):
    build = runpy.run_path(str(shared / "acceptance/sets.py"))[name]
    packed = (shared / "data/corpora" / corpus).read_bytes()
    build(json.loads(gzip.decompress(packed)), 1, Path())


def test_the_command_on_traces_with_a_store(spark):
    traces, store, _ = map(here, written())
    arguments = "scan", traces, "--store", store, "--format", "json"
    on_spark = command(*arguments, "--engine", "spark")
    assert on_spark.exit_code == 1
    assert on_spark.stdout == command(*arguments).stdout


def test_parquet_and_a_dataframe(spark):
    traces, store, reads = map(here, written())
    spark.read.json(store).repartition(3).write.parquet(here("lake"))
    report = leakline.audit(here("lake"), reads=spark.read.json(reads))
    local = leakline.audit(store, reads=reads)
    assert [f.id for f in report.findings] == [f.id for f in local.findings]
    assert leaks(report.findings) == leaks(local.findings)
    assert report.coverage == local.coverage
    assert signals(report, leakline.scan(traces)) >= SIGNALS


def test_two_stores_that_use_the_same_ids(spark):
    first = here(write_lines("first.jsonl", [row("1", "alice", SURGERY)]))
    rows = [row("1", "bob", SURGERY, minute=60), row("2", "carol", ORCHIDS)]
    stores = [first, here(write_lines("second.jsonl", rows))]
    report = leakline.audit(stores, engine="spark")
    assert leaks(report.findings) == [("alice", "bob", "content")]
    assert report == leakline.audit(stores)


def test_the_work_is_done_in_two_other_processes(spark):
    def executor(_):
        time.sleep(0.5)
        return os.getppid()

    assert len(set(spark.sparkContext.parallelize(range(8), 8).map(executor).collect())) == 2


def test_the_notes_set(spark, shared):
    planted(shared, "notes", "privacylens/notes.json.gz")
    store, reads = here("store.jsonl"), here("reads.jsonl")
    report = leakline.audit(store, reads=reads, engine="spark")
    assert report.findings
    assert report == leakline.audit(store, reads=reads)


def test_the_support_set(spark, shared):
    planted(shared, "support", "tau-airline/support.json.gz")
    report = leakline.scan(here("traces.jsonl"), engine="spark")
    assert report.findings
    assert report == leakline.scan(here("traces.jsonl"))


def test_a_path_that_is_not_there(spark):
    failed = command("scan", here("absent"), "--engine", "spark")
    assert failed.exit_code == 2
    assert f"Spark could not read {here('absent')} (PATH_NOT_FOUND)" in failed.stderr


def test_a_daily_run_knows_the_owners_of_earlier_days(spark):
    days = [here(write_spans(f"day{n}.jsonl", SPANS[n::2])) for n in range(2)]  # traces are split
    for day in days:
        leakline.scan(day, engine="spark", state="state")
    assert leaks(stored("state").findings) == LEAKS
    assert leakline.scan(days[0], state="state").coverage.traces  # the local engine goes on with it


def test_stored_traffic_that_a_run_bears_on_is_judged_by_the_executors(spark, monkeypatch):
    answers = (turn(user, "Hi", answer=MORTGAGE) for user in ("bob", "dave"))
    typed, *answered = spans(turn("carol", MORTGAGE), *answers)
    earlier = here(write_spans("earlier.jsonl", [typed]))
    leakline.scan(write_spans("later.jsonl", answered), state="state")
    assert not stored("state").findings

    slices, load, loaded_by_driver = Units.slices, Units.load, []

    def recorded_load(self, units, *, texts=True):
        loaded_by_driver.extend(units if texts else ())
        return load(self, units, texts=texts)

    monkeypatch.setattr(Units, "slices", lambda self, units, *_: slices(self, units, 1))
    monkeypatch.setattr(Units, "load", recorded_load)
    report = leakline.scan(earlier, engine="spark", state="state")
    assert ("carol", "bob") in {(each.owner, each.exposed_to) for each in report.findings}
    assert len(loaded_by_driver) == 1  # the input, which is a single slice


def test_spans_without_times_keep_the_order_of_the_file(spark):
    def trace(number, user):
        attributes = {"user.id": user, "session.id": "s", "input.value": f"Turn {number}"}
        return {"trace_id": f"t{number}", "spans": [{"id": "a", "attributes": attributes}]}

    traces = here(write_lines("t.jsonl", map(trace, range(6), ["zoe", *["adam"] * 5])))
    assert leaks(leakline.scan(traces, engine="spark").findings) == [
        ("zoe", "adam", "shared_session")
    ]


def test_a_damaged_line_is_named_by_its_place_in_the_file(spark):
    store = Path(here(written()[1]))
    lines = store.read_text().splitlines(keepends=True)
    store.write_text("".join([*lines[:7], '{"id": \n', *lines[7:]]))
    damage = leakline.audit(store, engine="spark").coverage.gaps[0]
    assert (damage.source, damage.line, damage.error) == (str(store), 8, True)
