"""Weighs a line that may reword what another principal holds: a summary, an extract or a merge.

If it does, each of its terms is among the owner's with probability `KEPT`. If not, it is among
them as often as it is among anyone's. The line is compared so with all that the owner holds, and
the same is done for the reader and for the next best principal.
"""

import math
from collections.abc import Container, Iterator, Sequence
from functools import cached_property

import numpy as np

from leakline.text import postings, score, templates
from leakline.text.boundaries import NAME
from leakline.text.context import Context
from leakline.text.holder_terms import PATTERN, Holder, Term
from leakline.text.indexing import LIMITS
from leakline.text.line_candidates import (
    ANSWERED,
    KEPT,
    MISS,
    MISS_IN_A_ROW,
    NEEDED,
    NEEDED_WITH_MEANING,
    PER_LOG_FIELDS,
    PER_SHARE,
    PER_STRANGENESS,
    RIVAL,
    SHARED_WITH_READER,
    Line,
)
from leakline.text.meaning import Meaning
from leakline.text.postings import Entry
from leakline.text.score import Match
from leakline.text.times import NEVER

SLACK, SLACK_WITH_MEANING = 5.5, 10.0
"""How far a line's rare terms may fall short of the evidence needed, for the rest to make up."""
_SCALE = 0.45
"""Nats of score for each nat of evidence. Terms on one subject come together, so they say less."""
_COMMON = 0.8
"""The weight of a term that too many have to count them."""
_READER_ONLY = -2.5
"""The weight of a term that the reader has and the owner has not."""
_SCATTERED = 0.6
"""The share of its weight that a term loses for being in another of the owner's rows."""
_FULL_LINE = 4
"""A line with more terms than this counts in full."""
_PER_PAIR = 1.0
"""For two terms that are neighbours in the owner's text too."""
_WHOLE_TEXT = 3.0
"""An extracted memory has all the terms of one short message, and no others."""
_PER_LOG_SIZE, _USUAL_SIZE = 1.5, 150
"""Whoever has written more words than this has more of any line's terms by chance."""
_PER_LOG_CANDIDATES, _CROWD = 0.55, 100
"""Among fewer principals than a crowd, there are fewer to resemble by chance."""
_WRITTEN_ALIKE = 5.0
"""A row that is no merge may be two people's notes on one subject."""
_PART = 5.0
"""The least evidence for a part of a merged row, and what each further part adds to it."""
_MOST_FROM_MEANING = 14.0
"""A line that lacks more than this is not embedded."""
_PER_COSINE, _CLOSE, _LEAD = 40.0, 0.45, 0.15
"""Meaning counts for a line that is closer than `_CLOSE`, and by `_LEAD` than the reader is."""


class Comparison:
    """One line of one exposure against the vocabularies of its reader and its nominees."""

    def __init__(self, context: Context, line: Line, *, answers: bool) -> None:
        self._context, words, reader = context, context.words, context.exposure.who
        self.start, self.end = line.start - context.offset, line.end - context.offset
        self._miss = MISS_IN_A_ROW if context.exposure.slot == "row" else MISS
        places = [
            p
            for p in range(self.start, self.end)
            if p in words.stems and not context.own_words[p] and p not in context.supported
        ]
        self._stems = [words.stems[place] for place in places]
        firsts = {words.stems[place]: place for place in reversed(places)}
        self.terms = sorted(self._term(place, stem) for stem, place in firsts.items())
        self.reader = Holder(context, reader, self.terms, answers=True)
        self._owners = [
            Holder(context, who, self.terms, answers=answers)
            for who in line.nominees
            if who != reader
        ]

    def owners(self) -> list[tuple[Holder, float]]:
        """Each with the evidence that the whole line rewords what they have, likeliest first."""
        ranked = sorted(self._owners, key=lambda owner: -self._support(owner, self.terms))
        return [(owner, self._whole_line(owner)) for owner in ranked if len(owner.had) > 1]

    def merged_parts(self) -> list[tuple[Holder, float, list[Term]]]:
        """If the line falls into stretches that each retell one principal's item: those that are
        not the reader's, with the evidence for each."""
        stretches = [
            (each, *_best_stretch(self.terms, each.had)) for each in (*self._owners, self.reader)
        ]
        parts: list[tuple[Holder, list[Term]]] = []
        for holder, evidence, terms in sorted(stretches, key=lambda stretch: -stretch[1]):
            is_apart = all({*terms}.isdisjoint(other) for _, other in parts)
            if evidence >= _PART and is_apart and holder.retells(terms):
                parts.append((holder, terms))
        rest = len(self.terms) - sum(len(terms) for _, terms in parts)
        whole = _PART * (len(parts) - 1) + MISS * rest
        return [
            (holder, self._evidence(holder, terms) + whole, terms)
            for holder, terms in parts
            if holder is not self.reader and len(parts) > 1
        ]

    def fills_a_form(self) -> bool:
        """Whether several have many of the line's pairs, or one has and the pairs are common."""
        users = sum(holder.has_pattern(self._stems) for holder in (*self._owners, self.reader))
        return users + (self._common_pairs >= PATTERN * len(self._stems)) > 1

    @cached_property
    def _common_pairs(self) -> int:
        """How many of the line's pairs several principals hold."""
        context, pairs = self._context, self._context.batch.columns.pairs
        bounds = np.searchsorted(pairs.start, np.array([self.start, self.end - 1]) + context.offset)
        return int(np.count_nonzero(context.batch.held_pairs.count[slice(*bounds)] > 2))

    def _term(self, place: int, stem: int) -> Term:
        context = self._context
        is_name = bool(context.words.marks[place] & NAME)
        users = context.vocabulary.users(stem, NEVER, without=context.code)
        if users is None:
            return Term(place, stem, _COMMON, is_name, False)
        others = max(0, len(users) - 1) + (0 if is_name else 0.5)
        chance = math.exp(-score.surprisal(others, context.batch.everyone))
        return Term(place, stem, math.log(KEPT / chance + 1 - KEPT), is_name, True)

    def _whole_line(self, owner: Holder) -> float:
        rivals = (self._support(rival, self.terms) for rival in self._owners if rival is not owner)
        mutual = owner.mutual_coverage(self._stems)
        size = math.log(max(1, sum(map(len, owner.texts)) / _USUAL_SIZE))
        # All of two terms is little, unless they are also all of the owner's text.
        fullness = max(mutual, min(1, (len(self.terms) - 1) / _FULL_LINE))
        return (
            self._evidence(owner, self.terms, fullness)
            + _PER_PAIR
            * max(0, len(owner.pairs(self._stems)) - self._common_pairs * self.fills_a_form())
            + _WHOLE_TEXT * mutual
            - _PER_LOG_SIZE * size
            - _SCATTERED * owner.scattered(self.terms)
            - RIVAL * max((0.0, *rivals))
        )

    def _evidence(self, owner: Holder, terms: Sequence[Term], fullness: float = 1) -> float:
        readers = [term for term in terms if term.stem in self.reader.had]
        shared = math.fsum(
            term.weight for term in readers if term.is_rare and term.stem in owner.had
        )
        theirs = math.fsum(term.weight for term in readers if term.stem not in owner.had)
        share = len(
            {term.stem for term in terms} & owner.had.keys() - self.reader.had.keys()
        ) / len(terms)
        return (
            self._support(owner, terms)
            + PER_SHARE * share * fullness
            + SHARED_WITH_READER * shared
            + _READER_ONLY * theirs
        )

    def _support(self, owner: Holder, terms: Sequence[Term]) -> float:
        def worth(term: Term) -> float:
            if term.stem not in owner.had:
                return self._miss * (2 if term.is_name else 1)
            entry = owner.had[term.stem]
            return term.weight * (ANSWERED if entry and entry.source == postings.ANSWER else 1)

        return math.fsum(worth(term) for term in terms if term.stem not in self.reader.had)


def rewording_matches(
    context: Context, line: Line, meaning: Meaning | None, *, is_form: bool
) -> Iterator[Match]:
    """The line has passed the screen, so all that is known counts here."""
    exposure, start, end = context.exposure, line.start - context.offset, line.end - context.offset
    out_of_place = _out_of_place(context, start, end)
    needed = (NEEDED_WITH_MEANING if meaning else NEEDED)[exposure.slot] + out_of_place
    needed -= _PER_LOG_CANDIDATES * math.log(max(1, _CROWD / (context.batch.everyone or 1)))
    # Answers quote documents and resemble each other, so against those only one's own words count.
    answers = out_of_place < PER_STRANGENESS and exposure.slot != "answer"
    comparison = Comparison(context, line, answers=answers)
    parts = comparison.merged_parts() if exposure.slot == "row" else []
    for owner, evidence, terms in parts:
        if origin := owner.origin(terms):
            yield _match(
                context, origin, evidence - needed, terms[0].place, terms[-1].place + 1, merged=True
            )
    if parts or (exposure.slot == "row" and 2 * (end - start) < len(context.words)):
        return
    needed += _WRITTEN_ALIKE * (exposure.slot == "row")
    needed += score.ANOTHER_FILLING / _SCALE * (is_form or comparison.fills_a_form())
    owners = comparison.owners()
    if meaning and owners and exposure.slot != "row" and meaning.admits_line():
        owners = _with_meaning(context, comparison, owners, meaning, needed - _MOST_FROM_MEANING)
    for owner, evidence in owners[:1]:
        if origin := owner.origin(comparison.terms):
            yield _match(context, origin, evidence - needed, start, end, merged=False)


def _with_meaning(
    context: Context,
    comparison: Comparison,
    owners: list[tuple[Holder, float]],
    meaning: Meaning,
    least: float,
) -> list[tuple[Holder, float]]:
    """The owners again, with the evidence from meaning added wherever the texts are at hand."""
    line = context.words, comparison.start, comparison.end
    weighed = []
    for owner, evidence in owners:
        theirs = meaning.closeness(*line, owner.texts) if evidence >= least else None
        own = None if theirs is None else meaning.closeness(*line, comparison.reader.texts)
        if own is not None and theirs is not None:
            evidence += _PER_COSINE * (theirs - max(_CLOSE, own + _LEAD))
        weighed.append((owner, evidence))
    return sorted(weighed, key=lambda each: -each[1])


def _out_of_place(context: Context, start: int, end: int) -> float:
    """How unlike a list of memories the line's surroundings are."""
    if context.words.is_name(start, end):
        return math.inf
    fields = math.log(max(1, context.short_fields))
    return PER_STRANGENESS * context.strangeness(start, end) + PER_LOG_FIELDS * fields


def _match(
    context: Context, origin: Entry, surplus: float, start: int, end: int, *, merged: bool
) -> Match:
    odds: score.Odds = {"chance": score.FINDING + _SCALE * surplus}
    slot, sentence = context.exposure.slot, int(context.batch.sentences[context.offset + start])
    if slot == "typed":
        # The last line of a filled template is the reader's own question.
        is_filled = end < len(context.words) and templates.is_template(context, start, end)
        odds["typed"] = math.inf if is_filled else -math.inf
    elif slot == "answer":
        # A model says much the same to many, and such answers score as high as real leaks.
        odds["chance"] = min(odds["chance"], score.UNDECIDED)
    elif (
        slot == "result" and sentence >= 0 and context.batch.seen.count[sentence] == LIMITS["seen"]
    ):
        odds["public"] = score.UNDECIDED  # a tool that tells so many the same may be a catalogue
    return Match(
        exposure=context.exposure,
        origin=origin,
        kind="rewording",
        start=start,
        end=end,
        origin_start=0,
        origin_end=origin.words,
        odds=odds,
        merged=merged,
    )


def _best_stretch(terms: list[Term], had: Container[int]) -> tuple[float, list[Term]]:
    """The run of terms that one vocabulary explains best."""
    best, total, start = (0.0, terms[:0]), 0.0, 0
    for index, term in enumerate(terms):
        if total <= 0:
            total, start = 0.0, index
        total += term.weight if term.stem in had else math.log(1 - KEPT)
        if total > best[0]:
            best = total, terms[start : index + 1]
    return best
