"""The ledger of text: who first held and who was first served each fingerprint."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Self

import numpy as np
from msgspec import Struct

from leakline.ledger.claims import CLAIMANT, EVERYONE, NAMED, STORED, Claims, firsts, rows_of
from leakline.ledger.keys import Columns
from leakline.ledger.rarity import Rarity
from leakline.model.facts import Text
from leakline.text.letters import Indices, Keys, Mask

MOST_HOLDERS = 5
"""This many holders make a fingerprint a template, however many principals there are."""
_PUBLIC_SHARE = 0.15
_BATCH = 1 << 13


class Claim(Struct, frozen=True, gc=False):
    who: int
    time: int
    text: Text
    title: int = STORED


class Census(Struct, frozen=True):
    """By family, the identifiers that are held, and those of them that are not one person's."""

    members: Counter[int]
    shared: Counter[int]

    def __add__(self, other: "Census") -> "Census":
        return Census(self.members + other.members, self.shared + other.shared)

    def public(self) -> list[int]:
        """Families such as flight numbers, of which a member with one holder is mere chance."""
        return [
            family
            for family, shared in self.shared.items()
            if shared >= max(2, _PUBLIC_SHARE * self.members[family])
        ]


class TextLedger(Struct, frozen=True):
    held: Claims
    served: Claims
    rarity: Rarity
    identifiers: Keys
    """Those that are held, sorted."""
    families: Keys

    @classmethod
    def of(cls, held: Sequence[Claim], served: Sequence[Claim]) -> Self:
        holders, keys, rarities, found = claimants(held), _Keyed(), [], []
        for start, columns in _in_batches(held):
            keys.add(start, columns)
            rarities.append(Rarity.of(columns.terms, holders["who"][start:][columns.term_texts]))
            found.append(columns.identifiers)
        read = _Keyed()
        for start, columns in _in_batches(served):
            read.add(start, columns)
        identifiers = np.concatenate(found)
        return cls(
            keys.claims(MOST_HOLDERS, holders),
            read.claims(MOST_HOLDERS, claimants(served)),
            Rarity.merge(rarities),
            *_distinct(identifiers["key"], identifiers["family"].astype(np.uint64)),
        )

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Claims.merge([part.held for part in parts]),
            Claims.merge([part.served for part in parts]),
            Rarity.merge([part.rarity for part in parts]),
            *_distinct(
                np.concatenate([part.identifiers for part in parts]),
                np.concatenate([part.families for part in parts]),
            ),
        )

    def select(self, keys: Keys) -> Self:
        """What is known of these fingerprints. Rarity is small, and is kept whole."""
        rows = rows_of(self.identifiers, keys, keys)
        held, served = self.held.select(keys), self.served.select(keys)
        return type(self)(held, served, self.rarity, self.identifiers[rows], self.families[rows])

    def private_identifiers(self, public_families: Sequence[int]) -> Keys:
        return self.identifiers[~np.isin(self.families, public_families)]

    def circulated(self, keys: Keys, owners: np.ndarray) -> Mask:
        """Whether each fingerprint was served to someone else before its first holder held it."""
        found = self.served.find(keys)
        before = np.zeros(len(keys), bool)
        for place in range(2):  # enough to find a reader other than the owner
            reader = self.served.nth(place, *found)
            before |= (reader["time"] < owners["time"]) & (reader["who"] != owners["who"])
        return before

    def spread(self, keys: Keys, first: Indices, count: Indices) -> Mask:
        """Whether each fingerprint's later holders all only saved it after being served it, while
        its first holder did not. Then their number shows a wide leak, and not a template."""
        rows = np.flatnonzero(self.held.claimants["title"][self.held.ranks[first + 1]] == STORED)
        served = np.zeros((2, len(keys)), np.intp)
        served[:, rows] = self.served.find(keys[rows])
        rows = np.flatnonzero(served[1] >= count - 1)
        for place in (*range(1, MOST_HOLDERS), 0):
            holder = self.held.nth(place, first[rows], count[rows])
            echoes = np.zeros(len(rows), bool)
            for turn in range(MOST_HOLDERS):
                reader = self.served.nth(turn, served[0][rows], served[1][rows])
                echoes |= (reader["who"] == holder["who"]) & (reader["time"] < holder["time"])
            saved = (echoes & (holder["title"] == STORED)) | (count[rows] <= place)
            rows = rows[saved if place else ~echoes]
        return np.isin(np.arange(len(keys)), rows)

    def census(self) -> Census:
        first, count = self.held.find(self.identifiers)
        owners = self.held.nth(0, first, count)
        shared = (count > 2) | (owners["who"] == EVERYONE)
        shared |= self.circulated(self.identifiers, owners)
        # A second holder in a row may be the leak itself. One who came by it firsthand is not.
        shared |= self.held.nth(1, first, count)["title"] >= NAMED
        return Census(Counter(self.families.tolist()), Counter(self.families[shared].tolist()))


class _Keyed:
    """Keys, each with the place of its claim. A bytearray grows without being copied."""

    def __init__(self) -> None:
        self._keys, self._places = bytearray(), bytearray()

    def add(self, start: int, columns: Columns) -> None:
        self._keys += columns.keys.tobytes()
        self._places += (columns.key_texts + start).astype(np.int32).tobytes()

    def claims(self, limit: int, by: np.ndarray) -> Claims:
        keys, places = np.frombuffer(self._keys, np.uint64), np.frombuffer(self._places, np.int32)
        return Claims.of(limit, keys, places, by)


def _in_batches(claims: Sequence[Claim]) -> Iterator[tuple[int, Columns]]:
    """Columns take several times the memory of their keys, so few texts have them at once."""
    for start in range(0, max(1, len(claims)), _BATCH):
        yield start, Columns([claim.text for claim in claims[start : start + _BATCH]])


def text_code(text: Text) -> int:
    return int.from_bytes(text.digest[:8])


def claimants(claims: Sequence[Claim]) -> np.ndarray:
    table = np.empty(len(claims), CLAIMANT)
    for name in ("time", "who", "title"):
        table[name] = np.fromiter(map(attrgetter(name), claims), CLAIMANT[name], len(claims))
    table["words"] = [len(claim.text.words) for claim in claims]
    table["text"] = np.frombuffer(b"".join([claim.text.digest[:8] for claim in claims]), ">u8")
    return table


def _distinct(identifiers: Keys, families: Keys) -> tuple[Keys, Keys]:
    order = np.lexsort((families, identifiers))
    kept = order[firsts(identifiers[order])]
    return identifiers[kept], families[kept]
