"""Rough word stems, under which "commutes" meets "commuting" and "allergy" meets "allergic"."""

import numpy as np

from leakline.text.letters import LETTER, Indices, Letters

_ENDINGS = (("s",), ("ing", "ed", "e", "y"))
"""One of each group is taken off, in this order."""
_SHORTEST, _LONGEST = 3, 6
"""Letters in a stem. Cutting long words also serves languages whose endings are not listed."""


def stem_ends(letters: Letters, starts: Indices, ends: Indices) -> Indices:
    """Where the stem of each word ends. A word that begins or ends in a digit is its own stem."""
    is_word = (letters.classes[starts] == LETTER) & (letters.classes[ends - 1] == LETTER)
    for group in _ENDINGS:
        last = [letters.points.take(ends - n, mode="clip") | 0x20 for n in (1, 2, 3)]
        cut = np.zeros(len(ends), np.intp)
        for ending in group:
            present = is_word & (ends - starts - len(ending) >= _SHORTEST)
            for letter, found in zip(reversed(ending), last, strict=False):
                present &= found == ord(letter)
            cut[present] = len(ending)
        ends = ends - cut
    return np.where(is_word, np.minimum(ends, starts + _LONGEST), ends)
