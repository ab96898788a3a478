"""Merges parts into one, so that a look-up has few places to search.

Keys are merged a range at a time and records a block at a time, so a merge needs far less memory
than its parts take on disk.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from leakline.storage.blocks import Block, blocks_of
from leakline.storage.catalog import Contents, Part
from leakline.storage.ciphers import Keys
from leakline.storage.parts import CHUNK_ROWS, Entries, Numbers, PartWriter, Section
from leakline.storage.store import Store, as_entries
from leakline.text.arrays import repeated, run_starts
from leakline.text.postings import FirstPrincipals, joined, ranked

Reducer: TypeAlias = Callable[[list[bytes]], list[bytes]]
"""Selects which of one key's distinct records to keep."""

LEAST = "least."
"""Starts the name of a section of pairs in which only each key's least value counts."""

_SAMPLES_PER_RANGE = 16
_KEYS_REDUCED_AT_ONCE = 1 << 14
_FEW_RECORDS = 1 << 10
"""The blocks of a part with fewer records are small, so they are packed anew."""
_MOST_ENTRIES = 1 << 21
"""Postings with so many entries take about 300 MB to merge."""
_DROPPED = -1


class Filter:
    """What a merge leaves out or changes, besides what was deleted. This one keeps everything."""

    def record(self, name: str, record: bytes) -> bytes | None:
        return record

    def pairs(self, name: str, keys: Keys, values: Numbers) -> NDArray[np.bool_]:
        return np.ones(len(keys), bool)

    def entries(self, entries: Entries) -> NDArray[np.bool_]:
        return np.ones(len(entries), bool)


_EVERYTHING = Filter()


def merge(
    store: Store,
    parts: Sequence[Part],
    reducers: Mapping[str, Reducer],
    keep: Filter | None = None,
) -> None:
    """Replaces `parts`, which are of one kind, with a single part. The change is not committed."""
    sections = {name: each for part in parts for name, each in part.manifest.sections.items()}
    with store.new_part(_together(parts)) as writer:
        for part in parts:
            part.reader.verify()
        for name, section in sections.items():
            sources = [part for part in parts if name in part.manifest.sections]
            merger = _SectionMerger(name, sources, writer, keep or _EVERYTHING)
            if section.kind == "records":
                merger.records(reducers.get(name))
            elif section.kind == "postings":
                merger.postings(section.limit)
            else:
                merger.pairs()
    store.drop(parts)


def merge_postings(store: Store) -> None:
    """Moves each index of a temporary store into as few parts as memory allows.

    Judging looks up far more postings than records, so this has most of the gain of a full merge.
    """
    sections = {n: each for part in store.parts for n, each in part.manifest.sections.items()}
    for name in (name for name, section in sections.items() if section.kind == "postings"):
        parts = sorted(store.having(name), key=lambda part: part.contents.earliest)
        totals = accumulate(part.manifest.sections[name].count for part in parts)
        groups = groupby(zip(totals, parts, strict=True), lambda each: each[0] // _MOST_ENTRIES)
        for group in [[part for _, part in group] for _, group in groups]:
            with store.new_part(_together(group)) as writer:
                _SectionMerger(name, group, writer, _EVERYTHING).postings(sections[name].limit)
            for part in group:
                del part.manifest.sections[name]


def _together(parts: Sequence[Part]) -> Contents:
    contents = [part.contents for part in parts]
    return Contents(
        contents[0].kind,
        max(each.stored for each in contents),
        sum(each.facts for each in contents),
        min(each.earliest for each in contents),
        max(each.latest for each in contents),
    )


class _SectionMerger:
    def __init__(self, name: str, parts: Sequence[Part], writer: PartWriter, keep: Filter) -> None:
        self._name = name
        self._readers = [part.reader for part in parts]
        self._writer = writer
        self._keep = keep

    def pairs(self) -> None:
        section = Section("pairs")
        for found in self._key_ranges():
            keys, values = map(np.concatenate, zip(*found, strict=True))
            order = np.lexsort((values, keys))
            keys, values = keys[order], values[order]
            kept = run_starts(keys)
            if not self._name.startswith(LEAST):
                kept |= run_starts(values)
            kept &= self._keep.pairs(self._name, keys, values)
            self._writer.add_keys(section, keys[kept], values[kept])
        self._finish(section)

    def records(self, reduce: Reducer | None) -> None:
        section, new_numbers = Section("records"), self._blank_numbers()
        redundant = self._redundant_records(reduce)

        self._writer.write_blocks(section, self._surviving_blocks(redundant, new_numbers, section))
        for keys, numbers in self._renumbered(new_numbers):
            self._writer.add_keys(section, keys, numbers)
        self._finish(section)

    def _surviving_blocks(
        self, redundant: list[list[int]], new_numbers: list[Numbers], section: Section
    ) -> Iterator[Block]:
        """Fills in `new_numbers`. `section` must count each block before the next is asked for.

        A block of a large part that loses nothing is passed on without being decompressed.
        """
        loose: list[bytes] = []
        for reader, numbers, skipped in zip(self._readers, new_numbers, redundant, strict=True):
            live = np.setdiff1d(reader.live_numbers(self._name), skipped, assume_unique=True)
            is_copied, start = self._keep is _EVERYTHING and len(live) > _FEW_RECORDS, 0
            for block, places in reader.blocks(self._name, live):
                some, start = live[start : start + len(places)], start + len(places)
                is_whole = is_copied and len(places) == block.size
                if is_whole or len(loose) > _FEW_RECORDS:
                    yield from blocks_of(loose)
                    loose = []
                first = section.count + len(loose)
                if is_whole:
                    yield block
                else:
                    kept = [self._keep.record(self._name, each) for each in block.records(places)]
                    some = some[[record is not None for record in kept]]
                    loose += (record for record in kept if record is not None)
                numbers[some] = first + np.arange(len(some))
        yield from blocks_of(loose)

    def postings(self, limit: int) -> None:
        section, new_numbers = Section("postings", limit=limit), self._blank_numbers()
        live, tables = [], []
        for reader in self._readers:
            numbers = reader.live_numbers(self._name)
            table = as_entries(reader.entries(self._name, numbers))
            kept = self._keep.entries(table)
            live.append(numbers[kept])
            tables.append(table.compress(kept))
        entries, all_ranks = ranked(joined(tables))
        ranks = np.split(all_ranks, np.cumsum([len(numbers) for numbers in live]))
        for renumbered, numbers, some in zip(new_numbers, live, ranks, strict=False):
            renumbered[numbers] = some
        self._writer.write_entries(section, entries)
        first_principals = FirstPrincipals(limit, entries)
        for keys, numbers in self._renumbered(new_numbers):
            if len(keys):
                self._writer.add_keys(
                    section, *first_principals.by_key(keys, numbers.astype(np.int32))
                )
        self._finish(section)

    def _finish(self, section: Section) -> None:
        if section.chunks:
            self._writer.add_section(self._name, section)

    def _blank_numbers(self) -> list[Numbers]:
        """For each part, room for the new number of each of its records or entries."""
        return [np.full(r.sections[self._name].count, _DROPPED, np.int32) for r in self._readers]

    def _key_ranges(self) -> Iterator[list[tuple[Keys, Numbers]]]:
        """Each part's keys and numbers, in one range of about a chunk of keys after another."""
        step = CHUNK_ROWS // _SAMPLES_PER_RANGE
        sample = np.sort(np.concatenate([r.sample(self._name, step) for r in self._readers]))
        cuts = sample[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE].tolist()
        for low, high in pairwise(sorted({0, *cuts, 2**64})):
            yield [reader.between(self._name, low, high - 1) for reader in self._readers]

    def _renumbered(self, new_numbers: list[Numbers]) -> Iterator[tuple[Keys, Numbers]]:
        for found in self._key_ranges():
            keys = np.concatenate([keys for keys, _ in found])
            pairs = zip(new_numbers, found, strict=True)
            numbers = np.concatenate([new.take(old) for new, (_, old) in pairs])
            kept = numbers != _DROPPED
            yield keys.compress(kept), numbers.compress(kept)

    def _redundant_records(self, reduce: Reducer | None) -> list[list[int]]:
        """For each part, its records that another part repeats or that `reduce` leaves out."""
        redundant: list[list[int]] = [[] for _ in self._readers]
        for found in self._key_ranges():
            shared = repeated(np.concatenate([keys[run_starts(keys)] for keys, _ in found]))
            for start in range(0, len(shared), _KEYS_REDUCED_AT_ONCE):
                for copies in self._copies(shared[start : start + _KEYS_REDUCED_AT_ONCE]):
                    records = [*dict.fromkeys(record for record, _, _ in copies)]
                    wanted = set(reduce(records) if reduce and len(records) > 1 else records)
                    for record, source, number in copies:
                        if record in wanted:
                            wanted.remove(record)
                        else:
                            redundant[source].append(number)
        return redundant

    def _copies(self, keys: Keys) -> list[list[tuple[bytes, int, int]]]:
        """For each key its records, each with the index of its part and its number there."""
        copies = defaultdict[int, list[tuple[bytes, int, int]]](list)
        for source, reader in enumerate(self._readers):
            places, numbers = reader.find(self._name, keys)
            order = np.argsort(numbers)
            records = reader.records(self._name, numbers[order])
            found = zip(places[order].tolist(), numbers[order].tolist(), records, strict=True)
            for place, number, record in found:
                copies[place].append((record, source, number))
        return [*copies.values()]
