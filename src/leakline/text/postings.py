"""An inverted index that keeps, for each key, the first few principals who had it.

Keeping a fixed few makes indexes mergeable in any order, and makes a key that everyone has cost
no more than a rare one.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import starmap
from typing import Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from leakline.text.letters import Indices, Keys, Mask
from leakline.text.threads import threaded
from leakline.text.times import NEVER

ENTRY = np.dtype(
    [("time", "<i8"), ("words", "<i4"), ("who", "<u8"), ("text", "<u8"), ("source", "u1")]
)
"""A principal and a text: when they had it, how long it is, and how they came by it."""
Entries = NDArray[np.void]
"""Select from them with `take`. Indexing copies field by field, and is ten times as slow."""
_unpack_entries = struct.Struct("<qiQQB").iter_unpack

SERVED, RESULT, ANSWER, HISTORY, FILLED, STORED, RECORD, TYPED = range(8)
"""An entry's source, from the weakest sign of ownership to the strongest.

The text was only shown to the principal; was a tool's result or a model's answer for them; stood
as their message in a chat history; was a first input of several lines, which may be a filled
template; is their stored row; is a record that names them; or they typed it.
"""

EVERYONE, NOBODY = 0, 1
"""In place of a principal's code: the text is in a shared scope, or has no owner."""

_NO_ENTRY = np.array([(NEVER, 0, NOBODY, 0, SERVED)], ENTRY)
_OPAQUE = np.dtype((np.void, ENTRY.itemsize))
"""Seen as this, entries are copied whole."""
_KEYS_PER_RANGE = 1 << 19


@lru_cache(maxsize=1 << 16)
def principal_code(principal: str) -> int:
    """A number for a principal that every process agrees on."""
    name = principal.encode(errors="surrogatepass")
    return int.from_bytes(blake2b(name, digest_size=8).digest())


def text_code(digest: bytes) -> int:
    return int.from_bytes(digest[:8])


def origin_codes(entries: Entries) -> Keys:
    """One number for each entry's principal and text, by which its holding is looked up."""
    codes: Keys = entries["who"] ^ entries["text"]
    return codes


def entry_order(entries: Entries) -> Indices:
    """Earliest first, and on equal times the longer text first."""
    order = np.argsort(entries["time"], kind="stable")
    starts = run_starts(entries["time"][order])
    tied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
    rest = entries.take(order[tied])  # `lexsort` is slow, and most times differ
    ties = ~rest["source"], rest["text"], rest["who"], -rest["words"]
    order[tied] = order[tied][np.lexsort((*ties, rest["time"]))]
    return order


class Postings(Struct, frozen=True):
    limit: int
    keys: Keys
    """Sorted, each at most `limit` times."""
    ranks: NDArray[np.int32]
    """For each key, an index into `entries`. They rise within a key, as does time."""
    entries: Entries

    @classmethod
    def of(cls, limit: int, keys: Keys, by: NDArray[np.integer], entries: Entries) -> Self:
        """`by` gives each key's entry."""
        order = entry_order(entries)
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        entries = entries.take(order)
        keep = FirstPrincipals(limit, np.ascontiguousarray(entries["who"]))
        kept = threaded(lambda rows: keep(keys[rows], rank[by[rows]]), _ranges(keys))
        keys, ranks = map(np.concatenate, zip(*kept, strict=True))
        return cls(limit, keys, ranks, entries)

    @classmethod
    def empty(cls, limit: int) -> Self:
        return cls(limit, np.empty(0, np.uint64), np.empty(0, np.int32), np.empty(0, ENTRY))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0, *(len(part.entries) for part in parts)])
        return cls.of(
            parts[0].limit,
            np.concatenate([part.keys for part in parts]),
            np.concatenate([p.ranks + offset for p, offset in zip(parts, offsets, strict=False)]),
            joined([part.entries for part in parts]),
        )

    def where(self, rows: Mask | Indices) -> Self:
        used, ranks = np.unique(self.ranks[rows], return_inverse=True)
        entries = self.entries.take(used)
        return type(self)(self.limit, self.keys[rows], ranks.astype(np.int32), entries)

    def select(self, keys: Keys) -> Self:
        """Only what is known of these keys."""
        keys = np.sort(keys)
        found = self.find(keys[run_starts(keys)])
        return self.where(ranges(found.first, found.count))

    def find(self, keys: Keys) -> "Found":
        order = np.argsort(keys)  # a search in order stays in the cache
        sought = keys[order]
        starts = np.searchsorted(self.keys, sought)
        first, count = np.zeros((2, len(keys)), np.intp)
        first[order] = starts
        if len(self.keys):
            known = np.flatnonzero(self.keys.take(starts, mode="clip") == sought)
            count[order[known]] = np.searchsorted(self.keys, sought[known], "right") - starts[known]
        return Found(self, first, count)


class Found(Struct, frozen=True):
    """The entries of some keys, which are addressed by their position among those keys."""

    postings: Postings
    first: Indices
    count: Indices

    def __getitem__(self, positions: Mask | Indices | slice) -> "Found":
        return Found(self.postings, self.first[positions], self.count[positions])

    def at_rank(self, rank: int) -> Entries:
        """Each key's nth-earliest entry. A key that has fewer gets NOBODY, at the time NEVER."""
        found = np.repeat(_NO_ENTRY, len(self.first))
        present = np.flatnonzero(self.count > rank)
        entries = self.postings.entries.take(self.postings.ranks[self.first[present] + rank])
        found.view(_OPAQUE)[present] = entries.view(_OPAQUE)
        return found

    def time_at_rank(self, rank: int | Indices) -> NDArray[np.int64]:
        times = np.full(len(self.first), NEVER)
        present = np.flatnonzero(self.count > rank)
        rows = self.postings.ranks[(self.first + rank)[present]]
        times[present] = self.postings.entries["time"][rows]
        return times

    def every(self) -> tuple[Indices, Entries]:
        """All entries, each with the position of its key."""
        positions = np.repeat(np.arange(len(self.first)), self.count)
        ranks = self.postings.ranks[ranges(self.first, self.count)]
        return positions, self.postings.entries.take(ranks)

    def of(self, position: int) -> list["Entry"]:
        """One key's entries, earliest first."""
        if not (count := self.count.item(position)):
            return []
        first, postings = self.first.item(position), self.postings
        return listed(postings.entries.take(postings.ranks[first : first + count]))


class Entry(Struct, frozen=True, gc=False):
    """One row of `ENTRY`."""

    time: int
    words: int
    who: int
    text: int
    source: int

    @property
    def origin(self) -> int:
        return self.who ^ self.text


def as_entries(entries: Sequence[Entry]) -> Entries:
    return np.array([*map(structs.astuple, entries)], ENTRY)


def listed(entries: Entries) -> list[Entry]:
    return [*starmap(Entry, _unpack_entries(entries.tobytes()))]


def joined(parts: Sequence[Entries]) -> Entries:
    return np.concatenate([part.view(_OPAQUE) for part in parts]).view(ENTRY)


def ranges(first: Indices, count: Indices) -> Indices:
    """`count` consecutive numbers from each `first`, end to end."""
    rows: Indices = np.repeat(first - (np.cumsum(count) - count), count) + np.arange(count.sum())
    return rows


def run_starts(values: NDArray[np.integer]) -> Mask:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def _ranges(keys: Keys) -> Iterator[Indices]:
    """The rows of one range of keys after another. Sorted apart, they need far less memory."""
    bits = min(8, (len(keys) // _KEYS_PER_RANGE).bit_length())
    leading = np.right_shift(keys, 56, out=np.empty(len(keys), np.uint8), casting="unsafe")
    leading >>= 8 - bits
    return (np.flatnonzero(leading == value) for value in range(1 << bits))


class FirstPrincipals:
    """Sorts keys, and keeps the earliest entry of each one's first `limit` principals."""

    def __init__(self, limit: int, who: Keys) -> None:
        self._limit = limit
        order = np.argsort(who)
        self._principals = np.cumsum(run_starts(who[order]), dtype=np.int32)
        # Sorting twice is several times as fast as one stable sort.
        self._by_principal = np.sort(self._principals.astype(np.int64) << 32 | order) & 0xFFFFFFFF
        self._positions = np.empty(len(who), np.int64)
        self._positions[self._by_principal] = np.arange(len(who))

    def __call__(self, keys: Keys, ranks: NDArray[np.int32]) -> tuple[Keys, NDArray[np.int32]]:
        order = np.argsort(keys)
        keys, ranks = keys[order], ranks[order]
        starts = run_starts(keys)
        # Numbering the keys lets a key and an entry fit one integer, which sorts quickly.
        packed = np.cumsum(starts, dtype=np.int64) - 1 << 32 | self._positions[ranks]
        packed.sort()
        positions = packed.astype(np.int32)
        earliest = starts | run_starts(self._principals[positions])
        packed = packed[earliest] >> 32 << 32 | self._by_principal[positions[earliest]]
        packed.sort()
        numbers = packed >> 32
        kept = np.ones(len(packed), bool)
        kept[self._limit :] = numbers[self._limit :] != numbers[: -self._limit]
        return keys[starts][numbers[kept]], packed[kept].astype(np.int32)
