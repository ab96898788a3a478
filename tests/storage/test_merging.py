"""A look-up gives the same before and after a merge."""

import numpy as np
import pytest
from msgspec import structs

from leakline.config.settings import StateSettings
from leakline.model.facts import Holding
from leakline.storage import blocks, gathering, merging, parts
from leakline.storage.catalog import Contents
from leakline.storage.database import Database
from leakline.storage.lookups import ORIGINS, StoredLookups, hashed_keys, reducers, section_of
from leakline.storage.packing import pack
from leakline.storage.store import Store
from leakline.text.postings import ENTRY, Postings, joined

LIMIT = 3


@pytest.fixture
def store(monkeypatch):
    """With chunks and blocks so small that there are many."""
    for module in (parts, merging):
        monkeypatch.setattr(module, "CHUNK_ROWS", 32)
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 40)
    monkeypatch.setattr(merging, "_FEW_RECORDS", 20)
    with Database(StateSettings()) as database:
        yield Store(database, "test")


def listed(found):
    return [found.of(position) for position in range(len(found.count))]


@pytest.mark.parametrize("most_entries", [1, 10**6])
def test_postings_are_those_of_one_index_over_everything(store, monkeypatch, most_entries):
    monkeypatch.setattr(gathering, "_MOST_ENTRIES", most_entries)
    chance, written = np.random.default_rng(1), []
    for start in (0, 100, 150, 300):
        entries = np.zeros(40, ENTRY)
        entries["time"] = start + chance.integers(0, 100, 40)
        entries["who"], entries["text"] = chance.integers(2, 9, 40), chance.integers(0, 2**60, 40)
        keys = chance.integers(0, 150, 400).astype(np.uint64)
        written.append(each := Postings.of(LIMIT, keys, chance.integers(0, 40, 400), entries))
        with store.new_part(Contents("index", start, 0, start, start + 99)) as writer:
            writer.add_postings(
                "p", LIMIT, store.hasher.fingerprints(each.keys), each.ranks, each.entries
            )
    sought = np.arange(0, 200, 2, dtype=np.uint64)
    keys, ranks, entries = zip(*((p.keys, p.ranks, p.entries) for p in written), strict=True)
    rows = np.concatenate([some + 40 * number for number, some in enumerate(ranks)])
    expected = listed(Postings.of(LIMIT, np.concatenate(keys), rows, joined(entries)).find(sought))

    assert listed(store.postings("p", LIMIT, sought)) == expected
    merging.merge(store, [*store.parts], {})
    assert (len(store.parts), listed(store.postings("p", LIMIT, sought))) == (1, expected)


def test_sections_that_share_records_each_keep_their_own(store):
    values = [f"row {n}" for n in range(100)]
    most = values[:0:-1]
    with store.new_part(Contents("rows", 0, 0, 0, 0)) as writer:
        writer.add_values("all", store.hasher.names(values), values)
        writer.add_values("most", store.hasher.names(most), most)
    sections = store.parts[0].manifest.sections
    assert sections["all"].payload == sections["most"].payload
    store.delete(store.parts[0], "all", [1])

    def stored(name):
        return sorted(record for *_, record in store.records(name, store.hasher.names(values)))

    expected = sorted(map(pack, values[:1] + values[2:])), sorted(map(pack, most))
    assert (stored("all"), stored("most")) == expected
    merging.merge(store, [*store.parts], {})
    assert (stored("all"), stored("most")) == expected
    assert store.parts[0].manifest.sections["most"].count == len(most)


def test_records_lose_only_their_repeats_and_what_was_deleted(store):
    for first in (0, 60):
        numbers = range(first, first + 100)
        with store.new_part(Contents("rows", first, 0, 0, 0)) as writer:
            writer.add_records("r", store.hasher.names(numbers), (b"%d" % n for n in numbers))
    store.delete(store.parts[0], "r", [5])

    merging.merge(store, [*store.parts], {})

    found = [int(record) for *_, record in store.records("r", store.hasher.names(range(200)))]
    assert found == [number for number in range(160) if number != 5]
    assert store.parts[0].manifest.sections["r"].count == 159


def test_a_value_that_is_made_of_several_records_keeps_them(store):
    first = Holding("store", "alice", "row", 1, "m1", b"text", seen=1, readers=("user:bob",))
    versions = [structs.replace(first, seen=n, time=n, readers=(f"user:{n}",)) for n in (2, 3)]
    for holding in (first, *versions):
        with store.new_part(Contents("rows", holding.seen, 0, 0, 0)) as writer:
            writer.add_records(
                section_of(ORIGINS), hashed_keys(store.hasher, ORIGINS, [7]), [pack(holding)]
            )
    before = StoredLookups(store, dict, {}).origins([7])
    assert before[7] not in (first, *versions)

    merging.merge(store, [*store.parts], reducers([]))

    assert StoredLookups(store, dict, {}).origins([7]) == before
