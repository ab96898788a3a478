"""Finds keys in a sorted array with about two reads of memory, where bisection takes twenty."""

import numpy as np

from leakline.text.arrays import run_starts
from leakline.text.letters import Indices, Keys

_MOST_STEPS = 8
"""Keys that are not spread evenly, as hashes are, are then found by bisection."""
_ROWS_AT_ONCE = 1 << 20


class KeyTable:
    """`keys` are in rising order, and none is there more than 255 times."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        is_lead = run_starts(keys)
        bits = max(1, int(np.count_nonzero(is_lead)).bit_length() - 1)
        self._shift = np.uint64(64 - bits)
        self._runs = np.zeros(len(keys), np.uint8)
        """At the first row of each key, how many rows it has."""
        self._buckets = np.full(1 << bits, len(keys), np.int32)
        """By the leading bits of a key, the first row that could have it."""
        end = len(keys)
        for start in reversed(range(0, len(keys), _ROWS_AT_ONCE)):
            leads = start + np.flatnonzero(is_lead[start : start + _ROWS_AT_ONCE])
            self._runs[leads], end = np.diff(leads, append=end), leads.min(initial=end)
            buckets = (keys.take(leads) >> self._shift).view(np.intp)
            is_first = run_starts(buckets)
            self._buckets[buckets.compress(is_first)] = leads.compress(is_first)
        np.minimum.accumulate(self._buckets[::-1], out=self._buckets[::-1])

    def find(self, sought: Keys) -> tuple[Indices, Indices]:
        """Where each sought key first is, and how often."""
        keys, runs = self._keys, self._runs
        rows = self._buckets.take((sought >> self._shift).view(np.intp)).astype(np.intp)
        if not len(keys):
            return rows, np.zeros(len(sought), np.intp)
        found = keys.take(rows, mode="clip")
        behind = np.flatnonzero(found < sought)
        for _ in range(_MOST_STEPS):
            some = rows.take(behind)
            some += runs.take(some, mode="clip")
            rows[behind] = some
            found[behind] = passed = keys.take(some, mode="clip")
            behind = behind.compress(passed < sought.take(behind))
        rows[behind] = keys.searchsorted(sought.take(behind))
        found[behind] = keys.take(rows.take(behind), mode="clip")
        return rows, (runs.take(rows, mode="clip") * (found == sought)).astype(np.intp)
