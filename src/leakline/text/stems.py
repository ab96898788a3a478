"""Rough word stems, under which "commutes" meets "commuting" and "allergy" meets "allergic"."""

import numpy as np
from numpy.typing import NDArray

from leakline.text.arrays import distinct
from leakline.text.letters import DIGIT, LETTER, Indices, Letters

_ENDINGS = (("s",), ("ing", "ed", "e", "y"))
"""One of each group is taken off, in this order."""
_SHORTEST, _LONGEST = 3, 6
"""Letters in a stem. Cutting long words also serves languages whose endings are not listed."""


def stem_ends(letters: Letters, starts: Indices, ends: Indices) -> Indices:
    """Where the stem of each word ends. A word that begins or ends in a digit is its own stem."""
    classes, shortest = letters.classes, starts + _SHORTEST
    is_word = (classes.take(starts) == LETTER) & (classes.take(ends - 1) == LETTER)
    lower = np.minimum(letters.points, 0xFF).astype(np.uint8) | np.uint8(0x20)
    stems = ends
    for group in _ENDINGS:
        cut = stems - _ending_sizes(lower, group).take(stems)
        stems = stems + (cut - stems) * (cut >= shortest)
    return np.where(is_word, np.minimum(stems, starts + _LONGEST), ends)


def _ending_sizes(lower: NDArray[np.uint8], endings: tuple[str, ...]) -> NDArray[np.uint8]:
    """For each position, the size of the ending that stops just before it, or 0."""
    sizes = np.zeros(len(lower) + 1, np.uint8)
    for ending in endings:
        found = np.ones(len(sizes[len(ending) :]), bool)
        for at, letter in enumerate(ending):
            found &= lower[at : at + len(found)] == ord(letter)
        sizes[len(ending) :] |= found.view(np.uint8) * len(ending)
    return sizes


def codes(
    letters: Letters, tokens: tuple[Indices, Indices], joiners: Indices
) -> tuple[Indices, Indices]:
    """The tokens that are the stem of all their words, given where words are joined.

    A date, an address or a file name then counts once. Two words with a hyphen, as in
    "gluten-free", stay two.
    """
    starts, ends = tokens
    is_code = (letters.points[joiners] != ord("-")) | (letters.classes[joiners + 1] == DIGIT)
    chosen = distinct(np.searchsorted(starts, joiners[is_code]) - 1)
    return starts[chosen], ends[chosen]
