"""What one principal has of the terms of a line."""

import math
from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

from leakline.text import postings
from leakline.text.context import Context
from leakline.text.line_candidates import RETOLD
from leakline.text.postings import EVERYONE, Entry
from leakline.text.words import Words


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
        by = context.exposure.time if is_reader else _before_shown(context, who, terms)
        portfolio = context.library.portfolio(who, by, without=context.code)
        self.texts = portfolio.texts
        self.size = sum(map(len, self.texts))
        """Their words."""
        # Whoever has too many texts to list has every common term, which then says nothing.
        listed = portfolio.stems() if portfolio.is_whole else set()
        self.had: dict[int, Entry | None] = {}
        """By stem, with the entry for each rare one."""
        for term in terms:
            if not term.is_rare:
                self.had |= {term.stem: None} if term.stem in listed else {}
                continue
            held, told = context.vocabulary.entries(term.stem)
            entries = (*held, *told) if answers else held
            theirs = (e for e in entries if e.who == who or (is_reader and e.who == EVERYONE))
            entry = next((e for e in theirs if e.time <= by and e.text != context.code), None)
            if entry or (answers and term.stem in listed):
                self.had[term.stem] = entry

    def weight(self, terms: Sequence[Term]) -> float:
        """Of those of the terms that they have."""
        return math.fsum(term.weight for term in terms if term.stem in self.had)

    def was_told(self, term: Term) -> bool:
        """Whether they have a rare term only from a model's answer."""
        entry = self.had[term.stem]
        return entry is not None and entry.source == postings.ANSWER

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

    def has_it_in_a_row(self, terms: Sequence[Term]) -> bool:
        origin = self.origin(terms)
        return origin is not None and origin.source == postings.STORED

    def nearest(self, terms: Sequence[Term]) -> list[Words]:
        """Their one text with the most weight of these terms, if they have any text."""
        return nlargest(1, self.texts, key=lambda words: _weight_in(words, terms))

    def scattered(self, terms: Sequence[Term]) -> float:
        """The weight of the terms that they have, but not in the text that has most of them."""
        had = [term for term in terms if term.stem in self.had]
        return sum(self.weight(had) - _weight_in(words, had) for words in self.nearest(had))

    def retells(self, terms: Sequence[Term]) -> bool:
        """Whether the terms are a good part of one of their texts."""
        return any(n >= max(2, RETOLD * entry.words) for entry, n in self.entries(terms).items())

    def pairs(self, stems: Sequence[int]) -> set[tuple[int, int]]:
        pairs = {*pairwise(stems)}
        return set().union(*[pairs & words.stem_pairs for words in self.texts])

    def same_terms(self, terms: Sequence[Term]) -> float:
        """From 0 to 1: how nearly one of their texts has just these terms."""
        line, texts = {term.stem for term in terms}, (words.stem_set for words in self.texts)
        shared = ((len(line & text), len(text)) for text in texts)
        return max((n * n / size / len(line) for n, size in shared if n > 1), default=0.0)


def _weight_in(words: Words, terms: Sequence[Term]) -> float:
    return math.fsum(term.weight for term in terms if term.stem in words.stem_set)


def _before_shown(context: Context, who: int, terms: Sequence[Term]) -> int:
    """Until when a principal's words can be the source of a line that they were shown too.

    What they say afterwards may echo it. And the message that began that request cannot have been
    reworded yet: a search finds a public text by just such words.
    """
    shown = context.shown_to(who, terms[0].place) if terms else None
    if shown is None:
        return context.deadline
    question = context.library.open_question(who, shown)
    return question.time - 1 if question else shown
