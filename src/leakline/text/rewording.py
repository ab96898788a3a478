"""Weighs a line that may reword what another principal holds: a summary, an extract or a merge.

The line's terms are compared with all that the owner holds, and the same is done for the reader
and for the other nominees. `rewording_model` turns the comparison into a score.
"""

import math
from collections.abc import Container, Iterator, Sequence, Set

import numpy as np

from leakline.text import score, templates
from leakline.text.boundaries import NAME
from leakline.text.context import Context
from leakline.text.holder_terms import Holder, Term
from leakline.text.indexing import LIMITS
from leakline.text.line_candidates import Line
from leakline.text.meaning import Meaning
from leakline.text.postings import Entry
from leakline.text.rewording_model import (
    AMONG_FIELDS,
    ANSWERED,
    KEPT,
    PRIORS_WITH_MEANING,
    Features,
    log_odds,
    log_odds_of_meaning,
    term_weight,
)
from leakline.text.score import Match
from leakline.text.times import NEVER

_FEWEST_WORDS, _WELL_KNOWN = 20, 400
"""The range of sizes that the model was fitted on: added to each size, and the reader's most."""
_WITHIN_REACH = -5.0
"""A line with a lower score by its words is not embedded, since meaning hardly ever lifts it."""
_MERGED = 3.25
"""Two people's notes on one subject are alike, but hardly in stretches that retell two items."""


class Comparison:
    """One line of one exposure against the vocabularies of its reader and its nominees."""

    def __init__(self, context: Context, line: Line, *, answers: bool) -> None:
        self._context, words, reader = context, context.words, context.exposure.who
        self.start, self.end = line.start - context.offset, line.end - context.offset
        places = [
            p
            for p in range(self.start, self.end)
            if p in words.stems and not context.own_words[p] and p not in context.supported
        ]
        self._stems = [words.stems[place] for place in places]
        firsts = {words.stems[place]: place for place in reversed(places)}
        self.terms = sorted(self._term(place, stem) for stem, place in firsts.items())
        self.reader = Holder(context, reader, self.terms, answers=True)
        self._nominees = [
            Holder(context, who, self.terms, answers=answers)
            for who in line.nominees
            if who != reader
        ]

    def likeliest_owner(self) -> tuple[float, Holder] | None:
        """With the log odds that the whole line rewords what they have."""
        owners = (each for each in self._nominees if len(each.had) > 1 and each.origin(self.terms))
        scored = ((log_odds(self._features(each, self.terms)), each) for each in owners)
        return max(scored, key=lambda pair: pair[0], default=None)

    def merged_parts(self) -> list[tuple[float, Holder, list[Term]]]:
        """If the line falls into stretches that each retell one principal's item: those that are
        not the reader's, with the log odds for each."""
        stretches = [
            (each, *_best_stretch(self.terms, each.had)) for each in (*self._nominees, self.reader)
        ]
        parts: list[tuple[Holder, list[Term]]] = []
        for holder, _, terms in sorted(stretches, key=lambda stretch: -stretch[1]):
            if holder.retells(terms) and all({*terms}.isdisjoint(other) for _, other in parts):
                parts.append((holder, terms))
        return [
            (log_odds(self._features(holder, terms)), holder, terms)
            for holder, terms in parts
            if holder is not self.reader and len(parts) > 1
        ]

    def _term(self, place: int, stem: int) -> Term:
        context, everyone = self._context, self._context.batch.everyone
        is_name = bool(context.words.marks[place] & NAME)
        users = context.vocabulary.users(stem, NEVER, without=context.code)
        count = everyone * context.vocabulary.frequency(stem) if users is None else len(users)
        others = max(0, count - 1) + (0 if is_name else 0.5)
        weight = term_weight(math.exp(-score.surprisal(others, everyone)))
        return Term(place, stem, weight, is_name, users is not None)

    def _features(self, owner: Holder, terms: Sequence[Term]) -> Features:
        """`terms` are the whole line's, or those of one stretch."""
        reader, rivals = self.reader, [each for each in self._nominees if each is not owner]
        foreign = [term for term in terms if term.stem not in reader.had]
        hits = [term for term in foreign if term.stem in owner.had]
        misses = math.sqrt(sum(1 + t.is_name for t in foreign if t.stem not in owner.had))
        is_row = owner.has_it_in_a_row(terms)
        pairs = owner.pairs(self._stems)
        for other in (reader, *rivals):
            pairs = pairs and pairs - other.pairs(self._stems)
        same_terms = owner.same_terms(terms)
        everyone = self._context.batch.everyone
        evidence = math.sqrt(sum(t.weight * (ANSWERED if owner.was_told(t) else 1) for t in hits))
        return Features(
            owner=evidence,
            owner_by_size=evidence * math.log(_FEWEST_WORDS + owner.size),
            rival=max((each.weight(foreign) for each in rivals), default=0.0),
            reader=reader.weight([term for term in terms if term.stem not in owner.had]),
            reader_size=math.log(_FEWEST_WORDS + min(reader.size, _WELL_KNOWN)),
            misses=misses,
            pairs=math.sqrt(len(pairs)),
            same_terms_elsewhere=max(each.same_terms(terms) for each in (reader, *rivals)),
            same_form=same_terms * self._common_pairs() / len(self.terms),
            message_same_terms=(not is_row) * same_terms**2,
            message_crowd=(not is_row) * math.log1p(everyone / score.UNSEEN_PRINCIPALS),
            row_same_terms=is_row * same_terms,
            row_misses=is_row * misses,
            row_scatter=math.sqrt(owner.scattered(terms)) if is_row else 0.0,
        )

    def _common_pairs(self) -> int:
        """How many of the line's pairs several principals hold."""
        context, pairs = self._context, self._context.batch.columns.pairs
        bounds = np.searchsorted(pairs.start, np.array([self.start, self.end - 1]) + context.offset)
        return int(np.count_nonzero(context.batch.held_pairs.count[slice(*bounds)] > 2))


def rewording_matches(
    context: Context, line: Line, meaning: Meaning | None, fillers: Set[int]
) -> Iterator[Match]:
    """The line has passed the screen, so all that is known counts here.

    `fillers` have a text with most of its words in the same order, and others swapped in.
    """
    slot, start, end = context.exposure.slot, line.start - context.offset, line.end - context.offset
    if context.words.is_name(start, end):
        return
    out_of_place = score.PER_STRANGENESS * context.strangeness(start, end)
    out_of_place += AMONG_FIELDS * context.among_fields
    prior = PRIORS_WITH_MEANING[slot] - out_of_place
    # Answers quote documents and resemble each other, so against those only one's own words count.
    answers = out_of_place < score.PER_STRANGENESS and slot != "answer"
    comparison = Comparison(context, line, answers=answers)
    parts = comparison.merged_parts() if slot == "row" else []
    for odds, owner, terms in parts:
        if origin := owner.origin(terms):
            span = terms[0].place, terms[-1].place + 1
            yield _match(context, origin, prior + _MERGED + odds, *span, merged=True)
    if parts or (slot == "row" and 2 * (end - start) < len(context.words)):
        return
    if likeliest := comparison.likeliest_owner():
        odds, owner = prior + likeliest[0], likeliest[1]
        # A rewording changes the frame and keeps the particulars. A form does the opposite.
        lacks_a_name = any(t.is_name and t.stem not in owner.had for t in comparison.terms)
        odds -= score.ANOTHER_FILLING * ((len(fillers) > 1) + (bool(fillers) and lacks_a_name))
        if meaning and slot != "row" and odds >= _WITHIN_REACH:
            odds += _from_meaning(context, comparison, owner, meaning)
        if origin := owner.origin(comparison.terms):
            yield _match(context, origin, odds, start, end, merged=False)


def _from_meaning(
    context: Context, comparison: Comparison, owner: Holder, meaning: Meaning
) -> float:
    """0 if the budget is spent or the texts are not at hand."""
    if not meaning.admits_line():
        return 0.0
    line = context.words, comparison.start, comparison.end, comparison.terms
    is_row = owner.has_it_in_a_row(comparison.terms)
    # An owner's rows on other subjects would water down the one that was retold.
    theirs = meaning.closeness(*line, owner.nearest(comparison.terms) if is_row else owner.texts)
    own = None if theirs is None else meaning.closeness(*line, comparison.reader.texts)
    if theirs is None or own is None:
        return 0.0
    return log_odds_of_meaning(theirs, own, is_row=is_row)


def _match(
    context: Context, origin: Entry, chance: float, start: int, end: int, *, merged: bool
) -> Match:
    odds: score.Odds = {"chance": chance}
    slot, sentence = context.exposure.slot, int(context.batch.sentences[context.offset + start])
    if slot == "typed":
        # The last line of a filled template is the reader's own question.
        is_filled = end < len(context.words) and templates.is_template(context, start, end)
        # Whether a sentence that another's input has word for word was moved is for `verbatim`.
        holders = context.batch.held.of(sentence) if sentence >= 0 else []
        is_exact = any(entry.who == origin.who for entry in holders)
        odds["typed"] = math.inf if is_filled and not is_exact else -math.inf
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
