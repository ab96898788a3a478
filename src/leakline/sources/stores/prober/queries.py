"""Queries that single out one row, so that a cap on results cannot hide it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

_TERM = re.compile(r"[^\W_]\w*")
_PHRASE = re.compile(r"\w+(?: \w+){0,11}")
# Scripts that are written without spaces: Thai, kana and Han.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff]")
_SHORTEST = 3  # trigram indexes and many tokenizers ignore shorter terms
_LONGEST = 100
_LONGEST_PHRASE = 400
_USUAL_TERMS = 3
_MOST_TERMS = 8


class Query(Struct, frozen=True):
    text: str
    matches: int
    """How many rows of the whole store have all of its terms."""


class TermIndex:
    """Which rows have which terms."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for number, text in enumerate(texts):
            for key in _keys(text):
                self._rows[key].append(number)

    def queries(self, text: str, cap: int) -> Sequence[Query]:
        """Three ways to ask for one of the texts, or none if it has no words.

        Its rarest terms suit a full-text index. A phrase suits embeddings and substring search.
        The rarest term alone suits whatever rejects both.
        """
        terms = sorted({term[:_LONGEST] for term in _TERM.findall(text)}, key=self._rarity)
        if not terms:
            return ()
        rarest = min(terms, key=lambda term: len(term) < _SHORTEST)
        phrase = next(phrase for phrase in _PHRASE.findall(text) if rarest in phrase)
        wordings = (
            self._narrowed(terms, cap),
            phrase if len(phrase) <= _LONGEST_PHRASE else rarest,
            rarest,
        )
        return [Query(wording, self._matches(wording)) for wording in wordings]

    def _narrowed(self, terms: Sequence[str], cap: int) -> str:
        chosen = [term for term in terms if len(term) >= _SHORTEST][:_USUAL_TERMS] or [terms[0]]
        for term in terms[:_MOST_TERMS]:
            if self._matches(" ".join(chosen)) <= cap:
                break
            if term not in chosen:
                chosen.append(term)
        return " ".join(chosen)

    def _rarity(self, term: str) -> tuple[int, int, str]:
        return min(map(len, self._postings(term)), default=0), -len(term), term

    def _matches(self, query: str) -> int:
        rarest, *others = sorted(self._postings(query), key=len) or [[]]
        return sum(all(_has(rows, row) for rows in others) for row in rarest)

    def _postings(self, text: str) -> Iterator[list[int]]:
        return (self._rows[key] for key in _keys(text) if key in self._rows)


def _keys(text: str) -> set[str]:
    """A text's words. An unspaced run gives its pairs of characters, as it may match anywhere."""
    words = set(_TERM.findall(text.casefold()))
    if text.isascii():
        return words
    runs = {word for word in words if len(word) > 1 and _UNSPACED.search(word)}
    return (words - runs) | {run[at : at + 2] for run in runs for at in range(len(run) - 1)}


def _has(rows: Sequence[int], row: int) -> bool:
    at = bisect_left(rows, row)
    return at < len(rows) and rows[at] == row
