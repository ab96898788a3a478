"""Finds an identifier that was cut up over short texts which follow each other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from leakline.config.directory import Directory
from leakline.model.facts import Read
from leakline.text import score
from leakline.text.fingerprints import EDGE, WORD
from leakline.text.letters import join
from leakline.text.lookups import TextLookups
from leakline.text.postings import EVERYONE
from leakline.text.queries import Exposure
from leakline.text.score import Match

_MOST_CUTS = 3


def may_hold_a_cut(exposure: Exposure) -> bool:
    return bool(exposure.text.edges) and exposure.slot in ("read", "row", "answer", "prompt")


def cut_matches(
    exposures: Iterable[Exposure], lookups: TextLookups, directory: Directory
) -> Iterator[Match]:
    joins = [*_joins(exposures, directory)]
    if not joins:
        return
    keys = np.array([key for key, _ in joins], np.uint64)
    held = lookups.find("held", keys)
    for position in np.flatnonzero(held.count).tolist():
        holders, parts = held.of(position), joins[position][1]
        origin, readers = holders[0], {EVERYONE, *(part.who for part in parts)}
        if origin.time > parts[-1].time or any(entry.who in readers for entry in holders):
            continue
        for part in parts:
            yield Match(
                exposure=part,
                origin=origin,
                kind="piece",
                start=0,
                end=len(part.text.words) // WORD.itemsize,
                origin_start=0,
                origin_end=origin.words,
                odds={"public": score.against_public(len(holders) - 1)},
            )


def _joins(
    exposures: Iterable[Exposure], directory: Directory
) -> Iterator[tuple[int, list[Exposure]]]:
    """The key of the token that would run from the end of one text into the start of the next."""
    sequences = defaultdict[tuple[str, bool], list[Exposure]](list)
    for exposure in exposures:
        reader = exposure.fact.principal
        for audience in directory.audiences(reader) if reader else ():
            sequences[audience, exposure.slot == "row"].append(exposure)
    for sequence in sequences.values():
        open_ends: list[tuple[int, int, list[Exposure]]] = []
        for exposure in sorted(sequence, key=_in_order):
            edges = np.frombuffer(exposure.text.edges, EDGE).tolist()
            (head, head_size), (tail, tail_size) = edges[0], edges[-1]
            joined = [
                (join(key, size, head), size + head_size, [*parts, exposure])
                for key, size, parts in open_ends[-_MOST_CUTS:]
            ]
            yield from ((key, parts) for key, _, parts in joined)
            # Only a text that is one token can be the middle of an identifier.
            open_ends = [*(joined if len(edges) == 1 else ()), (tail, tail_size, [exposure])]


def _in_order(exposure: Exposure) -> tuple[int, int, str, bytes]:
    """By time, and then by id, with "r9" before "r10"."""
    fact = exposure.fact
    name = (fact.read_id if isinstance(fact, Read) else fact.item_id) or ""
    return exposure.time, len(name), name, exposure.text.digest
