"""How much of one text is in another, with rare words counting for more.

A word weighs 1 if one principal holds it and near 0 if all do. A *mass* is a sum of weights, in
which every word counts for a little, since even common words are unlikely in a long run.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from math import fsum

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

_FULL_WORD = 5
"""A shorter word weighs less: it is more often there by chance."""
_LEAST_WEIGHT = 0.2
_REACH = 3
"""Words still count as neighbours this far apart, so that dropping some does not hide a copy."""
_STRUCTURED_WORTH = 0.5
"""An order or a booking quotes the catalogue, so a part of one says less than a part of prose."""
_GAP = 10
"""Matches more words apart than this are not one passage."""


class Surfaced(Struct, frozen=True):
    """The words of a read or a row."""

    words: list[int]
    foreign: list[bool]
    """The word is in a pair or phrase that another principal held first and nothing explains."""
    mass: float


class Original:
    """The words of the text that may have leaked. A stopword's weight is 0."""

    def __init__(self, words: list[int], weights: list[float], structured: bool) -> None:
        self._words = words
        self.passage_worth = _STRUCTURED_WORTH if structured else 1.0
        self.length = len(words)
        self.weights = dict(zip(words, weights, strict=True))
        self.mass = mass_of(self.weights.values())
        self.near_words = _near(words)
        self.near_terms = _near([word for word in words if self.weights[word]])

    @cached_property
    def slots(self) -> set[tuple[int | None, int | None]]:
        """The neighbours of each word. The first and last have None for one."""
        return set(zip([None, *self._words], [*self._words[1:], None], strict=False))


class Overlap(Struct, frozen=True, gc=False):
    shared: dict[int, float]
    """The words that both texts have among the same neighbours, with their weights."""
    foreign: set[int]
    """Those of them that are foreign."""
    mass: float
    """The mass of the foreign words."""
    strays: int
    """How many words of the surfaced text are not shared."""
    swaps: int
    """How many of those stand where the origin has another word."""
    passage: float
    """The plain weight of the foreign words in the heaviest stretch of them."""
    of_surfaced: float
    of_origin: float
    """The share of each text's mass that is shared."""
    origin_mass: float
    first: int
    last: int
    """The words at which the passage starts and ends."""


def weights(
    sizes: NDArray[np.uint8], holders: NDArray[np.float64], principals: int
) -> NDArray[np.float64]:
    """One holder is not counted, so that a leaked copy does not make its own words common."""
    everyone = max(principals, 2) + 1
    rarity = np.log(everyone / np.clip(holders - 1, 1, everyone - 1)) / np.log(everyone)
    return np.asarray(rarity * np.minimum(sizes / _FULL_WORD, 1))


def mass_of(weights: Iterable[float]) -> float:
    """The sum is exact, so that it does not depend on the order of a set."""
    return fsum([weight if weight > _LEAST_WEIGHT else _LEAST_WEIGHT for weight in weights])


def overlap(surfaced: Surfaced, terms: Sequence[int], original: Original) -> Overlap | None:
    """Compares the stretch of `surfaced` whose terms are at the places `terms`."""
    words, weight = surfaced.words, original.weights
    places = _shared_places(words, terms, original)
    if not places:
        return None
    shared = {words[place]: weight[words[place]] for place in places}
    foreign = [place for place in places if surfaced.foreign[place]]
    passage, stretch = max(
        (sum(weight[word] for word in {words[place] for place in stretch}), stretch)
        for stretch in _stretches(foreign or places)
    )
    foreign_words = {words[place] for place in foreign}
    shared_mass = mass_of(shared.values())
    return Overlap(
        shared=shared,
        foreign=foreign_words,
        mass=mass_of(weight[word] for word in foreign_words),
        strays=len(words) - len(places),
        swaps=_swaps(words, places, original),
        passage=passage * original.passage_worth if foreign else 0.0,
        of_surfaced=shared_mass / surfaced.mass,
        of_origin=shared_mass / original.mass,
        origin_mass=original.mass,
        first=stretch[0],
        last=stretch[-1],
    )


def _near(words: list[int]) -> set[tuple[int, int]]:
    pairs: set[tuple[int, int]] = set()
    for distance in range(1, _REACH + 1):
        pairs.update(zip(words, words[distance:], strict=False))
    return pairs


def _shared_places(words: list[int], terms: Sequence[int], original: Original) -> list[int]:
    """Two terms in a row are shared, and so are any three words in a row."""
    places: set[int] = set()
    for left, right in pairwise(terms):
        if (words[left], words[right]) in original.near_terms:
            places.update((left, right))
    start = max(0, terms[0] - _GAP) if terms else 0
    end = terms[-1] + _GAP if terms else _GAP
    follows = [pair in original.near_words for pair in pairwise(words[start:end])]
    for place, both in enumerate(pairwise(follows), start):
        if both == (True, True):
            places.update((place, place + 1, place + 2))
    return sorted(places)


def _swaps(words: list[int], places: list[int], original: Original) -> int:
    if 2 * len(places) < min(len(words), original.length):
        return 0  # the texts are too unlike for it to matter
    start, end = max(0, places[0] - _REACH), places[-1] + _REACH
    padded = [words[start - 1] if start else None, *words[start : end + 1], None]
    return sum(
        word not in original.weights and (before, after) in original.slots
        for before, word, after in zip(padded, padded[1:], padded[2:], strict=False)
    )


def _stretches(places: list[int]) -> list[list[int]]:
    stretches = [[places[0]]]
    for before, place in pairwise(places):
        if place - before > _GAP:
            stretches.append([])
        stretches[-1].append(place)
    return stretches
