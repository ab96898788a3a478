"""An input that is too large for memory. `test_splits` has the same findings for any split."""

import errno
import random
import subprocess
import sys

import pytest

from leakline.config.settings import Settings
from leakline.model.facts import Facts
from leakline.pipeline import batching, spooled_run
from leakline.pipeline.spool import Spool, partitions
from leakline.storage import merging, spill_file
from leakline.storage.errors import StateError
from tests.front_ends import batches_of, outline, shuffled_pieces, spooled
from tests.pipeline.mixed import SPANS
from tests.pipeline.test_splits import observed
from tests.traffic import write_spans


@pytest.mark.parametrize("name", ["mixed", "store"])
def test_merging_along_the_way_changes_nothing(monkeypatch, name):
    monkeypatch.setattr(spooled_run, "_MOST_PARTS", 3)
    monkeypatch.setattr(merging, "_MOST_ENTRIES", 4)
    monkeypatch.setattr(merging, "_MEMORY_FOR_POSTINGS", 0)
    monkeypatch.setattr(batching, "PARTITION_BYTES", 1)
    observations, whole = observed(name)
    pieces = [observations[start : start + 2] for start in range(0, len(observations), 2)]
    assert outline(spooled(pieces, Settings())) == outline(whole)


@pytest.mark.parametrize("name", ["mixed", "store"])
def test_a_large_first_batch_is_cut_up_and_gives_the_same(monkeypatch, name):
    observations, whole = observed(name)
    [facts], _ = batches_of([observations], Settings())
    monkeypatch.setattr(batching, "PARTITION_BYTES", batching.weigh(facts) // 4)
    assert len([*partitions([facts])]) > 3
    assert outline(spooled([observations], Settings())) == outline(whole)


def test_only_units_that_several_partitions_share_are_divided():
    batches, _ = batches_of(shuffled_pieces(observed("mixed")[0], random.Random(1), 2), Settings())
    first, second = ({span.trace_id for span in facts.spans} for facts in batches)
    read = Spool(partitions(batches)).read(0)
    assert {span.trace_id for span in read.divided.spans} == first & second != set()
    assert {span.trace_id for span in read.whole.spans} == first - second


def test_a_full_temporary_folder_is_a_clear_error(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill_file.SpillFile, "write", refuse)
    with pytest.raises(StateError, match="the temporary folder: the disk is full"):
        Spool(partitions([Facts()]))


IN_PROCESSES = """
import os, sys, leakline
from leakline.pipeline import batching
from leakline.text import matching
alone, forks = leakline.scan(sys.argv[1], workers=1), []
os.register_at_fork(after_in_parent=lambda: forks.append(1))
matching._BATCH_WORDS = matching._SHARED_BATCH_WORDS = 20
assert alone.findings and leakline.scan(sys.argv[1], workers=2) == alone
print(len(forks))
batching.BATCH_BYTES, batching._OBSERVATIONS_AT_ONCE = 1, 6
assert leakline.scan(sys.argv[1], workers=2) == alone
print(len(forks))
"""


def test_forked_processes_match_and_index_as_one_does(scratch):
    """In a fresh interpreter, since the test runner's own threads rule out forking."""
    command = [sys.executable, "-c", IN_PROCESSES, write_spans(scratch / "t.jsonl", SPANS)]
    in_memory, in_all = map(int, subprocess.check_output(command).split())
    assert in_memory == 1 + 2  # one more reader, and two that match
    assert in_all >= in_memory + 1 + 2 + 2
