"""Cuts texts into the keys under which they are indexed and looked up.

A *segment* is a whole text, or a line, JSON string or sentence of it, with or without a short
label in front. A *term* is a word that is not a stopword, and a *pair* is two neighbouring terms.
Segments find exact repeats, pairs survive editing, and terms survive rewording. An *identifier*
stands alone.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from itertools import product
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.model.facts import Text
from leakline.text.arrays import run_starts
from leakline.text.boundaries import ANY_SEGMENT, LINE, PUNCTUATION, VALUE
from leakline.text.fingerprints import IDENTIFIER, WORD, hashed_words, word_hashes
from leakline.text.letters import Indices, Keys, Letters, Mask

_CUTS = (0, LINE, VALUE, LINE | VALUE, ANY_SEGMENT)
"""The marks at which each kind of segment begins. The first kind is the whole text."""
_TEXT = PUNCTUATION
"""Among openings, whose own punctuation does not matter, this bit marks the start of a text."""
LONGEST_LABEL = 4
"""Words in what may be a bullet, such as "[note]", "3." or "User said:"."""
_MIX = np.uint64(0x9E3779B97F4A7C15)
_STOPWORD_SLOTS = 1 << 18


class Stretches(Struct, frozen=True):
    """Runs of words with a key each, in order of `start`. Positions count through all texts."""

    keys: Keys
    start: Indices
    end: Indices
    """Just after the last word."""


class Columns:
    """The fingerprints of many texts, end to end. `bounds` says where each text's words begin."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.texts = texts
        self.words, self.word_texts, self.bounds = _unpack([text.words for text in texts], WORD)
        self.hashes = np.ascontiguousarray(self.words["hash"])
        self.identifiers, self.identifier_texts, self.identifier_bounds = _unpack(
            [text.identifiers for text in texts], IDENTIFIER
        )

    @cached_property
    def marks(self) -> NDArray[np.uint8]:
        """A text of state format 1 has none, and so is one segment."""
        packed = [text.marks or bytes(len(text.words) // WORD.itemsize) for text in self.texts]
        return np.frombuffer(b"".join(packed), np.uint8)

    @cached_property
    def term_places(self) -> Indices:
        return np.flatnonzero(is_term(self.hashes))

    @cached_property
    def stems(self) -> Keys:
        """The key of each term's stem."""
        packed = [text.stems or bytes(len(text.words) // WORD.itemsize * 4) for text in self.texts]
        stems = np.frombuffer(b"".join(packed), "<u4") ^ self.hashes
        return mixed(stems.take(self.term_places).astype(np.uint64))

    def terms_of(self, text: int) -> slice:
        """Where one text's terms are in `term_places` and `stems`."""
        return slice(*self.term_bounds[text : text + 2].tolist())

    @cached_property
    def term_bounds(self) -> Indices:
        return self.term_places.searchsorted(self.bounds)

    @cached_property
    def pairs(self) -> Stretches:
        places = self.term_places
        texts, hashes = self.word_texts.take(places), self.hashes.take(places).astype(np.uint64)
        within = texts[:-1] == texts[1:]
        keys = (hashes[:-1] << np.uint64(32) | hashes[1:]).compress(within)
        return Stretches(mixed(keys), places[:-1].compress(within), places[1:].compress(within) + 1)

    @cached_property
    def segments(self) -> Stretches:
        """The longest comes first where several start together. Only a line may be one word."""
        punctuated = np.append(np.flatnonzero(self.marks & PUNCTUATION != 0), len(self.words))
        opening, _ = self._openings
        label_ends = punctuated[np.searchsorted(punctuated, opening, "right")]
        found = []
        for marks in _CUTS:
            chosen = self._openings_at(marks)
            start, label_end = opening.compress(chosen), label_ends.compress(chosen)
            end = np.append(start[1:], len(self.words))[: len(start)]
            is_long = end - start >= (1 if marks == LINE else 2)
            is_labelled = (label_end - start <= LONGEST_LABEL) & (end - label_end >= 2)
            end = (1 << 31) - end
            found.append((start << 32 | end).compress(is_long))
            found.append((label_end << 32 | end).compress(is_labelled))
        packed = np.sort(np.concatenate(found))
        packed = packed[run_starts(packed)]
        start, end = packed >> 32, (1 << 31) - (packed & 0xFFFFFFFF)
        return Stretches(self.keys_of(start, end), start, end)

    def cut(self, marks: int) -> tuple[Indices, Indices]:
        """The start and end of each piece, when the texts are cut at these marks.

        They must be among those of `ANY_SEGMENT`.
        """
        start = self._openings[0].compress(self._openings_at(marks))
        return start, np.append(start[1:], len(self.words))[: len(start)]

    def keys_of(self, start: Indices, end: Indices) -> Keys:
        """The key of each run of words, whatever stands between them."""
        keys: Keys = self._step_sums[end - 1] - self._step_sums[start] + self.hashes[start]
        return mixed(keys)

    @cached_property
    def _openings(self) -> tuple[Indices, NDArray[np.uint8]]:
        """Where any segment may begin, and the marks there. A text's first word has them all."""
        marks = self.marks & np.uint8(ANY_SEGMENT)
        marks[self.bounds[self.bounds < len(marks)]] = ANY_SEGMENT | _TEXT
        places = np.flatnonzero(marks != 0)
        return places, marks.take(places)

    def _openings_at(self, marks: int) -> Mask:
        return np.asarray(self._openings[1] & (marks | _TEXT) != 0)

    @cached_property
    def _step_sums(self) -> Keys:
        steps = self.hashes[:-1].astype(np.uint64) << np.uint64(32) | self.hashes[1:]
        sums = np.zeros(len(steps) + 1, np.uint64)
        np.cumsum(mixed(mixed(steps)), out=sums[1:])
        return sums


def mixed(keys: Keys) -> Keys:
    """Spreads keys over the whole range of 64 bits. Different keys stay different."""
    keys = keys * _MIX
    keys ^= keys >> np.uint64(29)
    return keys


def is_term(hashes: NDArray[np.uint32]) -> Mask:
    return np.asarray(_stopwords().take(hashes & _STOPWORD_SLOTS - 1) != hashes)


def terms_of(text: Text) -> set[int]:
    hashes = word_hashes(text)
    return set(hashes[is_term(hashes)].tolist())


def contains(text: Text, part: Text) -> bool:
    """Whether all the words of `part` stand in `text`, in order and with none between them."""
    words, sought = word_hashes(text).tobytes(), word_hashes(part).tobytes()
    return bool(sought) and sought in words


def stopword(word_hash: int) -> str | None:
    """The listed stopword that has this hash."""
    return _listed_stopwords().get(word_hash)


@cache
def _listed_stopwords() -> dict[int, str]:
    listed = Path(__file__).with_name("stopwords.txt").read_text(encoding="utf-8")
    return dict(zip(hashed_words(Letters(listed))[0].tolist(), listed.split(), strict=True))


@cache
def _stopwords() -> NDArray[np.uint32]:
    """A table in which each stopword's hash lies at the slot that it names."""
    # Japanese writes its endings, particles and courtesies in hiragana.
    kana = " ".join(map("".join, product(map(chr, range(0x3041, 0x3097)), repeat=2)))
    hashes = np.array([*hashed_words(Letters(kana))[0], *_listed_stopwords()], np.uint32)
    table = np.zeros(_STOPWORD_SLOTS, np.uint32)
    table[hashes % _STOPWORD_SLOTS] = hashes
    return table


def _unpack(
    packed: list[bytes], dtype: np.dtype[np.void]
) -> tuple[NDArray[np.void], Indices, Indices]:
    """The records of all texts as one array, the text that each is of, and where texts begin."""
    counts = np.fromiter(map(len, packed), np.intp, len(packed)) // dtype.itemsize
    texts = np.repeat(np.arange(len(packed)), counts)
    return np.frombuffer(b"".join(packed), dtype), texts, np.append(0, np.cumsum(counts))
