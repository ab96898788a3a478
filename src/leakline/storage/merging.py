"""Merges parts into one, so that a look-up has few places to search.

Keys are merged a range at a time and records a block at a time, so a merge needs far less memory
than its parts take on disk.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from leakline.processes import Map, threaded_map
from leakline.storage.blocks import Block, blocks_of
from leakline.storage.catalog import Contents, Part
from leakline.storage.ciphers import Keys
from leakline.storage.parts import CHUNK_ROWS, Entries, Numbers, PartWriter, Section
from leakline.storage.store import Store, as_entries
from leakline.text.arrays import repeated, run_starts
from leakline.text.postings import FirstPrincipals, Postings, joined, ranked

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
_MEMORY_FOR_POSTINGS = 320 << 20
"""Enough for a million short rows."""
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
            merger = _SectionMerger(name, sources, keep or _EVERYTHING)
            if section.kind == "records":
                merger.records(writer, reducers.get(name))
            elif section.kind == "postings":
                merger.postings(writer, section.limit)
            else:
                merger.pairs(writer)
    store.drop(parts)


def merge_postings(store: Store, names: Iterable[str], threads: int) -> None:
    """Makes some indexes of a temporary store quick to search. Nothing may be added afterwards.

    They move into memory while there is room, and otherwise into as few parts as possible.
    """
    room = _MEMORY_FOR_POSTINGS
    with threaded_map(threads) as map_ranges:
        for name in filter(store.having, names):
            parts = sorted(store.having(name), key=lambda part: part.contents.earliest)
            sections = [part.manifest.sections[name] for part in parts]
            limit, size = sections[0].limit, sum(section.size for section in sections)
            if size <= room:
                room -= size
                store.in_memory[name] = _merged_in_memory(name, parts, map_ranges)
            else:
                totals = accumulate(section.count for section in sections)
                pairs = zip(totals, parts, strict=True)
                for _, group in groupby(pairs, lambda pair: pair[0] // _MOST_ENTRIES):
                    some = [part for _, part in group]
                    with store.new_part(_together(some)) as writer:
                        _SectionMerger(name, some, _EVERYTHING).postings(writer, limit, map_ranges)
            for part in parts:
                del part.manifest.sections[name]


def _merged_in_memory(name: str, parts: Sequence[Part], map_ranges: Map) -> Postings:
    sections = [part.manifest.sections[name] for part in parts]
    limit, most = sections[0].limit, sum(section.key_count for section in sections)
    entries, ranges = _SectionMerger(name, parts, _EVERYTHING).merged_postings(limit, map_ranges)
    keys, ranks, end = np.empty(most, np.uint64), np.empty(most, np.int32), 0
    for some_keys, some_ranks in ranges:
        start, end = end, end + len(some_keys)
        keys[start:end], ranks[start:end] = some_keys, some_ranks
    merged = Postings(limit, keys[:end], ranks[:end], entries)
    _ = merged.table  # now, so that forked processes share it
    return merged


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
    def __init__(self, name: str, parts: Sequence[Part], keep: Filter) -> None:
        self._name = name
        self._readers = [part.reader for part in parts]
        self._keep = keep

    def pairs(self, writer: PartWriter) -> None:
        section = Section("pairs")
        for found in map(self._between, self._key_ranges()):
            keys, values = map(np.concatenate, zip(*found, strict=True))
            order = np.lexsort((values, keys))
            keys, values = keys[order], values[order]
            kept = run_starts(keys)
            if not self._name.startswith(LEAST):
                kept |= run_starts(values)
            kept &= self._keep.pairs(self._name, keys, values)
            writer.add_keys(section, keys[kept], values[kept])
        self._finish(writer, section)

    def records(self, writer: PartWriter, reduce: Reducer | None) -> None:
        section, new_numbers = Section("records"), self._blank_numbers()
        redundant = self._redundant_records(reduce)
        writer.write_blocks(section, self._surviving_blocks(redundant, new_numbers, section))
        for key_range in self._key_ranges():
            writer.add_keys(section, *self._renumbered(new_numbers, key_range))
        self._finish(writer, section)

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

    def postings(self, writer: PartWriter, limit: int, map_ranges: Map = map) -> None:
        section = Section("postings", limit=limit)
        entries, ranges = self.merged_postings(limit, map_ranges)
        writer.write_entries(section, entries)
        for keys, ranks in ranges:
            writer.add_keys(section, keys, ranks)
        self._finish(writer, section)

    def merged_postings(
        self, limit: int, map_ranges: Map
    ) -> tuple[Entries, Iterator[tuple[Keys, Numbers]]]:
        """The entries, and then the keys with their ranks, a range at a time."""
        new_numbers, live, tables = self._blank_numbers(), [], []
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
        first_principals = FirstPrincipals(limit, entries)

        def merged(key_range: tuple[int, int]) -> tuple[Keys, Numbers]:
            keys, numbers = self._renumbered(new_numbers, key_range)
            return first_principals.by_key(keys, numbers.astype(np.int32, copy=False))

        return entries, map_ranges(merged, self._key_ranges())

    def _finish(self, writer: PartWriter, section: Section) -> None:
        if section.chunks:
            writer.add_section(self._name, section)

    def _blank_numbers(self) -> list[Numbers]:
        """For each part, room for the new number of each of its records or entries."""
        return [np.full(r.sections[self._name].count, _DROPPED, np.int32) for r in self._readers]

    def _key_ranges(self) -> Iterator[tuple[int, int]]:
        """The first and the last key of ranges that have about a chunk of keys each."""
        step = CHUNK_ROWS // _SAMPLES_PER_RANGE
        sample = np.sort(np.concatenate([r.sample(self._name, step) for r in self._readers]))
        cuts = sample[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE].tolist()
        return ((low, high - 1) for low, high in pairwise(sorted({0, *cuts, 2**64})))

    def _between(self, key_range: tuple[int, int]) -> list[tuple[Keys, Numbers]]:
        return [reader.between(self._name, *key_range) for reader in self._readers]

    def _renumbered(
        self, new_numbers: list[Numbers], key_range: tuple[int, int]
    ) -> tuple[Keys, Numbers]:
        found = self._between(key_range)
        keys = np.concatenate([keys for keys, _ in found])
        pairs = zip(new_numbers, found, strict=True)
        numbers = np.concatenate([new.take(old) for new, (_, old) in pairs])
        kept = numbers != _DROPPED
        return (keys, numbers) if kept.all() else (keys.compress(kept), numbers.compress(kept))

    def _redundant_records(self, reduce: Reducer | None) -> list[list[int]]:
        """For each part, its records that another part repeats or that `reduce` leaves out."""
        redundant: list[list[int]] = [[] for _ in self._readers]
        for found in map(self._between, self._key_ranges()):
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
