"""Rough word stems, under which "commutes" meets "commuting" and "allergy" meets "allergic"."""

import numpy as np

from leakline.text.letters import DIGIT, LETTER, Indices, Letters

_ENDINGS = (("s",), ("ing", "ed", "e", "y"))
"""One of each group is taken off, in this order."""
_SHORTEST, _LONGEST = 3, 6
"""Letters in a stem. Cutting long words also serves languages whose endings are not listed."""


def stem_spans(
    letters: Letters, starts: Indices, ends: Indices, tokens: tuple[Indices, Indices]
) -> tuple[Indices, Indices]:
    """Where the stem of each word starts and ends.

    The parts of a date, an address or a file name all have that whole token as their stem, so that
    it counts once. Two words with a hyphen, as in "gluten-free", stay two.
    """
    token_starts, token_ends = tokens
    cut = _stem_ends(letters, starts, ends)
    if not len(token_starts):
        return starts, cut
    token = np.searchsorted(token_starts, starts, "right") - 1
    first, last = token_starts[token], token_ends[token]
    inside = (token >= 0) & (ends <= last)
    after_a_joiner = inside & (starts > first)
    is_code = (letters.points[starts - 1] != ord("-")) | (letters.classes[starts] == DIGIT)
    codes = np.zeros(len(token_starts), bool)
    codes[token[after_a_joiner & is_code]] = True
    whole = inside & codes[token]
    return np.where(whole, first, starts), np.where(whole, last, cut)


def _stem_ends(letters: Letters, starts: Indices, ends: Indices) -> Indices:
    """A word that begins or ends in a digit is its own stem."""
    is_word = (letters.classes[starts] == LETTER) & (letters.classes[ends - 1] == LETTER)
    for group in _ENDINGS:
        last = letters.points.take(ends - 1) | 0x20
        cut = np.zeros(len(ends), np.intp)
        for ending in group:
            words = np.flatnonzero(is_word & (last == ord(ending[-1])))
            words = words[ends[words] - starts[words] - len(ending) >= _SHORTEST]
            for back, letter in enumerate(reversed(ending[:-1]), 2):
                words = words[letters.points[ends[words] - back] | 0x20 == ord(letter)]
            cut[words] = len(ending)
        ends = ends - cut
    return np.where(is_word, np.minimum(ends, starts + _LONGEST), ends)
