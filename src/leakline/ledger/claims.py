"""For each fingerprint, the first few principals who had it.

Keeping a fixed few per key makes the table mergeable in any order, and makes a fingerprint that
everyone has cost no more than a rare one.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Self, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.text.letters import Indices, Keys
from leakline.text.threads import threaded
from leakline.text.times import NEVER

_Integer = TypeVar("_Integer", bound=np.integer)

CLAIMANT = np.dtype(
    [("time", "<i8"), ("words", "<i4"), ("who", "<u8"), ("text", "<u8"), ("title", "u1")]
)
"""A principal with a text: when, how long it is, and how good their title to it is."""

PRESUMED, STORED, NAMED, TYPED = range(4)
"""Titles: it was in their chat history, is in their row or a record that names them, or they typed
it."""

EVERYONE, NOBODY = 0, 1
_KEYS_PER_RANGE = 1 << 19
_ABSENT = np.array([(NEVER, 0, NOBODY, 0, PRESUMED)], CLAIMANT)


@lru_cache(maxsize=1 << 16)
def code(principal: str) -> int:
    """A number for a principal that every process agrees on."""
    name = principal.encode(errors="surrogatepass")
    return int.from_bytes(blake2b(name, digest_size=8).digest())


class Claims(Struct, frozen=True):
    limit: int
    keys: Keys
    """Sorted, each at most `limit` times."""
    ranks: NDArray[np.int32]
    """For each key, an index into `claimants`. They rise within a key, as does time."""
    claimants: NDArray[np.void]

    @classmethod
    def of(
        cls, limit: int, keys: Keys, by: NDArray[np.integer], claimants: NDArray[np.void]
    ) -> Self:
        """`by` gives the claimant of each key. On equal times the longer text comes first."""
        ties = ~claimants["title"], claimants["text"], claimants["who"], -claimants["words"]
        order = np.lexsort((*ties, claimants["time"]))
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        claimants = claimants[order]
        who = np.ascontiguousarray(claimants["who"])
        kept = threaded(
            lambda rows: _first_claims(limit, keys[rows], rank[by[rows]], who), _ranges(keys)
        )
        keys, ranks = map(np.concatenate, zip(*kept, strict=True))
        return cls(limit, keys, ranks, claimants)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        offsets = np.cumsum([0, *(len(part.claimants) for part in parts)])
        return cls.of(
            parts[0].limit,
            np.concatenate([part.keys for part in parts]),
            np.concatenate([p.ranks + offset for p, offset in zip(parts, offsets, strict=False)]),
            np.concatenate([part.claimants for part in parts]),
        )

    def where(self, rows: NDArray[np.bool_] | Indices) -> Self:
        used, ranks = np.unique(self.ranks[rows], return_inverse=True)
        return type(self)(self.limit, self.keys[rows], ranks.astype(np.int32), self.claimants[used])

    def select(self, keys: Keys) -> Self:
        return self.where(rows_of(self.keys, keys, keys))

    def find(self, keys: Keys) -> tuple[Indices, Indices]:
        """For each key, its first row and how many it has."""
        order = np.argsort(keys)  # a search in order stays in the cache
        sought = keys[order]
        starts = np.searchsorted(self.keys, sought)
        counts = np.zeros(len(keys), np.intp)
        rows = np.arange(len(keys))
        for place in range(self.limit):  # quicker than a second search
            rows = rows[starts[rows] + place < len(self.keys)]
            rows = rows[self.keys[starts[rows] + place] == sought[rows]]
            counts[rows] += 1
        first, count = np.empty((2, len(keys)), np.intp)
        first[order], count[order] = starts, counts
        return first, count

    def nth(self, place: int, first: Indices, count: Indices) -> NDArray[np.void]:
        """The claimant in that place for each key found, or one that is nobody, never."""
        found = np.repeat(_ABSENT, len(first))
        present = np.flatnonzero(count > place)
        found[present] = self.claimants.take(self.ranks[first[present] + place])
        return found


def origin_codes(claimants: NDArray[np.void]) -> Keys:
    codes: Keys = claimants["who"] ^ claimants["text"]
    return codes


def rows_of(table: Keys, lows: Keys, highs: Keys) -> Indices:
    """The rows of a sorted table that lie in any of these inclusive ranges, in order."""
    first = np.searchsorted(table, distinct(lows), "left")
    count = np.searchsorted(table, distinct(highs), "right") - first
    rows: Indices = np.repeat(first - (np.cumsum(count) - count), count) + np.arange(count.sum())
    return rows


def distinct(keys: NDArray[_Integer]) -> NDArray[_Integer]:
    """Sorted. On keys that are mostly different, `np.unique` is ten times slower."""
    keys = np.sort(keys)
    return keys[firsts(keys)]


def firsts(keys: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Where each run of equal values starts."""
    starts = np.ones(len(keys), bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def _ranges(keys: Keys) -> Iterator[Indices]:
    """The rows of one range of keys after another. Sorted apart, they need far less memory."""
    bits = min(8, (len(keys) // _KEYS_PER_RANGE).bit_length())
    leading = np.right_shift(keys, 56, out=np.empty(len(keys), np.uint8), casting="unsafe")
    leading >>= 8 - bits
    return (np.flatnonzero(leading == value) for value in range(1 << bits))


def _first_claims(
    limit: int, keys: Keys, ranks: NDArray[np.int32], who: Keys
) -> tuple[Keys, NDArray[np.int32]]:
    order = np.argsort(keys)
    keys = keys[order]
    ranks = _rising_within_keys(keys, ranks[order])
    kept = _first_principals(limit, keys, ranks, who)
    return keys[kept], ranks[kept]


def _rising_within_keys(keys: Keys, ranks: NDArray[np.int32]) -> NDArray[np.int32]:
    """Numbering the sorted keys lets a key and a rank fit one integer, which sorts quickly."""
    packed = np.cumsum(firsts(keys), dtype=np.int64)
    packed <<= 32
    packed |= ranks
    packed.sort()
    return packed.astype(np.int32)


def _first_principals(
    limit: int, keys: Keys, ranks: NDArray[np.int32], who: Keys
) -> NDArray[np.bool_]:
    """Marks the earliest row of each of a key's first `limit` principals."""
    kept = firsts(keys)
    rows = np.flatnonzero(~(kept & np.append(kept[1:], True)))  # most keys have a single row
    for _ in range(limit):
        leads = firsts(keys[rows])
        kept[rows[leads]] = True
        principals = who[ranks[rows]]
        rows = rows[principals != principals[leads][np.cumsum(leads) - 1]]
    return kept
