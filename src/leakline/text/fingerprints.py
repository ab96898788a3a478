"""Turns texts into what is compared: hashed words and identifiers, with their offsets.

Words are kept in order. Where a script has no spaces, every two neighbouring characters count as a
word. Changing any of this changes what stored fingerprints mean, and needs a migration of the
state. How they are then compared (`text.segments`) is free to change.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from leakline.model.facts import Digest, Text
from leakline.model.masks import without_masks
from leakline.text import identifiers
from leakline.text.arrays import ranges
from leakline.text.boundaries import word_marks
from leakline.text.decoding import decode
from leakline.text.letters import (
    AT,
    DIGIT,
    IDEOGRAPH,
    JOINER,
    LETTER,
    SPACE,
    Indices,
    Letters,
    runs,
)
from leakline.text.stems import stem_spans

WORD = np.dtype([("hash", "<u4"), ("start", "<u4"), ("size", "u1")])
IDENTIFIER = np.dtype([("key", "<u8"), ("family", "<u4"), ("start", "<u4"), ("size", "u1")])
EDGE = np.dtype([("key", "<u8"), ("size", "u1")])
"""The first and last token of a short text, which may be halves of an identifier cut in two."""

_Spans: TypeAlias = tuple[Indices, Indices]
"""Where some stretches of `Letters` start and end."""

_LONGEST_TOKEN = 255
_LONGEST_PIECE, _SHORTEST_HALF = 80, 4
_OPENING = 24


def fingerprint(texts: Sequence[tuple[Digest, str]], *, keep_plain: bool = False) -> list[Text]:
    """Works on many texts at once, as one string, because NumPy is slow on small arrays."""
    joined = "\n".join([*(without_masks(decode(text)) for _, text in texts), ""])
    lengths = np.array([len(text) for _, text in texts], np.intp)
    bounds = np.concatenate([[0], np.cumsum(lengths + 1)])
    letters = Letters(joined)
    words, tokens = runs(letters.classes >= LETTER), _tokens(letters)
    columns = zip(
        texts,
        *_words(letters, words, tokens, bounds),
        *_identifiers(letters, words, tokens, joined, bounds),
        _edges(letters, tokens, bounds, lengths),
        strict=True,
    )
    return [
        Text(
            digest,
            len(text),
            hashes,
            found,
            edges,
            text if keep_plain else text[:_OPENING],
            marks,
            stems,
            entropies,
        )
        for (digest, text), hashes, marks, stems, found, entropies, edges in columns
    ]


def hashed_words(
    letters: Letters, spaced: _Spans | None = None
) -> tuple[NDArray[np.uint32], Indices, Indices]:
    """`spaced` are the runs of letters and digits, if they are known already."""
    starts, ends = spaced or runs(letters.classes >= LETTER)
    ideographs = letters.classes == IDEOGRAPH
    if ideographs.any():
        twos = np.flatnonzero(ideographs[:-1] & ideographs[1:])
        order = np.argsort(np.concatenate([starts, twos]), kind="stable")
        starts, ends = np.append(starts, twos)[order], np.append(ends, twos + 2)[order]
    return _word_hash(letters, starts, ends), starts, ends


def _word_hash(letters: Letters, starts: Indices, ends: Indices) -> NDArray[np.uint32]:
    hashes = letters.hash(starts, ends)
    return (hashes ^ hashes >> np.uint64(32)).astype(np.uint32)


def _words(letters: Letters, spaced: _Spans, tokens: _Spans, bounds: Indices) -> list[list[bytes]]:
    """By text, the words, their marks and their stems."""
    hashes, starts, ends = hashed_words(letters, spaced)
    words = np.empty(len(hashes), WORD)
    words["hash"] = hashes
    stems = _word_hash(letters, *stem_spans(letters, starts, ends, tokens)) ^ hashes
    cuts = _locate(words, letters, starts, ends, bounds)
    marks = word_marks(letters, starts, cuts[cuts < len(starts)])
    return [_by_text(each, cuts) for each in (words, marks, stems)]


def _tokens(letters: Letters) -> _Spans:
    """Words together with what joins them in an address, a key or a number written in groups."""
    classes = letters.classes
    inside = classes >= LETTER
    joins = (classes == JOINER) | (classes == AT)
    digit = classes == DIGIT
    triples = digit[:-2] & digit[1:-1] & digit[2:]
    joins[3:-3] |= (classes[3:-3] == SPACE) & triples[:-4] & triples[4:]
    inside[1:-1] |= joins[1:-1] & (classes[:-2] >= LETTER) & (classes[2:] >= LETTER)
    return runs(inside)


def _grouped_numbers(letters: Letters) -> _Spans:
    """Long numbers however they are spaced, as in "06 12 84 56 93"."""
    inside = letters.classes == DIGIT
    inside[1:-1] |= (letters.classes[1:-1] == SPACE) & inside[:-2] & inside[2:]
    starts, ends = runs(inside)
    sizes = letters.size(starts, ends)
    grouped = (sizes >= identifiers.SHORTEST_GROUPED) & (sizes < ends - starts)
    return starts[grouped], ends[grouped]


def _grouped_codes(letters: Letters, words: _Spans) -> _Spans:
    """Codes written in groups of four capitals or digits, as in "GB29 NWBK 6016 1331 9268 19"."""
    starts, ends = words
    is_code = (letters.classes.take(ends - 1) == DIGIT) | letters.is_capital(ends - 1)
    sizes = ends - starts
    spaced = (starts[1:] - ends[:-1] == 1) & (letters.classes.take(ends[:-1]) == SPACE)
    first, last = runs(spaced & is_code[:-1] & is_code[1:] & (sizes[:-1] == 4) & (sizes[1:] <= 4))
    several = last - first > 1
    return starts[first[several]], ends[last[several]]


def _identifiers(
    letters: Letters, words: _Spans, tokens: _Spans, text: str, bounds: Indices
) -> list[list[bytes]]:
    """By text, the identifiers and their entropies."""
    telling = np.flatnonzero(np.append((letters.classes == DIGIT) | (letters.classes == AT), True))
    grouped = _grouped_numbers(letters), _grouped_codes(letters, words)
    starts, ends = map(np.concatenate, zip(tokens, *grouped, strict=True))
    sizes = letters.size(starts, ends)
    long = np.flatnonzero((sizes >= identifiers.SHORTEST) & (sizes <= _LONGEST_TOKEN))
    starts, ends, sizes = starts.take(long), ends.take(long), sizes.take(long)
    likely = telling.take(np.searchsorted(telling, starts)) < ends
    likely |= sizes >= identifiers.SHORTEST_OF_LETTERS
    starts, ends = np.divmod(np.unique(starts[likely] << 32 | ends[likely]), 1 << 32)
    places = zip(letters.offsets(starts).tolist(), letters.offsets(ends - 1).tolist(), strict=True)
    kinds = [identifiers.classify(text[first : last + 1]) for first, last in places]
    kept = np.array([kind is not None for kind in kinds], bool)
    found = np.empty(kept.sum(), IDENTIFIER)
    found["key"] = letters.hash(starts[kept], ends[kept])
    found["family"] = [kind.family for kind in kinds if kind]
    entropies = np.array([kind.entropy for kind in kinds if kind], np.uint8)
    cuts = _locate(found, letters, starts[kept], ends[kept], bounds)
    return [_by_text(found, cuts), _by_text(entropies, cuts)]


def _locate(
    found: NDArray[np.void], letters: Letters, starts: Indices, ends: Indices, bounds: Indices
) -> Indices:
    """Fills in each record's start within its text and its size. Returns where texts begin."""
    offsets = letters.offsets(starts)
    cuts = np.searchsorted(offsets, bounds)
    found["size"] = np.minimum(letters.offsets(ends - 1) + 1 - offsets, _LONGEST_TOKEN)
    found["start"] = offsets - np.repeat(bounds[:-1], np.diff(cuts))
    return cuts


def _by_text(found: NDArray[np.generic], cuts: Indices) -> list[bytes]:
    if not len(found):
        return [b""] * (len(cuts) - 1)
    packed = found.tobytes()
    return [packed[start:end] for start, end in pairwise((cuts * found.itemsize).tolist())]


def _edges(letters: Letters, tokens: _Spans, bounds: Indices, lengths: Indices) -> list[bytes]:
    starts, ends = tokens
    cuts = np.searchsorted(letters.offsets(starts), bounds)
    short = np.flatnonzero((lengths <= _LONGEST_PIECE) & (np.diff(cuts) > 0))
    chosen = np.stack([cuts[short], cuts[short + 1] - 1], axis=1)
    # A half has a digit, a joiner or a capital inside it, which an ordinary word has not.
    first, last = starts[chosen].ravel(), ends[chosen].ravel()
    inside = ranges(first + 1, last - first - 1)
    is_odd = (letters.classes[inside] != LETTER) | letters.is_capital(inside)
    odd = np.bincount(np.repeat(np.arange(len(first)), last - first - 1), is_odd, len(first))
    has_half = ((odd > 0) & (last - first >= _SHORTEST_HALF)).reshape(-1, 2).any(axis=1)
    short, chosen = short[has_half], chosen[has_half]
    pairs = np.empty(chosen.shape, EDGE)
    pairs["key"] = letters.hash(starts[chosen], ends[chosen])
    pairs["size"] = np.minimum(letters.size(starts[chosen], ends[chosen]), _LONGEST_TOKEN)
    edges = [b""] * len(lengths)
    for index, pair, (first, last) in zip(short.tolist(), pairs, chosen.tolist(), strict=True):
        edges[index] = pair[: 1 + (first != last)].tobytes()
    return edges


def word_hashes(text: Text) -> NDArray[np.uint32]:
    return np.frombuffer(text.words, WORD)["hash"]
