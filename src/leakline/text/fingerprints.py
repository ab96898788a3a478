"""Turns texts into what is compared: hashed words and identifiers, with their offsets.

Words are kept in order. Where a script has no spaces, every two neighbouring characters count as a
word. Changing any of this changes what stored fingerprints mean, and needs a migration of the
state. How they are then compared (`text.segments`) is free to change.
"""

from collections.abc import Sequence
from io import BytesIO
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from leakline.model.facts import Digest, Text
from leakline.text import identifiers
from leakline.text.arrays import distinct, ranges
from leakline.text.boundaries import word_marks
from leakline.text.decoding import decode_all
from leakline.text.letters import (
    AT,
    DIGIT,
    IDEOGRAPH,
    JOINER,
    LETTER,
    SPACE,
    Indices,
    Keys,
    Letters,
    Mask,
    runs,
)
from leakline.text.stems import codes, stem_ends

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
    digests, contents = [digest for digest, _ in texts], [text for _, text in texts]
    lengths = np.fromiter(map(len, contents), np.intp, len(texts))
    bounds = np.concatenate([[0], np.cumsum(lengths + 1)])
    joined = decode_all(contents, bounds.tolist())
    letters = Letters(joined)
    spaced, joiners = runs(letters.classes >= LETTER), _joiners(letters)
    tokens = _tokens(spaced, joiners)
    words, marks, stems = _words(letters, spaced, codes(letters, tokens, joiners), bounds)
    found, entropies = _identifiers(letters, spaced, tokens, joined, bounds)
    edges = _edges(letters, tokens, bounds, lengths)
    plain = contents if keep_plain else [text[:_OPENING] for text in contents]
    columns = digests, lengths.tolist(), words, found, edges, plain, marks, stems, entropies
    return [*map(Text, *columns)]


def hashed_words(letters: Letters) -> tuple[NDArray[np.uint32], Indices, Indices]:
    """The hash of each word, and where it starts and ends."""
    starts, ends = _with_ideographs(letters, runs(letters.classes >= LETTER))
    return _folded(letters.hash(starts, ends)), starts, ends


def _with_ideographs(letters: Letters, spaced: _Spans) -> _Spans:
    """All the words, given the runs of letters and digits."""
    starts, ends = spaced
    ideographs = letters.classes == IDEOGRAPH
    if not ideographs.any():
        return spaced
    twos = np.flatnonzero(ideographs[:-1] & ideographs[1:])
    order = np.argsort(np.concatenate([starts, twos]), kind="stable")
    return np.append(starts, twos)[order], np.append(ends, twos + 2)[order]


def _folded(hashes: Keys) -> NDArray[np.uint32]:
    return (hashes ^ hashes >> np.uint64(32)).astype(np.uint32)


def _words(letters: Letters, spaced: _Spans, whole: _Spans, bounds: Indices) -> list[list[bytes]]:
    """By text, the words, their marks and their stems. Each of `whole` is its words' stem."""
    starts, ends = _with_ideographs(letters, spaced)
    hashes, stems = map(_folded, letters.hashes(starts, ends, stem_ends(letters, starts, ends)))
    first, last = np.searchsorted(starts, whole)
    stems[ranges(first, last - first)] = np.repeat(_folded(letters.hash(*whole)), last - first)
    words = np.empty(len(hashes), WORD)
    words["hash"] = hashes
    cuts = _locate(words, letters, starts, ends, bounds)
    marks = word_marks(letters, starts, cuts[cuts < len(starts)])
    return [_by_text(each, cuts) for each in (words, marks, stems ^ hashes)]


def _joiners(letters: Letters) -> Indices:
    """The signs that join two words in an address, a key or a number written in groups."""
    classes = letters.classes
    joins = (classes == JOINER) | (classes == AT)
    digit = classes == DIGIT
    triples = digit[:-2] & digit[1:-1] & digit[2:]
    joins[3:-3] |= (classes[3:-3] == SPACE) & triples[:-4] & triples[4:]
    return np.flatnonzero(joins[1:-1] & (classes[:-2] >= LETTER) & (classes[2:] >= LETTER)) + 1


def _tokens(spaced: _Spans, joiners: Indices) -> _Spans:
    """Words together with what joins them."""
    starts, ends = spaced
    joined = np.searchsorted(ends, joiners)
    return np.delete(starts, joined + 1), np.delete(ends, joined)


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
    fours = np.flatnonzero(ends[:-1] - starts[:-1] == 4)
    fours = fours[_ends_as_code(letters, ends.take(fours))]
    gaps, following = ends.take(fours), fours + 1
    linked = np.zeros(len(starts), bool)
    linked[fours] = (
        (letters.classes.take(gaps) == SPACE)
        & (starts.take(following) == gaps + 1)
        & (ends.take(following) <= gaps + 5)
        & _ends_as_code(letters, ends.take(following))
    )
    first, last = runs(linked)
    several = last - first > 1
    return starts[first[several]], ends[last[several]]


def _ends_as_code(letters: Letters, ends: Indices) -> Mask:
    is_digit: Mask = letters.classes.take(ends - 1) == DIGIT
    return is_digit | letters.is_capital(ends - 1)


def _identifiers(
    letters: Letters, words: _Spans, tokens: _Spans, text: str, bounds: Indices
) -> list[list[bytes]]:
    """By text, the identifiers and their entropies."""
    telling = np.flatnonzero((letters.classes == DIGIT) | (letters.classes == AT))
    likely = letters.size(*tokens) >= identifiers.SHORTEST_OF_LETTERS
    likely[_tokens_at(tokens, telling)] = True
    grouped = _grouped_numbers(letters), _grouped_codes(letters, words)
    candidates = tokens[0][likely], tokens[1][likely]
    starts, ends = map(np.concatenate, zip(candidates, *grouped, strict=True))
    sizes = letters.size(starts, ends)
    likely = np.searchsorted(telling, starts) < np.searchsorted(telling, ends)
    likely |= sizes >= identifiers.SHORTEST_OF_LETTERS
    likely &= (sizes >= identifiers.SHORTEST) & (sizes <= _LONGEST_TOKEN)
    starts, ends = np.divmod(distinct(starts[likely] << 32 | ends[likely]), 1 << 32)
    places = zip(letters.offsets(starts).tolist(), letters.offsets(ends - 1).tolist(), strict=True)
    kinds = [identifiers.classify(text[first : last + 1]) for first, last in places]
    kept = np.array([kind is not None for kind in kinds], bool)
    found = np.empty(kept.sum(), IDENTIFIER)
    found["key"] = letters.hash(starts[kept], ends[kept])
    found["family"] = [kind.family for kind in kinds if kind]
    entropies = np.array([kind.entropy for kind in kinds if kind], np.uint8)
    cuts = _locate(found, letters, starts[kept], ends[kept], bounds)
    return [_by_text(found, cuts), _by_text(entropies, cuts)]


def _tokens_at(tokens: _Spans, places: Indices) -> Indices:
    """The token that each place is in or follows, if there is one."""
    found = np.searchsorted(tokens[0], places, "right") - 1
    return found[found >= 0]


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
    return [*map(BytesIO(found.tobytes()).read, (np.diff(cuts) * found.itemsize).tolist())]


def _edges(letters: Letters, tokens: _Spans, bounds: Indices, lengths: Indices) -> list[bytes]:
    starts, ends = tokens
    if not (lengths <= _LONGEST_PIECE).any():
        return [b""] * len(lengths)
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
