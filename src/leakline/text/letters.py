"""A run of text as arrays, in which any stretch can be hashed at once.

Case, accents and Unicode forms are folded away. The hash is a polynomial over the letters and
digits alone, so spaces and punctuation do not count, and the hash of two pieces joined follows
from theirs (`join`).
"""

import unicodedata
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Keys: TypeAlias = NDArray[np.uint64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

UNSEEN, SKIPPED, SPACE, BREAK, JOINER, AT, IDEOGRAPH, LETTER, DIGIT = range(9)

_BASE = 0x9E3779B97F4A7C15
_MODULUS = 1 << 64
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")
_PUNCTUATION = {" ": SPACE, "@": AT} | dict.fromkeys("._-+\u2010\u2011", JOINER)

# Filled in as characters are met: classifying all of Unicode would take a second.
_CLASSES = np.zeros(0x110000, np.uint8)
_VALUES = np.zeros(0x110000, np.uint64)
_SIZES = np.zeros(0x110000, np.intp)
_CAPITALS = np.zeros(0x110000, bool)


def join(left: int, size: int, right: int) -> int:
    """The hash of two stretches joined, given their hashes and the size of the first."""
    return (left + pow(_BASE, size, _MODULUS) * right) % _MODULUS


def _learn(point: int) -> None:
    char = chr(point)
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    folded = "".join(filter(str.isalnum, decomposed))
    value = 0
    for letter in reversed(folded):
        value = join(ord(letter), 1, value)
    _VALUES[point], _SIZES[point], _CAPITALS[point] = value, len(folded), char.isupper()
    if not folded:
        invisible = point == 0 or unicodedata.category(decomposed[0]) in ("Mn", "Mc", "Me", "Cf")
        _CLASSES[point] = SKIPPED if invisible else _PUNCTUATION.get(decomposed, BREAK)
    elif unicodedata.name(folded[0], "").startswith(_UNSPACED):
        _CLASSES[point] = IDEOGRAPH
    else:
        _CLASSES[point] = DIGIT if folded.isdigit() else LETTER


def _powers(base: int, count: int) -> Keys:
    """At least `count` of them."""
    return _power_table(base, count.bit_length())


@lru_cache(maxsize=4)
def _power_table(base: int, bits: int) -> Keys:
    powers = np.full(1 << bits, base, np.uint64)
    powers[0] = 1
    return np.cumprod(powers, out=powers)


class Letters:
    def __init__(self, text: str) -> None:
        points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.intp)
        classes = _CLASSES.take(points)
        if not classes.all():
            for point in set(points[classes == UNSEEN].tolist()):
                _learn(point)
            classes = _CLASSES.take(points)
        self._offsets = (
            None if classes.min(initial=LETTER) > SKIPPED else np.flatnonzero(classes > SKIPPED)
        )
        if self._offsets is not None:
            points, classes = points.take(self._offsets), classes.take(self._offsets)
        self.points: Indices = points
        self.classes: NDArray[np.uint8] = classes
        self._sizes: Indices = _running_sums(_SIZES.take(points))
        count = int(self._sizes[-1]) + 1
        values = _VALUES.take(points)
        values *= _powers(_BASE, count).take(self._sizes[:-1])
        self._sums: Keys = _running_sums(values)
        self._inverses = _powers(pow(_BASE, -1, _MODULUS), count)

    def hash(self, starts: Indices, ends: Indices) -> Keys:
        return self.hashes(starts, ends)[0]

    def hashes(self, starts: Indices, *all_ends: Indices) -> list[Keys]:
        """For each array of ends, the hashes of the stretches from `starts` to them."""
        before, inverses = self._sums.take(starts), self._inverses.take(self._sizes.take(starts))
        return [(self._sums.take(ends) - before) * inverses for ends in all_ends]

    def offsets(self, places: Indices) -> Indices:
        """Where in the text these positions of the arrays are."""
        return places if self._offsets is None else self._offsets.take(places)

    def is_capital(self, places: Indices) -> Mask:
        return _CAPITALS.take(self.points.take(places))

    def size(self, starts: Indices, ends: Indices) -> Indices:
        """How many letters and digits each stretch holds."""
        return self._sizes.take(ends) - self._sizes.take(starts)


def _running_sums(values: NDArray[Any]) -> NDArray[Any]:
    """The sum before each value, and after the last."""
    sums = np.empty(len(values) + 1, values.dtype)
    sums[0] = 0
    np.cumsum(values, out=sums[1:])
    return sums


def runs(inside: Mask) -> tuple[Indices, Indices]:
    """Where each run of True starts and ends."""
    padded = np.zeros(len(inside) + 2, bool)
    padded[1:-1] = inside
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    return edges[::2].copy(), edges[1::2].copy()
