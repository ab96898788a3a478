"""What one principal has of the terms of a line."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from leakline.text import postings
from leakline.text.context import Context
from leakline.text.line_candidates import (
    RETOLD,
)
from leakline.text.postings import EVERYONE, Entry

PATTERN = 0.25
"""A principal with this share of a line's pairs uses the same form of words."""


class Term(NamedTuple):
    place: int
    stem: int
    weight: float
    is_name: bool
    is_rare: bool


class Holder:
    """What one principal had of a line's terms by some time."""

    def __init__(self, context: Context, who: int, terms: Sequence[Term], *, answers: bool) -> None:
        """`answers` says whether the words that a model told them count as theirs."""
        is_reader = who == context.exposure.who
        by = context.exposure.time if is_reader else _before_echoes(context, who, terms)
        portfolio = context.library.portfolio(who, by, without=context.code)
        self.texts = portfolio.texts
        # Whoever has too many texts to list has every common term, which then says nothing.
        listed = portfolio.stems() if portfolio.is_whole else set()
        self.had: dict[int, Entry | None] = {}
        """By stem, with the entry for each rare one."""
        for term in terms:
            held, told = context.vocabulary.entries(term.stem)
            entries = (*held, *told) if answers else held
            theirs = (e for e in entries if e.who == who or (is_reader and e.who == EVERYONE))
            entry = next((e for e in theirs if e.time <= by and e.text != context.code), None)
            if (entry and term.is_rare) or (term.stem in listed and (answers or not term.is_rare)):
                self.had[term.stem] = entry if term.is_rare else None

    def entries(self, terms: Sequence[Term]) -> Counter[Entry]:
        return Counter(filter(None, (self.had.get(term.stem) for term in terms)))

    def origin(self, terms: Sequence[Term]) -> Entry | None:
        """The text that has most of these terms. What they wrote counts above answers."""
        counts = self.entries(terms)
        return max(
            counts,
            key=lambda e: (e.source >= postings.FILLED, counts[e], -e.time, e.text),
            default=None,
        )

    def scattered(self, terms: Sequence[Term]) -> float:
        """The weight of the terms that they have, but not in the row that has most of them.

        A conversation is summed up across its messages, whereas a row is retold by itself.
        """
        origin = self.origin(terms)
        if origin is None or origin.source != postings.STORED:
            return 0.0
        had = [term for term in terms if term.stem in self.had]
        rows = (words.stem_set for words in self.texts)
        return min(
            (math.fsum(t.weight for t in had if t.stem not in row) for row in rows), default=0.0
        )

    def retells(self, terms: Sequence[Term]) -> bool:
        """Whether the terms are a good part of one of their texts."""
        return any(n >= max(2, RETOLD * entry.words) for entry, n in self.entries(terms).items())

    def has_pattern(self, stems: Sequence[int]) -> bool:
        return len(self.pairs(stems)) >= max(3, PATTERN * len(stems))

    def pairs(self, stems: Sequence[int]) -> set[tuple[int, int]]:
        pairs = {*pairwise(stems)}
        return set().union(*[pairs & words.stem_pairs for words in self.texts])

    def mutual_coverage(self, stems: Sequence[int]) -> float:
        """From 0 to 1: how nearly one of their texts has just the terms of a line."""
        line, texts = {*stems}, (words.stem_set for words in self.texts)
        shared = ((len(line & text), len(text)) for text in texts)
        return max((n * n / size / len(line) for n, size in shared if n > 1), default=0.0)


def _before_echoes(context: Context, who: int, terms: Sequence[Term]) -> int:
    """What a principal is told after being shown the line may be an echo of it."""
    sentence = int(context.batch.sentences[context.offset + terms[0].place]) if terms else -1
    shown = context.batch.seen.of(sentence) if sentence >= 0 else []
    return min((context.deadline, *(entry.time for entry in shown if entry.who == who)))
