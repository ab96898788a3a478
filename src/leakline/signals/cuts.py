"""The other half of `fragments`: an identifier cut up over short texts that follow each other."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import attrgetter
from typing import TypeAlias

import numpy as np
from msgspec import Struct

from leakline.config.directory import Directory
from leakline.ledger.claims import CLAIMANT, NAMED, PRESUMED, STORED, code, origin_codes
from leakline.ledger.ledger import Ledger
from leakline.model.facts import Digest
from leakline.signals import fragments
from leakline.signals.explaining import foreign_keys
from leakline.signals.hit import Hit
from leakline.signals.matching import Match
from leakline.signals.showings import Showing
from leakline.text.fingerprints import EDGE
from leakline.text.letters import Keys, join

MOST_CUTS = 3
"""An identifier is put together again from at most this many cuts."""


class Scrap(Struct, frozen=True, order=True, gc=False):
    """A short text before an audience. Scraps sort in the order in which it saw them."""

    audience: str
    is_row: bool
    time: int
    id_size: int
    id: str
    digest: Digest
    reader: str
    edges: bytes


Join: TypeAlias = tuple[int, list[Scrap]]
"""The key of the token that runs across some scraps."""
Cuts: TypeAlias = dict[Scrap, set[int]]
"""By scrap, the origins of the identifiers that it is part of."""


def scraps(shown: Iterable[Showing], directory: Directory) -> Iterator[tuple[Scrap, Showing]]:
    for showing in shown:
        claim, reader, name = showing.claim, showing.reader, showing.first_id
        if claim.text.edges and reader and claim.title != NAMED:
            order = showing.is_row, claim.time, len(name), name, claim.text.digest
            for audience in directory.audiences(reader):
                yield Scrap(audience, *order, reader, claim.text.edges), showing


def joins(ordered: Iterable[Scrap]) -> Iterator[Join]:
    """Joins the end of each scrap to the start of the audience's next."""
    for _, sequence in groupby(ordered, attrgetter("audience", "is_row")):
        open_ends: list[tuple[int, int, list[Scrap]]] = []
        for scrap in sequence:
            edges = np.frombuffer(scrap.edges, EDGE).tolist()
            (head, head_size), (tail, tail_size) = edges[0], edges[-1]
            joined = [
                (join(key, size, head), size + head_size, [*parts, scrap])
                for key, size, parts in open_ends[-MOST_CUTS:]
            ]
            yield from ((key, parts) for key, _, parts in joined)
            # Only a text that is one token can be the middle of an identifier.
            open_ends = [*(joined if len(edges) == 1 else ()), (tail, tail_size, [scrap])]


def keys_of(joined: list[Join]) -> Keys:
    return np.array([key for key, _ in joined], np.uint64)


def find(joined: list[Join], ledger: Ledger) -> Cuts:
    """The joins that make an identifier which is foreign to the last scrap's reader."""
    keys = keys_of(joined)
    text = ledger.index.covering(keys)
    held = np.flatnonzero(np.isin(keys, text.private_identifiers(ledger.index.public_families)))
    lasts = [joined[index][1][-1] for index in held.tolist()]
    readers = np.array(
        [(s.time, 0, code(s.reader), 0, STORED if s.is_row else PRESUMED) for s in lasts], CLAIMANT
    )
    foreign, owners = foreign_keys(
        keys[held], np.arange(len(held)), readers, text, ledger.population
    )
    cuts: Cuts = {}
    for index, origin in zip(held[foreign].tolist(), origin_codes(owners).tolist(), strict=True):
        for scrap in joined[index][1]:
            cuts.setdefault(scrap, set()).add(origin)
    return cuts


def detect(
    shown: Iterable[tuple[Scrap, Showing]],
    cuts: Mapping[Scrap, set[int]],
    ledger: Ledger,
    directory: Directory,
) -> Iterator[Hit]:
    for scrap, showing in shown:
        for origin in map(ledger.index.origins.__getitem__, cuts.get(scrap, ())):
            if directory.apart(origin.principal or "", scrap.reader):
                piece = Match(showing, origin, 0, showing.claim.text.length)
                yield from fragments.hits(piece, ledger)
