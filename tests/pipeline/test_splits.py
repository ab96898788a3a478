"""Any split of the input, in any order, gives the same findings through every front end."""

import random
import tempfile
from contextlib import chdir
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leakline
from leakline.api import sources
from leakline.config.settings import Settings
from leakline.pipeline import batching
from leakline.sources.stores.several import open_stores
from tests.front_ends import in_batches, monitored, outline, spooled
from tests.pipeline.mixed import SPANS
from tests.pipeline.spark.world import READS, SIGNALS, STORE, signals
from tests.storage.world import run, stored
from tests.traffic import SURGERY, chat, leaks, spans, step, tool, turn, write_lines, write_spans

# Without its root and its tool, the model's prompt looks like something that bob typed.
FILLED_IN = spans(
    turn("alice", SURGERY),
    turn(
        "bob", "Hi", tool("recall", "Found 1"), step("answer", chat(("user", SURGERY)), user="bob")
    ),
    turn("bob", "And now?", answer=SURGERY),
)


@cache
def observed(name):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if name == "store":
            store, reads = write_lines("store.jsonl", STORE), write_lines("reads.jsonl", READS)
            report = leakline.audit(store, reads=reads)
            opened = open_stores([store], Settings().store)
            return [*sources.store_and_reads(opened, reads, None, None, Settings())], report
        traces = write_spans("traces.jsonl", {"mixed": SPANS, "filled in": FILLED_IN}[name])
        return [*sources.traces_in([traces], [traces])], leakline.scan(traces)


def in_runs(pieces, _):
    with tempfile.TemporaryDirectory() as state:
        for piece in pieces:
            run(state, *piece)
        return stored(state)


def test_the_inputs_have_every_signal():
    assert signals(observed("mixed")[1], observed("store")[1]) >= SIGNALS
    assert leaks(observed("filled in")[1].findings) == [("alice", "bob", "content")]


@pytest.mark.parametrize("front_end", [spooled, in_batches, monitored, in_runs])
@pytest.mark.parametrize("name", ["mixed", "filled in", "store"])
@settings(max_examples=5)
@given(seed=st.integers(0, 2**32), count=st.integers(2, 5))
def test_any_split_in_any_order_with_any_repeats(front_end, name, seed, count):
    (observations, whole), chance = observed(name), random.Random(seed)
    pieces = [[] for _ in range(count)]
    for each in chance.sample(observations, len(observations)) + chance.choices(observations, k=3):
        chance.choice(pieces).append(each)

    report = front_end(pieces, Settings())

    assert outline(report)[0] == outline(whole)[0]
    if front_end is not in_runs:  # whose stored coverage is that of the latest
        assert outline(report) == outline(whole)


def test_an_input_too_large_for_memory_gives_the_same_report_and_leaves_no_file(
    scratch, monkeypatch
):
    traces = write_spans("traces.jsonl", SPANS)
    in_memory = leakline.scan(traces)
    (temporary := scratch / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    monkeypatch.setattr("leakline.storage.spill_file._LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr(batching, "BATCH_BYTES", 1)
    monkeypatch.setattr(batching, "_OBSERVATIONS_AT_ONCE", 3)
    monkeypatch.setattr(batching, "judge", None)

    assert leakline.scan(traces) == in_memory
    assert not [*temporary.iterdir()]
