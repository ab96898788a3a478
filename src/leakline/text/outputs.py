"""Weighs an answer or a tool's result that was first made for another principal.

It is theirs if it draws on their context: it repeats rare words that they gave or got before. It
is a leak if the reader's context lacks those words. A shared answer to a shared question is not.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leakline.model.facts import Holding, Read
from leakline.text import postings, score
from leakline.text.boundaries import NAME
from leakline.text.context import Context
from leakline.text.postings import Entry
from leakline.text.queries import Exposure
from leakline.text.score import Match
from leakline.text.times import NEVER

_ANSWER_PRIOR, _RESULT_PRIOR = -10.0, -17.0
"""A search returns documents because they share words with the query, so a result needs more:
names or numbers that nobody else has used."""
_PER_LOG_WORD = 4.0
_IN_PART = 14.0
"""A cache returns an output whole, whereas two answers may quote one sentence of a document."""
_NAME = 1.5
"""A name or a number says more about whom an output was for than another word does."""
_EVERYDAY = 12
"""A word that so many have used says nothing about whom an output was for."""
WORDS_DRAWN = 3
"""Only the rarest few count, since the rest follow from them."""
_READERS_SHARE = 0.4
"""Of what the reader's context explains, so much counts against an answer being another's."""
_ONE_WORD = 3.0
SAME_RESPONSE = 4.0
"""An equal response id, or a flag that says "cached", shows that the output was not made anew."""


def base_odds(is_answer: ArrayLike, repeated: ArrayLike, longer: ArrayLike) -> NDArray[np.float64]:
    """The odds from how many words are repeated, of the longer of the two texts."""
    prior = np.where(is_answer, _ANSWER_PRIOR, _RESULT_PRIOR)
    missing = 1 - np.divide(repeated, longer)
    return np.asarray(prior + _PER_LOG_WORD * np.log(repeated) - _IN_PART * missing)


def term_weights(others: ArrayLike, is_name: ArrayLike) -> NDArray[np.float64]:
    """What a term says about whom an output was for, if so many other principals have used it."""
    rarity = np.maximum(0, np.log(_EVERYDAY / np.add(others, 0.5)))
    return np.asarray(rarity + np.multiply(_NAME, is_name))


_WEIGHTS: list[list[float]] = term_weights(np.arange(_EVERYDAY + 1)[:, None], [0, 1]).tolist()
ROUNDING = 1e-9
"""By which a bound may differ from the sum that it bounds."""
MOST_DRAWN = WORDS_DRAWN * _WEIGHTS[0][True]


def output_match(context: Context, origin: Entry, segments: Sequence[int]) -> Match | None:
    """`segments` are those that the origin has too. None if it does not pass the screen."""
    exposure, library = context.exposure, context.library
    reused = SAME_RESPONSE * is_reused(exposure, library.holdings[origin.origin])
    places = _places(context, segments)
    stems = frozenset(stem for place, stem in context.words.stems.items() if place in places)
    unsupported, behind = stems - context.input_stems, library.inputs_behind(origin)
    if not (unsupported and library.shared_stems(unsupported, behind)):
        return None
    given = library.shared_stems(context.words.stem_set, behind)
    segments = [s for s in segments if not (context.is_own(s) or _was_theirs(context, s))]
    if not segments:
        return None
    places = _places(context, segments)
    longest = max(segments, key=lambda segment: len(range(*context.span(segment))))
    start, end = context.span(longest)
    at = library.words(origin.text).find(context.words.hashes[start:end])
    if at is None:
        return None
    longer = max(len(context.words), origin.words)
    base = float(base_odds(origin.source == postings.ANSWER, len(places), longer)) + reused
    drawn, named = _drawn(context, origin, given, places, context.deadline, score.NOTE - base)
    if not drawn or base + drawn < score.NOTE:
        return None
    later, named = _drawn(context, origin, given, places, NEVER)
    others = sum(e.who not in (origin.who, exposure.who) for e in context.batch.seen.of(longest))
    # A canned reply may share one word with what its first reader typed, but not names or several.
    personal = (
        max(0.0, later - _ONE_WORD + 2 * named) * min(1, len(places) / score.SENTENCE_WORDS) ** 2
    )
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
            "public": score.against_public(others + 1) + personal + 3 * reused,
        },
    )


def _places(context: Context, segments: Sequence[int]) -> set[int]:
    return set().union(*[range(*context.span(segment)) for segment in segments])


def _was_theirs(context: Context, segment: int) -> bool:
    first = context.batch.seen.of(segment)[0]
    return first.who == context.exposure.who and first.time < context.exposure.time


def is_reused(exposure: Exposure, first: Holding) -> bool:
    read = exposure.fact
    if not isinstance(read, Read):
        return False
    return read.cached or (read.response_id is not None and read.response_id == first.response_id)


def _drawn(
    context: Context,
    origin: Entry,
    given: frozenset[int],
    places: set[int],
    as_of: int,
    least: float = 0.0,
) -> tuple[float, float]:
    """How much better the owner's context explains the words than the reader's does, or 0 if that
    is surely under `least`. And how much of it comes from names and numbers that nobody else has
    used.

    `given` are the stems that the owner's request was given.
    """
    words, inputs = context.words, context.input_stems
    is_result = origin.source == postings.RESULT or words.is_structured
    terms = [(place, stem) for place, stem in words.stems.items() if place in places]
    owners, readers, named = {}, {}, {}
    theirs = (term for term in terms if term[1] in given and term[1] not in inputs)
    for stem, others, is_name in _rare(context, origin, theirs, as_of):
        if is_name and not others:
            owners[stem] = named[stem] = _WEIGHTS[others][is_name]
        elif not is_result:
            owners[stem] = _WEIGHTS[others][is_name]
    if _rarest(owners) < least - ROUNDING:
        return 0.0, 0.0
    for stem, others, is_name in _rare(
        context, origin, (t for t in terms if t[1] in inputs), as_of
    ):
        readers[stem] = _WEIGHTS[others][is_name] * (1 if is_name or is_result else _READERS_SHARE)
    return max(0.0, _rarest(owners) - _rarest(readers)), _rarest(named)


def _rare(
    context: Context, origin: Entry, terms: Iterable[tuple[int, int]], as_of: int
) -> Iterator[tuple[int, int, bool]]:
    """For places and stems: each stem whose users can be listed, how many besides the two have
    used it, and whether it is a name."""
    words, parties = context.words, {origin.who, context.exposure.who}
    for place, stem in terms:
        if (users := context.vocabulary.users(stem, as_of, without=origin.text)) is not None:
            is_name = bool(words.marks[place] & NAME) and words.size(place) > 2
            yield stem, min(len(users - parties), _EVERYDAY), is_name


def _rarest(weights: dict[int, float]) -> float:
    return math.fsum(sorted(weights.values())[-WORDS_DRAWN:])
