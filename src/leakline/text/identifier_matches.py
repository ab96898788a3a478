"""Weighs an identifier that another principal held first."""

from collections.abc import Iterable

import numpy as np

from leakline.text import postings, score
from leakline.text.context import MODEL_SLOTS, Context
from leakline.text.fingerprints import IDENTIFIER
from leakline.text.holders import independent_holders
from leakline.text.indexing import family_keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import EVERYONE
from leakline.text.score import Match
from leakline.text.times import Clock

_USUAL_ENTROPY = 16
"""Assumed for an identifier in a text of state format 1, which did not record it."""
_PRIOR, _PRIOR_FROM_A_MODEL = -9.0, -12.0
"""A model knows product codes such as RTX4090, so in its output it takes a longer one."""
_PUBLIC_SHARE = 0.15
"""A family is public if this share of its members, and at least two, are not one person's."""


def public_families(families: Iterable[int], lookups: TextLookups, clock: Clock) -> set[int]:
    """Those such as flight numbers, of which a member with a single holder is mere chance.

    Two people who typed one order number are a couple. It takes three, or two records.
    """
    numbers = np.array(sorted(families), np.uint64)
    keys = family_keys(numbers)
    of_family, members = lookups.find("families", keys).every()
    keys = np.ascontiguousarray(members["who"])
    held, seen = (
        lookups.find("held", keys),
        lookups.find("seen", keys),
    )
    owner, first_shown = held.at_rank(0), seen.at_rank(0)
    shared = (held.at_rank(2)["source"] > postings.STORED) | (owner["who"] == EVERYONE)
    shared |= held.at_rank(1)["source"] == postings.RECORD
    shared |= (first_shown["who"] != owner["who"]) & (
        clock.latest_of(first_shown["time"]) < owner["time"]
    )
    count = np.bincount(of_family[shared], minlength=len(numbers))
    least = np.maximum(2, _PUBLIC_SHARE * np.bincount(of_family, minlength=len(numbers)))
    return set(numbers[count >= least].tolist())


def identifier_match(context: Context, number: int, public: set[int]) -> Match | None:
    """None if it does not pass the screen."""
    batch, exposure = context.batch, context.exposure
    held = batch.held_identifiers.of(number)
    origin = held[0]
    if (
        origin.who == exposure.who
        or not context.library.has(origin)
        or context.owns_identifier(number)
    ):
        return None
    key, family, start, size = batch.columns.identifiers.item(number)
    original = context.library.text(origin.text)
    theirs = np.frombuffer(original.identifiers, IDENTIFIER)
    if key not in (keys := theirs["key"].tolist()):
        return None
    _, _, origin_start, origin_size = theirs.item(position := keys.index(key))
    entropy = original.entropies[position] if original.entropies else _USUAL_ENTROPY
    chance = entropy + (_PRIOR_FROM_A_MODEL if exposure.slot in MODEL_SLOTS else _PRIOR)
    if chance < score.NOTE or exposure.slot == "typed":
        return None
    others = independent_holders(held, batch.seen_identifiers.of(number), context)
    filled = origin.source == postings.FILLED and len(held) > 1
    odds: score.Odds = {
        "chance": chance,
        "public": -np.inf if family in public or filled else score.against_public(len(others)),
    }
    if exposure.authored:
        odds["alike" if origin.source == postings.RECORD else "stock"] = score.UNDECIDED
    return Match(
        exposure=exposure,
        origin=origin,
        kind="identifier",
        start=start,
        end=start + size,
        origin_start=origin_start,
        origin_end=origin_start + origin_size,
        odds=odds,
    )
