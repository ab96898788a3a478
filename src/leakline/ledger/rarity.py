"""How many principals hold each word, which says how much the word weighs as evidence."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.ledger.claims import firsts, rows_of
from leakline.text.letters import Keys

_SAMPLE = 32
_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFFFFFF)


class Rarity(Struct, frozen=True):
    rows: Keys
    """Sorted: a word's hash, then half a holder's code. A word keeps its lowest few codes, which
    are a fair sample, so their spread gives the count beyond that."""

    @classmethod
    def of(cls, words: NDArray[np.uint32], who: Keys) -> Self:
        return cls._sampled(_rows(words, who))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        return cls._sampled(np.concatenate([part.rows for part in parts]))

    @classmethod
    def _sampled(cls, rows: Keys) -> Self:
        rows.sort()
        rows = rows[firsts(rows)]
        kept = np.ones(len(rows), bool)
        kept[_SAMPLE:] = rows[_SAMPLE:] >> _HALF != rows[:-_SAMPLE] >> _HALF
        return cls(rows[kept])

    def words(self) -> Keys:
        """The word of each row."""
        return self.rows >> _HALF

    def select(self, words: NDArray[np.uint32]) -> Self:
        lows = words.astype(np.uint64) << _HALF
        return type(self)(self.rows[rows_of(self.rows, lows, lows | _LOW)])

    def holders(self, words: NDArray[np.uint32]) -> NDArray[np.float64]:
        lows = words.astype(np.uint64) << _HALF
        ends = np.searchsorted(self.rows, lows | _LOW, "right")
        counts = (ends - np.searchsorted(self.rows, lows)).astype(np.float64)
        full = counts == _SAMPLE
        spread = ((self.rows[ends[full] - 1] & _LOW) + 1.0) / 2**32
        counts[full] = np.maximum(_SAMPLE, (_SAMPLE - 1) / spread)
        return counts


def _rows(words: NDArray[np.uint32], who: Keys) -> Keys:
    return words.astype(np.uint64) << _HALF | who & _LOW
