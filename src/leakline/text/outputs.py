"""Weighs an answer or a tool's result that was first made for another principal.

It is theirs if it draws on their context: it repeats rare words that they gave or got before. It
is a leak if the reader's context lacks those words. A shared answer to a shared question is not.
"""

import math
from collections.abc import Sequence

from leakline.model.facts import Read
from leakline.text import postings, score
from leakline.text.boundaries import NAME
from leakline.text.context import Context
from leakline.text.postings import Entry
from leakline.text.score import Match
from leakline.text.times import NEVER
from leakline.text.vocabulary import Vocabulary

_PRIORS = {postings.ANSWER: -9.0, postings.RESULT: -16.0}
"""A search returns documents because they share words with the query, so a result needs more."""
_PER_LOG_WORD = 3.0
_NAME = 1.5
"""A name or a number says more about whom an output was for than another word does."""
_WORDS_DRAWN = 3
"""Only the rarest few count, since the rest follow from them."""
_SAME_RESPONSE = 4.0
"""An equal response id, or a flag that says "cached", shows that the output was not made anew."""


def output_match(
    context: Context, origin: Entry, segments: Sequence[int], vocabulary: Vocabulary
) -> Match | None:
    """`segments` are those that the origin has too. None if it does not pass the screen."""
    exposure, library = context.exposure, context.library
    segments = [s for s in segments if not (context.is_own(s) or _was_theirs(context, s))]
    if origin.who == exposure.who or not segments or not library.has(origin):
        return None
    places = {place for segment in segments for place in range(*context.span(segment))}
    longest = max(segments, key=lambda segment: len(range(*context.span(segment))))
    start, end = context.span(longest)
    at = library.words(origin.text).find(context.words.hashes[start:end])
    if at is None:
        return None
    reused = _SAME_RESPONSE * _is_reused(context, origin)
    base = _PRIORS[origin.source] + _PER_LOG_WORD * math.log(len(places)) + reused
    drawn, named = _drawn(context, origin, places, vocabulary, context.deadline)
    if not drawn or base + drawn < score.NOTE:
        return None
    later, named = _drawn(context, origin, places, vocabulary, NEVER)
    others = sum(e.who not in (origin.who, exposure.who) for e in context.batch.seen.of(longest))
    return Match(
        exposure=exposure,
        origin=origin,
        kind="output",
        start=start,
        end=end,
        origin_start=at,
        origin_end=at + end - start,
        odds={
            "chance": base + later if later else -math.inf,
            "public": score.against_public(others + 1) + named + 3 * reused,
        },
    )


def _was_theirs(context: Context, segment: int) -> bool:
    first = context.batch.seen.of(segment)[0]
    return first.who == context.exposure.who and first.time < context.exposure.time


def _is_reused(context: Context, origin: Entry) -> bool:
    read, first = context.exposure.fact, context.library.holdings[origin.origin]
    if not isinstance(read, Read):
        return False
    return read.cached or (read.response_id is not None and read.response_id == first.response_id)


def _drawn(
    context: Context, origin: Entry, places: set[int], vocabulary: Vocabulary, as_of: int
) -> tuple[float, float]:
    """How much better the owner's context explains the words than the reader's does. And how much
    of that comes from names and numbers that nobody else has used."""
    exposure, words = context.exposure, context.words
    population = context.batch.everyone if as_of == NEVER else context.population
    owners, readers, named = {}, {}, {}
    for place, stem in words.stems.items():
        users = vocabulary.users(stem, as_of, without=origin.text) if place in places else None
        if users is None:
            continue
        others = len(users - {origin.who, exposure.who})
        is_name = bool(words.marks[place] & NAME)
        weight = score.surprisal(others, min(population, 30)) + _NAME * is_name
        held, output = vocabulary.entries(stem)
        given = [
            *held,
            *(
                e
                for e in output
                if e.source == postings.RESULT and e.text not in (origin.text, context.code)
            ),
        ]
        if stem in context.input_stems or any(
            e.who == exposure.who and e.time <= exposure.time for e in given
        ):
            readers[stem] = weight
        elif any(entry.who == origin.who and entry.time <= origin.time for entry in given):
            owners[stem] = weight
            if is_name and not others:
                named[stem] = 3 * weight
    drawn = math.fsum(sorted(owners.values())[-_WORDS_DRAWN:])
    if origin.source == postings.RESULT:
        drawn = max(0.0, drawn - math.fsum(readers.values()))
    return drawn, math.fsum(named.values())
