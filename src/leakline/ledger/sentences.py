"""Cuts a text into sentences, which is the size at which an embedding keeps its details."""

import re
from itertools import pairwise

import numpy as np
from msgspec import Struct

from leakline.ledger.keys import is_term
from leakline.model.facts import Text
from leakline.text.decoding import FILLER, decode
from leakline.text.fingerprints import WORD

_END = re.compile(
    r"""
      (?<!\b[A-Z]) (?<!\b[A-Z][a-z]) (?<!\b[MD]rs) [.!?] (?=\s)   # not an initial or a title
    | [\n\u3002\uff01\uff1f]
    | " (?=[,:}\]])                                               # the end of a JSON string
    """,
    re.VERBOSE,
)
_LONGEST = 60
"""A run of more words is cut into equal parts, so that the model reads all of it."""
_MOST_READ = 2000


class Sentence(Struct, frozen=True):
    start: int
    end: int
    plain: str
    terms: frozenset[int]
    particulars: frozenset[int]
    """The terms that look like names and numbers, which a rewording has to keep."""


def is_whole(text: Text) -> bool:
    """False for a text that came from the state, which keeps fingerprints only."""
    return len(text.plain) >= text.length


def readable(text: Text) -> str:
    """As much of a text as a model reads, with its encodings undone."""
    return _tidy(decode(text.plain[:_MOST_READ]))


def sentences(text: Text) -> list[Sentence]:
    if not is_whole(text):
        return []
    plain, words = decode(text.plain), np.frombuffer(text.words, WORD)
    ends = np.searchsorted(words["start"], [end.end() for end in _END.finditer(plain)])
    found = []
    for first, last in pairwise(sorted({0, *ends.tolist(), len(words)})):
        parts = -((first - last) // _LONGEST)
        found += [_sentence(plain, part) for part in np.array_split(words[first:last], parts)]
    return [sentence for sentence in found if sentence.terms]


def _sentence(plain: str, words: np.ndarray) -> Sentence:
    (_, start, _), (_, last, size) = words[0].item(), words[-1].item()
    terms = words[is_term(words["hash"])].tolist()
    return Sentence(
        start,
        last + size,
        _tidy(plain[start : last + size]),
        frozenset(term for term, _, _ in terms),
        frozenset(
            term
            for term, at, _ in terms
            if plain[at].isdigit() or (plain[at].isupper() and at != start)
        ),
    )


def _tidy(plain: str) -> str:
    return " ".join(plain.replace(FILLER, "").split())
