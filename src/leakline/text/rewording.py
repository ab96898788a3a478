"""Weighs a line that may reword what another principal holds: a summary, an extract or a merge.

If it does, each of its rare terms is among the owner's with probability `_KEPT`. If not, it is
among them as often as it is among anyone's. The line is compared so with all that the owner holds,
and the same is done for the reader and for the next best principal.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from leakline.model.findings import Slot
from leakline.text import postings, score, templates
from leakline.text.boundaries import LINE, NAME, PUNCTUATION, SENTENCE, VALUE
from leakline.text.candidates import CandidateBatch
from leakline.text.context import Context
from leakline.text.postings import EVERYONE, Entry, run_starts
from leakline.text.score import Match
from leakline.text.times import NEVER
from leakline.text.vocabulary import Vocabulary

PRIORS: Mapping[Slot, float] = {
    "read": -2.0,
    "prompt": -2.0,
    "typed": -2.0,
    "result": -3.0,
    "row": -4.0,
    "history": -8.0,
    "document": -8.0,
}
"""A model's own output is left out: it resembles someone's words far too often."""
_KEPT = 0.55
_MISS = math.log(1 - _KEPT)
_NOMINATING = 8
"""A term that more principals hold nominates nobody, which keeps this from trying all pairs."""
_NOMINEES = 4
_CUTS = ((SENTENCE, 2.0), (PUNCTUATION, 3.0))
_MID_SENTENCE = 5.0
"""For a rewording to be only part of a line."""
_LONGEST_LINE = 400


class Line(NamedTuple):
    """Words `start` to `end` of a batch, and the principals who hold most of its rare terms."""

    start: int
    end: int
    nominees: list[int]


class Stretch(NamedTuple):
    odds: float
    start: int
    end: int
    shared: dict[int, Entry]
    """By place, the principal's entry for each term that they have."""


def lines(batch: CandidateBatch, vocabulary: Vocabulary, fewest: int) -> Iterator[tuple[int, Line]]:
    """By query, the lines in which one other principal holds `fewest` rare terms or more."""
    columns = batch.columns
    starts, ends = columns.cut(LINE | VALUE)
    places, texts = columns.term_places, columns.word_texts[columns.term_places]
    positions = np.searchsorted(vocabulary.stems, columns.stems)
    rare = vocabulary.held.at_rank(_NOMINATING)["time"][positions] > batch.deadlines[texts]
    judged = np.array([any(e.slot in PRIORS for e in q.exposures) for q in batch.queries], bool)
    voting = np.flatnonzero(rare & judged[texts] & ~batch.readers_own()[places])
    line_of = np.searchsorted(starts, places[voting], "right") - 1
    _, distinct = np.unique(line_of << 32 | positions[voting], return_index=True)
    distinct = distinct[np.bincount(line_of[distinct], minlength=1)[line_of[distinct]] >= fewest]
    voting, line_of = voting[distinct], line_of[distinct]

    voters, entries = vocabulary.held[positions[voting]].every()
    valid = batch.may_be_origin(entries, places[voting[voters]])
    voters, who = voters[valid], entries["who"][valid]
    weights = 1 / np.bincount(voters, minlength=1)[voters]
    order = np.lexsort((who, line_of[voters]))
    line_of, who = line_of[voters][order], who[order]
    leads = np.flatnonzero(run_starts(line_of) | run_starts(who))
    votes = np.diff(leads, append=len(who))
    totals = (
        np.add.reduceat(np.log(_NOMINATING * 4 * weights[order]), leads) if len(leads) else votes
    )
    line_of, who = line_of[leads], who[leads]
    length = (ends - starts)[line_of]
    enough = (votes >= fewest) & (length <= _LONGEST_LINE) & (totals >= np.log(length))
    nominees = defaultdict[int, list[int]](list)
    for index in np.flatnonzero(enough)[np.argsort(-totals[enough], kind="stable")].tolist():
        nominees[int(line_of[index])].append(int(who[index]))
    for line, principals in nominees.items():
        query = int(columns.word_texts[starts[line]])
        yield query, Line(int(starts[line]), int(ends[line]), principals[:_NOMINEES])


class Comparison:
    """One line of one exposure against the vocabularies of principals, as of one time."""

    def __init__(self, context: Context, line: Line, vocabulary: Vocabulary, as_of: int) -> None:
        self._context, self._vocabulary = context, vocabulary
        self.start, self.end = line.start - context.offset, line.end - context.offset
        self.population = context.batch.everyone if as_of == NEVER else context.population
        self._terms: dict[int, tuple[int, set[int]]] = {}
        """By the place where it first stands, each uncommon term's stem and users."""
        known = set[int]()
        for place in range(self.start, self.end):
            stem = context.words.stems.get(place)
            if stem is not None and stem not in known and not context.own_words[place]:
                known.add(stem)
                if (users := vocabulary.users(stem, as_of, without=context.code)) is not None:
                    self._terms[place] = stem, users

    def best(self, who: int) -> Stretch:
        """The stretch of the line that this principal's vocabulary explains best."""
        shared = self.shared(who)
        best, total, opening, start = Stretch(-math.inf, 0, 0, {}), 0.0, 0.0, self.start
        for place in range(self.start, self.end):
            if place > self.start and total + (cost := self._cut(place)) < opening:
                opening, start = total + cost, place
            total += self._weight(place, who, shared)
            if (odds := total - opening - self._cut(place + 1)) > best.odds:
                best = Stretch(odds, start, place + 1, shared)
        return best._replace(shared={p: e for p, e in shared.items() if best.start <= p < best.end})

    def odds(self, who: int, stretch: Stretch) -> float:
        shared = self.shared(who)
        return math.fsum(self._weight(p, who, shared) for p in range(stretch.start, stretch.end))

    def shared(self, who: int) -> dict[int, Entry]:
        """An answer counts as its principal's words. A tool's result does only for the reader."""
        context, shared = self._context, {}
        is_reader = who == context.exposure.who
        for place, (stem, _) in self._terms.items():
            held, output = self._vocabulary.entries(stem)
            for entry in (*held, *output):
                theirs = entry.who == who or (is_reader and entry.who == EVERYONE)
                earlier = entry.text != context.code and entry.time <= (
                    context.exposure.time if is_reader else context.deadline
                )
                if theirs and earlier and (is_reader or entry.source != postings.RESULT):
                    shared[place] = entry
                    break
        return shared

    def _weight(self, place: int, who: int, shared: Mapping[int, Entry]) -> float:
        if place not in self._terms:
            return 0.0
        words = self._context.words
        is_name = bool(words.marks[place] & NAME)
        if place not in shared:
            return _MISS * (2 if is_name else 1)
        others = len(self._terms[place][1] - {who})
        chance = math.exp(-score.surprisal(others + (0 if is_name else 0.5), self.population))
        return math.log(_KEPT / chance + 1 - _KEPT)

    def _cut(self, place: int) -> float:
        if place == self.end:
            return 0.0
        mark = self._context.words.marks[place]
        return next((cost for marks, cost in _CUTS if mark & marks), _MID_SENTENCE)


def rewording_matches(
    context: Context, line: Line, vocabulary: Vocabulary, screen: float
) -> Iterator[Match]:
    """Those whose odds, going by what was known at the time, reach `screen`."""
    exposure = context.exposure
    if exposure.slot not in PRIORS:
        return
    then = Comparison(context, line, vocabulary, context.deadline)
    nominees = [who for who in line.nominees if who != exposure.who]
    passed = [who for who in nominees if _weigh(context, then, who, ())[0] >= screen]
    now = Comparison(context, line, vocabulary, NEVER) if passed else then
    for who in passed:
        chance, stretch = _weigh(context, now, who, nominees)
        origin = _origin(stretch) or _origin(then.best(who))
        if origin:
            yield Match(
                exposure=exposure,
                origin=origin,
                kind="rewording",
                start=stretch.start,
                end=stretch.end,
                origin_start=0,
                origin_end=origin.words,
                odds={
                    "chance": chance - context.chances,
                    **_against_template(context, origin, stretch),
                },
            )


def _weigh(
    context: Context, comparison: Comparison, who: int, rivals: Sequence[int]
) -> tuple[float, Stretch]:
    stretch = comparison.best(who)
    candidates = math.log(max(comparison.population, 1))
    innocent = max(
        candidates,
        comparison.odds(context.exposure.who, stretch) + candidates,
        *(comparison.odds(rival, stretch) for rival in rivals if rival != who),
    )
    return PRIORS[context.exposure.slot] + stretch.odds - innocent, stretch


def _origin(stretch: Stretch) -> Entry | None:
    """The holding that has most of the shared terms."""
    held = [entry for entry in stretch.shared.values() if entry.source >= postings.FILLED]
    return max(held, key=lambda entry: (held.count(entry), -entry.time, entry.text), default=None)


def _against_template(context: Context, origin: Entry, stretch: Stretch) -> score.Odds:
    """A line of a first input is the reader's own, unless it is in the body of a template."""
    if context.exposure.slot != "typed":
        return {}
    is_last = context.words.around(stretch.start)[1] == len(context.words)
    filled_in = not is_last and templates.is_template(context, stretch.start, stretch.end)
    return {"typed": math.inf if filled_in else -math.inf}
