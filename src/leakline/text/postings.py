"""An inverted index that keeps, for each key, the first few principals who had it.

Keeping a fixed few makes indexes mergeable in any order, and makes a key that everyone has cost
no more than a rare one.
"""

import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import starmap
from typing import Self

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

from leakline.model.facts import Digest, Text
from leakline.text.arrays import (
    ranges,
    run_numbers,
    run_starts,
    scalars,
    sorted_with_order,
)
from leakline.text.key_table import KeyTable
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.times import NEVER

ENTRY = np.dtype(
    [("time", "<i8"), ("who", "<u8"), ("text", "<u8"), ("words", "<i4"), ("source", "u1")],
    align=True,
)
"""A principal and a text: when they had it, how long it is, and how they came by it."""
Entries = NDArray[np.void]
"""Select from them with `take`. Indexing copies field by field, and is ten times as slow."""
_PACKED = struct.Struct("<qQQiB3x")

SERVED, RESULT, ANSWER, HISTORY, FILLED, STORED, RECORD, TYPED = range(8)
"""An entry's source, from the weakest sign of ownership to the strongest.

The text was only shown to the principal; was a tool's result or a model's answer for them; stood
as their message in a chat history; was a first input of several lines, which may be a filled
template; is their stored row; is a record that names them; or they typed it.
"""

EVERYONE, NOBODY = 0, 1
"""In place of a principal's code: the text is in a shared scope, or has no owner."""

_NO_ENTRY = np.array([(NEVER, NOBODY, 0, 0, SERVED)], ENTRY)
_OPAQUE = np.dtype((np.void, ENTRY.itemsize))
"""Seen as this, entries are copied whole."""
_KEYS_PER_RANGE = 1 << 18
_LAST = 2**31 - 1
"""A rank that sorts after any real one."""


@lru_cache(maxsize=1 << 16)
def principal_code(principal: str) -> int:
    """A number for a principal that every process agrees on."""
    name = principal.encode(errors="surrogatepass")
    return int.from_bytes(blake2b(name, digest_size=8).digest())


def text_code(digest: bytes) -> int:
    return int.from_bytes(digest[:8])


def text_codes(digests: Collection[bytes]) -> Keys:
    """`text_code` for many digests."""
    return np.array([*digests], "S8").view(">u8").astype(np.uint64)


def by_code(texts: Mapping[Digest, Text]) -> dict[int, Text]:
    return dict(zip(text_codes(texts).tolist(), texts.values(), strict=True))


def origin_codes(entries: Entries) -> Keys:
    """One number for each entry's principal and text, by which its holding is looked up."""
    codes: Keys = entries["who"] ^ entries["text"]
    return codes


def ranked(entries: Entries) -> tuple[Entries, NDArray[np.int32]]:
    """The entries in `entry_order`, and the place that each has gone to."""
    order = entry_order(entries)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return entries.take(order), ranks


def entry_order(entries: Entries) -> Indices:
    """Earliest first, and on equal times the longer text first."""
    order = np.argsort(entries["time"], kind="stable")
    starts = run_starts(entries["time"][order])
    tied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
    rest = entries.take(order[tied])  # `lexsort` is slow, and most times differ
    ties = ~rest["source"], rest["text"], rest["who"], -rest["words"]
    order[tied] = order[tied][np.lexsort((*ties, rest["time"]))]
    return order


class Postings(Struct, frozen=True, dict=True):
    limit: int
    keys: Keys
    """Sorted, each at most `limit` times."""
    ranks: NDArray[np.int32]
    """For each key, an index into `entries`. They rise within a key, as does time."""
    entries: Entries

    @classmethod
    def of(cls, limit: int, keys: Keys, by: NDArray[np.integer], entries: Entries) -> Self:
        """`by` gives each key's entry."""
        entries, ranks = ranked(entries)
        keep = FirstPrincipals(limit, entries)
        kept = [keep.by_key(keys.take(rows), ranks.take(by.take(rows))) for rows in _ranges(keys)]
        keys, ranks = map(np.concatenate, zip(*kept, strict=True))
        return cls(limit, keys, ranks, entries)

    @classmethod
    def empty(cls, limit: int) -> Self:
        return cls(limit, np.empty(0, np.uint64), np.empty(0, np.int32), np.empty(0, ENTRY))

    def find(self, keys: Keys) -> "Found":
        return Found(*self.table.find(keys), self.ranks, self.entries)

    @cached_property
    def table(self) -> KeyTable:
        return KeyTable(self.keys)


class Found(Struct, frozen=True, dict=True):
    """The entries of some keys, which are addressed by their position among those keys."""

    first: Indices
    count: Indices
    """Each key's stretch of `ranks`."""
    ranks: NDArray[np.int32]
    entries: Entries
    """These two are as in `Postings`."""

    def __getitem__(self, positions: Mask | Indices | slice) -> "Found":
        return Found(self.first[positions], self.count[positions], self.ranks, self.entries)

    def at_rank(self, rank: int) -> Entries:
        """Each key's nth-earliest entry. A key that has fewer gets NOBODY, at the time NEVER."""
        found = np.repeat(_NO_ENTRY, len(self.first))
        present = np.flatnonzero(self.count > rank)
        entries = self.entries.take(self.ranks[self.first[present] + rank])
        found.view(_OPAQUE)[present] = entries.view(_OPAQUE)
        return found

    def time_at_rank(self, rank: int | Indices) -> NDArray[np.int64]:
        times = np.full(len(self.first), NEVER)
        present = np.flatnonzero(self.count > rank)
        rows = self.ranks[(self.first + rank)[present]]
        times[present] = self.entries["time"][rows]
        return times

    def every(self) -> tuple[Indices, Entries]:
        """All entries, each with the position of its key."""
        positions, ranks = self.every_rank()
        return positions, self.entries.take(ranks)

    def every_rank(self) -> tuple[Indices, NDArray[np.int32]]:
        """Like `every`, with each entry's index in `entries` in place of the entry."""
        positions = np.repeat(np.arange(len(self.first)), self.count)
        return positions, self.ranks.take(ranges(self.first, self.count))

    def of(self, position: int) -> list["Entry"]:
        """One key's entries, earliest first."""
        first, count, ranks, by_rank = self._views
        start = first[position]
        return [*map(by_rank.__getitem__, ranks[start : start + count[position]])]

    @cached_property
    def _views(self) -> tuple[Sequence[int], Sequence[int], Sequence[int], "_ByRank"]:
        return scalars(self.first), scalars(self.count), scalars(self.ranks), _ByRank(self.entries)


class Entry(Struct, frozen=True, gc=False):
    """One row of `ENTRY`."""

    time: int
    who: int
    text: int
    words: int
    source: int

    @property
    def origin(self) -> int:
        return self.who ^ self.text


class _ByRank(dict[int, Entry]):
    """Unpacks each row of a table of entries when it is first asked for."""

    def __init__(self, entries: Entries) -> None:
        self._bytes = entries.view(np.uint8).data

    def __missing__(self, rank: int) -> Entry:
        entry = self[rank] = Entry(*_PACKED.unpack_from(self._bytes, rank * _PACKED.size))
        return entry


def as_entries(entries: Sequence[Entry]) -> Entries:
    return np.array([*map(structs.astuple, entries)], ENTRY)


def listed(entries: Entries) -> list[Entry]:
    return [*starmap(Entry, _PACKED.iter_unpack(entries.tobytes()))]


def joined(parts: Sequence[Entries]) -> Entries:
    return np.concatenate([part.view(_OPAQUE) for part in parts]).view(ENTRY)


def _ranges(keys: Keys) -> Iterator[Indices]:
    """The rows of one range of keys after another. Sorted apart, they need far less memory."""
    bits = min(8, (len(keys) // _KEYS_PER_RANGE).bit_length())
    leading = np.right_shift(keys, 56, out=np.empty(len(keys), np.uint8), casting="unsafe")
    leading >>= 8 - bits
    return (np.flatnonzero(leading == value) for value in range(1 << bits))


class FirstPrincipals:
    """Sorts postings, and keeps the earliest entry of each key's first `limit` principals.

    `entries` must be in `entry_order`, and ranks are indices into them.
    """

    def __init__(self, limit: int, entries: Entries) -> None:
        self._limit = limit
        who, self._by_principal = sorted_with_order(entries["who"])
        self._principals = run_numbers(run_starts(who)).astype(np.int32)
        self._positions = np.empty(len(who), np.int32)
        self._positions[self._by_principal] = np.arange(len(who))

    def by_key(self, keys: Keys, ranks: NDArray[np.int32]) -> tuple[Keys, NDArray[np.int32]]:
        keys, order = sorted_with_order(keys)
        ranks, starts = ranks.take(order), run_starts(keys)
        is_kept = starts & np.append(starts[1:], True)  # most keys have one posting
        several = np.flatnonzero(~is_kept)
        numbers = run_numbers(starts.take(several))
        _, ranks[several], is_kept[several] = self._arranged(numbers, ranks.take(several))
        return keys.compress(is_kept), ranks.compress(is_kept)

    def by_number(
        self, numbers: Indices, ranks: NDArray[np.int32]
    ) -> tuple[Indices, NDArray[np.int32]]:
        """The same, with a small number in place of each key."""
        numbers, ranks, is_kept = self._arranged(numbers, ranks)
        return numbers.compress(is_kept), ranks.compress(is_kept)

    def _arranged(
        self, numbers: Indices, ranks: NDArray[np.int32]
    ) -> tuple[Indices, NDArray[np.int32], Mask]:
        """The postings in order, and which to keep. Each is packed in one integer to be sorted."""
        packed = numbers << 32
        packed |= self._positions.take(ranks)
        packed.sort()
        numbers, positions = packed >> 32, packed & 0xFFFFFFFF
        is_again = ~(run_starts(numbers) | run_starts(self._principals.take(positions)))
        packed -= positions
        packed |= np.where(is_again, _LAST, self._by_principal.take(positions))
        packed.sort()
        ranks = packed.astype(np.int32)
        is_kept = ranks != _LAST
        is_kept[self._limit :] &= numbers[self._limit :] != numbers[: -self._limit]
        return numbers, ranks, is_kept
