"""The ledger of text, spread over the partitions by fingerprint.

A partition sends at most a fixed few claims for each fingerprint, so a common one causes no skew.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from leakline.cluster.shares import Mail, Shares
from leakline.ledger.claims import distinct
from leakline.ledger.rarity import Rarity
from leakline.ledger.texts import Census, TextLedger
from leakline.text.letters import Indices, Keys

Wanted: TypeAlias = tuple[Keys, NDArray[np.uint32]]
"""Fingerprints, and words whose rarity is needed."""

_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


def spread(layers: Shares[TextLedger]) -> Shares[TextLedger]:
    count = layers.count

    def split(layer: TextLedger) -> Mail[TextLedger]:
        columns = layer.held.keys, layer.served.keys, layer.rarity.words(), layer.identifiers
        places = zip(*(_rows_by_place(column, count) for column in columns), strict=True)
        return enumerate(
            TextLedger(
                layer.held.where(held),
                layer.served.where(served),
                Rarity(layer.rarity.rows[words]),
                layer.identifiers[identifiers],
                layer.families[identifiers],
            )
            for held, served, words, identifiers in places
        )

    return layers.send(split).map(TextLedger.merge).kept()


def look_up(wanted: Shares[Wanted], shards: Shares[TextLedger]) -> Shares[list[TextLedger]]:
    count = wanted.count

    def ask(numbered: tuple[int, Wanted]) -> Mail[tuple[int, Wanted]]:
        asker, (keys, words) = numbered
        keys, words = distinct(keys), distinct(words)
        places = zip(_rows_by_place(keys, count), _rows_by_place(words, count), strict=True)
        return enumerate((asker, (keys[some], words[others])) for some, others in places)

    def answer(pair: tuple[TextLedger, list[tuple[int, Wanted]]]) -> Mail[TextLedger]:
        shard, questions = pair
        for asker, (keys, words) in questions:
            yield asker, structs.replace(shard.select(keys), rarity=shard.rarity.select(words))

    return shards.beside(wanted.numbered().send(ask)).send(answer)


def public_families(shards: Shares[TextLedger]) -> Shares[list[int]]:
    """Every partition gets them all."""
    count = shards.count

    def by_family(shard: TextLedger) -> Mail[tuple[int, int, int]]:
        census = shard.census()
        return (
            (f % count, (f, members, census.shared[f])) for f, members in census.members.items()
        )

    def public(counts: list[tuple[int, int, int]]) -> list[int]:
        census = Census(Counter(), Counter())
        for family, members, shared in counts:
            census.members[family] += members
            census.shared[family] += shared
        return census.public()

    return shards.send(by_family).map(public).send_to_all().map(lambda lists: [*chain(*lists)])


def _rows_by_place(keys: NDArray[np.unsignedinteger], count: int) -> Iterator[Indices]:
    places = ((keys.astype(np.uint64) * _MIX >> _HALF) % np.uint64(count)).astype(np.intp)
    ends = np.cumsum(np.bincount(places, minlength=count))
    return iter(np.split(np.argsort(places, kind="stable"), ends[:-1]))
