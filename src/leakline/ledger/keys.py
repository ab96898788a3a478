"""The keys under which the ledger indexes a text. There are four kinds.

A *pair* is two neighbouring terms, a term being any word that is not a stopword. Pairs survive
editing. A *phrase* is a longer run of words, which is rare even where all its pairs are common.
A *whole* is all of a text, which may be rare even where all its phrases are common. An
*identifier* stands alone.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leakline.model.facts import Text
from leakline.text.fingerprints import IDENTIFIER, WORD, hashed_words, word_hashes
from leakline.text.letters import Indices, Keys, Letters, Mask

PHRASE_WORDS = 8
WHOLE_WORDS = 10
"""Two people may well save the same sentence of fewer words, as in "Prefers an aisle seat"."""
_PHRASES_KEPT_BELOW = np.uint64(2**64 // 3)
"""A third are indexed, chosen by their hash, so that any two texts keep the same ones."""
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STOPWORD_SLOTS = 1 << 18


class Columns:
    """The fingerprints of many texts, end to end. A `*_texts` array says which text each is of."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.words, self.word_texts = _unpack([text.words for text in texts], WORD)
        self.identifiers, identifier_texts = _unpack(
            [text.identifiers for text in texts], IDENTIFIER
        )
        hashes = np.ascontiguousarray(self.words["hash"])
        places = np.flatnonzero(is_term(hashes))
        self.terms, self.term_texts = hashes[places], self.word_texts[places]
        paired = np.flatnonzero(self.term_texts[:-1] == self.term_texts[1:])
        pairs = self.terms[paired].astype(np.uint64) << np.uint64(32) | self.terms[paired + 1]
        phrases, starts = _phrases(hashes, self.word_texts)
        wholes, firsts, lasts = _wholes(hashes, self.word_texts)
        self.first_pair, self.first_phrase = len(wholes), len(wholes) + len(pairs)
        self.keys: Keys = np.concatenate([wholes, pairs, phrases, self.identifiers["key"]])
        self.first_words: Indices = np.concatenate([firsts, places[paired], starts])
        """Where in `words` each key starts. Identifiers are the keys after these."""
        self.last_words: Indices = np.concatenate(
            [lasts, places[paired + 1], starts + PHRASE_WORDS - 1]
        )
        self.key_texts = np.concatenate([self.word_texts[self.first_words], identifier_texts])


def is_term(hashes: NDArray[np.uint32]) -> Mask:
    return np.asarray(_stopwords()[hashes % _STOPWORD_SLOTS] != hashes)


def terms_of(text: Text) -> set[int]:
    hashes = word_hashes(text)
    return set(hashes[is_term(hashes)].tolist())


@cache
def _stopwords() -> NDArray[np.uint32]:
    """A table in which each stopword's hash lies at the slot that it names."""
    listed = Path(__file__).with_name("stopwords.txt").read_text(encoding="utf-8")
    # Japanese writes its endings, particles and courtesies in hiragana.
    kana = " ".join(map("".join, product(map(chr, range(0x3041, 0x3097)), repeat=2)))
    hashes, _, _ = hashed_words(Letters(f"{kana} {listed}"))
    table = np.zeros(_STOPWORD_SLOTS, np.uint32)
    table[hashes % _STOPWORD_SLOTS] = hashes
    return table


def _phrases(hashes: NDArray[np.uint32], texts: NDArray[np.int32]) -> tuple[Keys, Indices]:
    """Hashes runs of two words, then of four from those, then of eight."""
    runs, width = hashes.astype(np.uint64), 1
    while width < PHRASE_WORDS:
        left = runs[:-width] * _MIX
        left ^= left >> np.uint64(29)
        runs, width = left + runs[width:], 2 * width
    runs *= _MIX
    within_one_text = texts[: len(runs)] == texts[PHRASE_WORDS - 1 :]
    starts = np.flatnonzero((runs < _PHRASES_KEPT_BELOW) & within_one_text)
    return runs[starts] * _MIX, starts  # mixed again, to spread over the whole range of keys


def _wholes(hashes: NDArray[np.uint32], texts: NDArray[np.int32]) -> tuple[Keys, Indices, Indices]:
    """The key, first word and last word of each text that is long enough to be one person's."""
    sizes = np.bincount(texts)
    lasts = np.cumsum(sizes) - 1
    firsts, lasts = (lasts + 1 - sizes)[sizes >= WHOLE_WORDS], lasts[sizes >= WHOLE_WORDS]
    steps = (hashes[:-1].astype(np.uint64) << np.uint64(32) | hashes[1:]) * _MIX
    steps ^= steps >> np.uint64(29)
    sums = np.zeros(len(steps) + 1, np.uint64)
    np.cumsum(steps, out=sums[1:])
    return sums[lasts] - sums[firsts], firsts, lasts


def _unpack(
    packed: list[bytes], dtype: np.dtype[np.void]
) -> tuple[NDArray[np.void], NDArray[np.int32]]:
    counts = np.fromiter(map(len, packed), np.intp, len(packed)) // dtype.itemsize
    texts = np.repeat(np.arange(len(packed), dtype=np.int32), counts)
    return np.frombuffer(b"".join(packed), dtype), texts
