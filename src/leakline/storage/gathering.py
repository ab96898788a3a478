"""Gathers the postings of some keys from one part after another."""

import numpy as np

from leakline.storage.parts import Entries, Numbers
from leakline.text.arrays import run_starts
from leakline.text.postings import FirstPrincipals, Found, joined, ranked
from leakline.text.times import NEVER

_MOST_ENTRIES = 1 << 19
"""Beyond so many, those that no key keeps are dropped, so memory does not grow with the parts."""


class Gathering:
    """Keys are known by their number, from 0 to `count`."""

    def __init__(self, count: int, limit: int) -> None:
        self._limit = limit
        self._full_by = np.full(count, NEVER)
        """When each key is known to have had `limit` principals."""
        self._sources = np.zeros(count, np.int32)
        """How many of the tables have each key."""
        self._keys: list[Numbers] = []
        self._rows: list[Numbers] = []
        self._tables: list[Entries] = []
        self._size, self._most = 0, _MOST_ENTRIES

    def open_since(self, time: int) -> Numbers:
        """The keys whose first principals may have an entry of this time or later."""
        return np.flatnonzero(self._full_by >= time)

    def add(self, keys: Numbers, rows: Numbers, entries: Entries) -> None:
        """One part's postings, in order, each with its row in `entries`."""
        self._add(keys, rows, entries)
        if self._size > self._most:
            keys, rows, entries = self._merged()
            is_used = np.zeros(len(entries), bool)
            is_used[rows] = True
            self._keys, self._rows, self._tables, self._size = [], [], [], 0
            self._sources[:] = 0
            self._add(
                keys, (np.cumsum(is_used, dtype=np.int32) - 1).take(rows), entries.compress(is_used)
            )
            self._most = max(self._most, self._size * 3 // 2)

    def found(self) -> Found:
        """Something must have been added."""
        keys, rows, entries = self._merged()
        firsts, counts = np.zeros((2, len(self._sources)), np.intp)
        present, first, count = _runs(keys)
        firsts[present], counts[present] = first, count
        return Found(firsts, counts, rows.astype(np.int32, copy=False), entries)

    def _add(self, keys: Numbers, rows: Numbers, entries: Entries) -> None:
        present, first, count = _runs(keys)
        self._sources[present] += 1
        is_full = count >= self._limit
        full, last = present.compress(is_full), rows.take(first.compress(is_full) + self._limit - 1)
        self._full_by[full] = np.minimum(self._full_by[full], entries["time"][last])
        self._keys.append(keys)
        self._rows.append(rows + self._size)
        self._tables.append(entries)
        self._size += len(entries)

    def _merged(self) -> tuple[Numbers, Numbers, Entries]:
        """Each key's postings are together and in order, though the keys are not."""
        if len(self._tables) == 1:
            return self._keys[0], self._rows[0], self._tables[0]
        entries, ranks = ranked(joined(self._tables))
        keys, ranks = np.concatenate(self._keys), ranks.take(np.concatenate(self._rows))
        # A key that one part has is in order already, and the commonest keys are such.
        divided = (self._sources > 1).take(keys)
        merged_keys, merged_ranks = FirstPrincipals(self._limit, entries).by_number(
            keys.compress(divided), ranks.compress(divided)
        )
        keys = np.append(keys.compress(~divided), merged_keys)
        return keys, np.append(ranks.compress(~divided), merged_ranks), entries


def _runs(numbers: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Each run of equal numbers: the number, where it starts, and its length."""
    starts = np.flatnonzero(run_starts(numbers))
    return numbers.take(starts), starts, np.diff(starts, append=len(numbers))
