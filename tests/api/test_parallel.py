import random

import pytest

import leakline
from benchmarks import traffic
from leakline.api.stretches import stretches
from leakline.config.settings import Settings
from tests.pipeline.mixed import LEAKS, SPANS
from tests.traffic import leaks, write_spans

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("shuffled", [False, True], ids=["whole traces", "divided traces"])
def test_three_processes_report_what_one_does(scratch, shuffled):
    path = write_spans("t.jsonl", random.Random(1).sample(SPANS, len(SPANS)) if shuffled else SPANS)
    lines = (scratch / path).read_text().splitlines(keepends=True)
    (scratch / path).write_text("".join([*lines[:-2], "{damaged\n", *lines[-2:]]))
    report = leakline.scan(path, workers=3)
    assert leaks(report.findings) == LEAKS
    assert report.coverage.gaps[0].line == len(SPANS) - 1
    assert report == leakline.scan(path, workers=1)


def test_a_worker_passes_its_traces_on_in_slices(monkeypatch):
    monkeypatch.setattr("leakline.pipeline.tracing._TRACES_IN_A_SLICE", 2)
    path = write_spans("t.jsonl", SPANS)
    assert leakline.scan(path, workers=2) == leakline.scan(path, workers=1)


def test_a_folder_of_small_files(scratch):
    (scratch / "logs").mkdir()
    for number, span in enumerate(SPANS):
        write_spans(f"logs/{number:02}.jsonl", [span])
    assert leakline.scan("logs", workers=2) == leakline.scan("logs", workers=1)


def test_a_store_and_its_reads_are_shared_too(scratch):
    store = traffic.write(scratch / "store.jsonl", traffic.rows(300))
    reads = traffic.write(scratch / "reads.jsonl", traffic.reads(300, broken=True))
    assert all(each.rows for each in stretches(str(store), [], Settings(workers=3)))
    report = leakline.audit(store, reads=reads, workers=3)
    assert report.findings
    assert report == leakline.audit(store, reads=reads, workers=1)


def test_processes_go_on_reading_when_the_input_does_not_fit_in_memory(monkeypatch):
    path = write_spans("t.jsonl", random.Random(1).sample(SPANS, len(SPANS)))
    in_memory = leakline.scan(path, workers=1)
    monkeypatch.setattr("leakline.pipeline.batching.BATCH_BYTES", 1)
    monkeypatch.setattr("leakline.pipeline.batching._OBSERVATIONS_AT_ONCE", 3)
    monkeypatch.setattr("leakline.api.parallel.conclude", None)
    assert leakline.scan(path, workers=3) == in_memory
