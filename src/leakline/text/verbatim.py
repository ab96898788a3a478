"""Weighs repeats of another principal's words: whole items, segments and edited passages."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from leakline.model.findings import MatchKind
from leakline.text import postings, score, templates
from leakline.text.alignment import Block, edge_cost, gap_cost, has_swap
from leakline.text.arrays import scalars
from leakline.text.boundaries import MASK, NAME
from leakline.text.candidates import common_from
from leakline.text.context import Context
from leakline.text.holders import independent_holders
from leakline.text.postings import EVERYONE, Entry
from leakline.text.score import Match, Odds
from leakline.text.times import NEVER
from leakline.text.words import Words

_PER_FIELD_PAIR = 0.7
_NO_WORD_OF_ITS_OWN = 5.0
"""Two people's rows in one form differ somewhere, whereas a copy has at most lost words."""
_ONLY_A_NAME = 3.0
"""Someone typed the name of a place or a product, which the application knows too."""
_EDITED = 2.5
"""A passage can line up with a text in many ways, and small talk often does in one."""
_PER_MASK = 3.0
"""Two texts may differ just where a scrubber made them equal."""
_STOCK_WORDS = 8
"""Two people may well write the same sentence of up to so many words."""


class PairEvidence:
    """What each word of an exposure says for one origin, going by the pairs that it ends."""

    def __init__(self, context: Context, origin: Entry, start: int, end: int) -> None:
        """`origin` must be a candidate for the exposure."""
        batch, pairs, offset = context.batch, context.batch.columns.pairs, context.offset
        starts, ends = scalars(pairs.start), scalars(pairs.end)
        first, last = bisect_left(starts, offset + start), bisect_left(starts, offset + end)
        self._context, self._origin, self._numbers = context, origin, slice(first, last)
        self._pairs = [
            *zip(
                range(first, last),
                [left - offset for left in starts[first:last]],
                [right - offset - 1 for right in ends[first:last]],
                batch.circulated_before(origin, starts[first:last]),
                strict=True,
            )
        ]

    def weigh(self, matched: set[int], *, hindsight: bool) -> tuple[dict[int, float], set[int]]:
        """By the place of its last word, the weight of each matched pair. And the words that
        stand only in pairs which are common, in circulation or the reader's own.

        With `hindsight`, those who came to hold a pair after the exposure count too.
        """
        context, batch = self._context, self._context.batch
        as_of, population = context.deadline, context.population
        common = batch.common_pairs[self._numbers]
        if hindsight:
            as_of, population = NEVER, batch.everyone
            common = batch.held_pairs.count[self._numbers] >= common_from(population)
        owner, reader = self._origin.who, context.exposure.who
        known, own = context.known, context.own_words
        weights, explained, foreign = {}, set[int](), set[int]()
        for (number, left, right, is_public), is_common in zip(
            self._pairs, common.tolist(), strict=True
        ):
            if left not in matched or right not in matched:
                continue
            is_plain = is_common or is_public or own[right] or (left in known and right in known)
            others = 0
            for entry in () if is_plain else batch.held_pairs.of(number):
                is_plain = is_plain or (entry.who in (reader, EVERYONE) and context.explains(entry))
                others += entry.time <= as_of and entry.who not in (owner, reader)
            (explained if is_plain else foreign).update(range(left, right + 1))
            if not is_plain:
                weights[right] = score.PER_PAIR * score.surprisal(others + 0.5, population)
        return weights, explained - foreign


def segment_match(context: Context, segment: int) -> Match | None:
    """A segment that another principal held first. None if it does not pass the screen."""
    batch, library = context.batch, context.library
    held = batch.held.of(segment)
    origin, (start, end) = held[0], context.span(segment)
    if origin.who == context.exposure.who or not library.has(origin) or context.is_own(segment):
        return None
    original = library.words(origin.text)
    at = original.find(context.words.hashes[start:end])
    if at is None:
        return None
    block = Block(start, at, end - start)
    places = set(range(start, end))
    weights, common = PairEvidence(context, origin, start, end).weigh(places, hindsight=False)
    terms = context.words.count_terms(start, end)
    explained = places & context.supported
    if block.size < len(original):
        explained = places & context.known
    length = block.size * (1 - len(explained) / max(terms, 1))
    fields = 0.0
    if common and context.exposure.authored and len(held) < score.MANY:
        length, fields = min(length, block.size - len(common)), _agreeing_fields(weights)
    chance = _against_chance(context, origin, [block], length, weights) + fields
    if chance < score.NOTE:
        return None
    others = independent_holders(held, batch.seen.of(segment), context)
    match = _match(
        context, origin, [block], chance, "item" if block.size == len(original) else "segment"
    )
    is_store = all(entry.source == postings.STORED for entry in held)
    is_short_row = block.size == len(original) <= _STOCK_WORDS and not context.exposure.authored
    if others and is_store and is_short_row and len(held) < score.MANY:
        match.holders, others = (origin, *others), []
    elif is_store and is_short_row and (typist := _typist(context, origin, start, end)):
        if _lacks_a_source(context, origin, start, end):
            match.origin, match.kind = typist, "rewording"
            match.origin_start, match.origin_end = 0, typist.words
        else:
            match.holders = origin, typist
    is_everyones = len(held) >= max(3, batch.everyone / 2)
    match.odds["public"] = score.against_public(len(others) * (2 if is_everyones else 1))
    return match


def _typist(context: Context, row: Entry, start: int, end: int) -> Entry | None:
    """Someone else who typed a short row's names in one message, or its terms if it has none."""
    words = context.words
    terms = [place for place in words.stems if start <= place < end]
    names = [place for place in terms if words.marks[place] & NAME]
    holders = [context.vocabulary.entries(words.stems[place])[0] for place in names or terms]
    if not holders:
        return None
    typed = (
        {e for e in each if e.source == postings.TYPED and e.time <= context.deadline}
        for each in holders
    )
    typists = (e for e in set.intersection(*typed) if e.who not in (row.who, context.exposure.who))
    return min(typists, key=lambda entry: (entry.time, entry.who), default=None)


def _lacks_a_source(context: Context, row: Entry, start: int, end: int) -> bool:
    """Whether a row's owner was seen typing before it was made, yet has its terms nowhere else.

    An update has then put another's words under their label.
    """
    library, words = context.library, context.words
    library.fetch_portfolios([row.who])
    stems = {stem for place, stem in words.stems.items() if start <= place < end}
    was_seen = library.had_typed(row.who, row.time)
    since = library.portfolio(row.who, context.deadline, without=row.text)
    return (
        was_seen and since.is_whole and not any(stems <= {*t.stems.values()} for t in since.texts)
    )


def passage_match(context: Context, origin: Entry, run: list[Block]) -> Match | None:
    """The best edited passage in a run of blocks. None if it does not pass the screen."""
    evidence = PairEvidence(context, origin, run[0].start, run[-1].end)
    chance, blocks = best_stretch(context, origin, run, evidence, hindsight=False)
    if chance < score.NOTE:
        return None
    later, _ = best_stretch(context, origin, run, evidence, hindsight=True)
    match = _match(context, origin, blocks, min(chance, later), "passage")
    is_quoted = blocks[0].size == origin.words
    if not is_quoted and _was_found_by(context, origin, match):
        match.odds["public"] = score.UNDECIDED
    return match


def _was_found_by(context: Context, origin: Entry, match: Match) -> bool:
    """Whether a search showed the origin's own user this text, in reply to that very message."""
    is_retrieved = context.exposure.slot in ("result", "document")
    shown = context.shown_to(origin.who, match.start) if is_retrieved else None
    if shown is None:
        return False
    context.library.fetch_portfolios([origin.who])
    question = context.library.open_question(origin.who, shown)
    return question is not None and question.text == origin.text


def recalled_match(context: Context, origin: Entry, segment: int) -> Match | None:
    """A message that nobody was seen to type, and that another's history had first.

    Sampling loses turns, but the next prompt repeats them.
    """
    start, end = context.span(segment)
    at = context.library.words(origin.text).find(context.words.hashes[start:end])
    if at is None or context.is_own(segment):
        return None
    block = Block(start, at, end - start)
    unsupported = block.size * (not context.supported.intersection(range(start, end)))
    rarity = {
        start: score.PER_PAIR
        * score.surprisal(0.5, context.population)
        * (context.words.count_terms(start, end) - 1)
    }
    chance = _against_chance(context, origin, [block], unsupported, rarity if unsupported else {})
    return _match(context, origin, [block], chance, "segment") if chance >= score.NOTE else None


def best_stretch(
    context: Context, origin: Entry, run: list[Block], evidence: PairEvidence, *, hindsight: bool
) -> tuple[float, list[Block]]:
    """The consecutive blocks with the best odds against chance."""
    weights, explained = evidence.weigh(
        {p for b in run for p in range(b.start, b.end)}, hindsight=hindsight
    )
    if not weights:
        return -math.inf, run
    original = context.library.words(origin.text)
    places = [range(block.start, block.end) for block in run]
    rarities = [sum(weights.get(place, 0.0) for place in block) for block in places]
    gains = [
        0.0,
        *accumulate(
            r - g
            for r, g in zip(rarities, [0.0, *(gap_cost(*p) for p in pairwise(run))], strict=True)
        ),
    ]
    opening = [
        gains[n + 1] - rarities[n] + edge_cost(context.words, b.start, original, b.origin)
        for n, b in enumerate(run)
    ]
    closing = [
        gains[n + 1] - edge_cost(context.words, b.end, original, b.origin_end)
        for n, b in enumerate(run)
    ]
    cheapest = [0]
    for index in range(1, len(run)):
        cheapest.append(index if opening[index] < opening[cheapest[-1]] else cheapest[-1])
    last = max(range(len(run)), key=lambda n: closing[n] - opening[cheapest[n]])
    blocks = run[cheapest[last] : last + 1]
    matched = {place for block in blocks for place in range(block.start, block.end)}
    inside = {place: weight for place, weight in weights.items() if place in matched}
    chance = _against_chance(context, origin, blocks, len(matched - explained), inside)
    is_clean = blocks == run and not has_swap(context.words, original, run)
    return chance + _agreeing_fields(inside) * (is_clean and bool(explained)), blocks


def _agreeing_fields(weights: dict[int, float]) -> float:
    """Two fillings of a form may agree in one field, which makes two pairs, but hardly in all."""
    return _PER_FIELD_PAIR * max(0, len(weights) - 2)


def _against_chance(
    context: Context,
    origin: Entry,
    blocks: Sequence[Block],
    length: float,
    weights: dict[int, float],
) -> float:
    """`length` counts the matched words that nothing explains."""
    words, original = context.words, context.library.words(origin.text)
    first, last = blocks[0], blocks[-1]
    edges = edge_cost(words, first.start, original, first.origin)
    edges += edge_cost(words, last.end, original, last.origin_end)
    rarity = max(0.0, math.fsum(weights.values()) - math.log(max(context.population, 1)))
    odds = score.PRIORS[context.exposure.slot] + score.length_evidence(length) + rarity
    odds -= edges + sum(gap_cost(*pair) for pair in pairwise(blocks))
    odds -= _PER_MASK * sum(bool(mark & MASK) for mark in words.marks[first.start + 1 : last.end])
    is_whole = last.origin_end - first.origin == len(original)
    if is_whole and origin.source == postings.STORED and not context.exposure.authored:
        odds += score.WHOLE_ROW
    odds -= score.PART * (not is_whole)
    is_all_of_a_row = context.exposure.slot == "row" and sum(b.size for b in blocks) == len(words)
    if is_all_of_a_row and (len(words) < len(original) or _agreeing_fields(weights)):
        odds += _NO_WORD_OF_ITS_OWN
    if not is_whole and (origin.source == postings.RECORD or original.is_structured):
        odds -= score.PART_OF_A_RECORD + rarity / 2 * _spans_fields(
            original, first.origin, last.origin_end
        )
    return odds


def _spans_fields(words: Words, start: int, end: int) -> bool:
    return words.around(start)[1] < end


def _match(
    context: Context, origin: Entry, blocks: Sequence[Block], chance: float, kind: MatchKind
) -> Match:
    first, last = blocks[0], blocks[-1]
    chance -= score.PER_STRANGENESS * context.strangeness(first.start, last.end)
    if context.exposure.slot == "result" and origin.source != postings.STORED:
        chance -= context.among_fields
    if origin.source == postings.TYPED and context.words.is_name(first.start, last.end):
        chance -= _ONLY_A_NAME
    if kind == "passage" and not context.exposure.authored:
        chance -= _EDITED
    if kind != "item" and not context.exposure.authored:
        chance -= context.familiarity(first.start, last.end)
    return Match(
        exposure=context.exposure,
        origin=origin,
        kind=kind,
        start=first.start,
        end=last.end,
        origin_start=first.origin,
        origin_end=last.origin_end,
        odds={
            "chance": chance,
            **_against_authorship(context, origin, blocks),
        },
    )


def _against_authorship(context: Context, origin: Entry, blocks: Sequence[Block]) -> Odds:
    """The odds that the reader did not come by these words in the way that the owner did."""
    exposure, words, original = context.exposure, context.words, context.library.words(origin.text)
    first, size = blocks[0], sum(block.size for block in blocks)
    may_be_filled = origin.source == postings.FILLED or exposure.slot == "typed"
    in_template = may_be_filled and templates.is_template(context, first.start, blocks[-1].end)
    if origin.source == postings.FILLED and in_template:
        moved = templates.has_moved(words, first.start, original, first.origin)
        return {"typed": math.inf if moved else -math.inf}
    if exposure.slot == "typed":
        pasted = size == len(words) or size <= _STOCK_WORDS or size < len(original)
        return {"typed": math.inf if in_template else -math.inf if pasted else score.UNDECIDED}
    if exposure.slot == "row":
        return {"stock": max(size - _STOCK_WORDS, score.UNDECIDED)}
    if exposure.authored and origin.source == postings.RECORD:
        # Records of one kind are alike, so only one that is also about the same thing counts.
        if origin.text != context.code:
            return {"alike": -math.inf}
        return {} if exposure.text.identifiers else {"alike": score.UNDECIDED}
    return {}
