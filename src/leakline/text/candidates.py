"""Finds the texts of others that a batch of queries may repeat, without comparing all pairs.

A holding is a candidate only if it came before the query, and before anyone but its holder was
shown the same words. Until later facts are weighed, nothing here looks past a query's time.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.text import postings, score
from leakline.text.arrays import scalars
from leakline.text.boundaries import ANY_SEGMENT, VALUE
from leakline.text.indexing import LIMITS, own_keys
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.lookups import TextLookups
from leakline.text.postings import EVERYONE, Entries, Entry, Found, as_entries, joined, listed
from leakline.text.queries import Queries
from leakline.text.segments import Columns
from leakline.text.showings import Showings
from leakline.text.times import NEVER, Clock
from leakline.text.vocabulary import Vocabulary

SHORTEST_OUTPUT = 6
"""Words in a segment of an answer or a result that is worth tracing back."""
_COMMON_AMONG = 4
"""A pair is common if one in so many principals holds it, within limits."""


class Candidates(Struct, kw_only=True):
    """What another held first of one query. Both are numbered as in the batch."""

    segments: list[int] = []
    identifiers: list[int] = []


class CandidateBatch:
    """Some queries as columns, with what the indexes say of each key."""

    def __init__(self, queries: Queries, lookups: TextLookups, clock: Clock) -> None:
        self.queries = queries
        self.clock = clock
        self._lookups = lookups
        self.columns = columns = Columns(queries.texts)
        self.who, self.authored, self.as_of = queries.who, queries.authored, queries.as_of
        self.lengths = np.diff(columns.bounds)
        self.deadlines = clock.latest_of(self.as_of)
        self._latest_origins = np.where(self.authored, self.as_of, self.deadlines)
        self.population = lookups.population(self.deadlines)
        self.everyone = int(lookups.population(np.array([NEVER]))[0])

        exact = np.append(columns.segments.keys, columns.identifiers["key"])
        cut = len(columns.segments.keys)
        seen = lookups.find("seen", exact)
        self.seen, self.seen_identifiers = seen[:cut], seen[cut:]
        keys = np.append(exact, columns.pairs.keys)
        held = lookups.find("held", keys)
        self.held, self.held_identifiers = held[:cut], held[cut : len(exact)]
        self.held_pairs = held[len(exact) :]
        self.vocabulary = Vocabulary(columns.stems, lookups)
        self.segment_texts = columns.word_texts[columns.segments.start]
        self.segment_bounds = columns.segments.start.searchsorted(columns.bounds)
        self.sentences = self._sentences()
        """For each word, the segment that is its sentence, or -1 if that is a single word."""

    def candidates(self) -> tuple[dict[int, Candidates], set[Entry]]:
        """By the number of each query that has any. And all their origins."""
        found = defaultdict[int, Candidates](Candidates)
        foreign = self._foreign(self.held, self.seen, self.segment_texts)
        segments = self._promising(np.flatnonzero(foreign))
        for segment in segments.tolist():
            found[self.segment_texts.item(segment)].segments.append(segment)
        texts = self.columns.identifier_texts
        foreign = self._foreign(self.held_identifiers, self.seen_identifiers, texts)
        identifiers = self._not_the_readers(np.flatnonzero(foreign))
        for number in identifiers.tolist():
            found[texts.item(number)].identifiers.append(number)
        firsts = self.held[segments].at_rank(0), self.held_identifiers[identifiers].at_rank(0)
        return found, {*listed(joined(firsts))}

    def may_be_origin(self, entries: Entries, words: Indices) -> Mask:
        """Whether each entry may be the origin of the word beside it."""
        possible = self.precedes(entries, self.columns.word_texts[words])
        shown = np.flatnonzero(possible & (self._showings.first[self.sentences[words]] < NEVER))
        showings = self._showings[self.sentences[words[shown]]]
        possible[shown] = ~showings.precede(entries.take(shown))
        return possible

    def plain_until(self, words: Indices) -> NDArray[np.int64]:
        """Before this time, any other principal's entry `may_be_origin` of each word."""
        shown = self._showings.first[self.sentences[words]]
        return np.minimum(self._latest_origins[self.columns.word_texts[words]], shown)

    def circulated_before(self, origin: Entry, words: Sequence[int]) -> Sequence[bool]:
        """Whether each word's sentence was in circulation before one origin was held."""
        if min(map(self._first_shown.__getitem__, words), default=NEVER) >= origin.time:
            return [False] * len(words)
        showings = self._showings[self.sentences.take(words)]
        is_public: list[bool] = showings.precede(as_entries([origin])).tolist()
        return is_public

    @cached_property
    def _first_shown(self) -> Sequence[int]:
        """By word."""
        return scalars(self._showings.first[self.sentences])

    @cached_property
    def _showings(self) -> Showings:
        """By segment. The last, which -1 stands for, was never shown."""
        seen = self.seen
        padded = Found(np.append(seen.first, 0), np.append(seen.count, 0), seen.ranks, seen.entries)
        return Showings.of(padded, self.clock)

    @cached_property
    def readers_own(self) -> Mask:
        """The words in sentences that the query's reader, or everyone, is known to hold, and
        those of the reader's earlier answers in a prompt."""
        segments, ranks = self.held.every_rank()
        who = self.held.entries["who"][ranks]
        likely = (who == self.who[self.segment_texts].take(segments)) | (who == EVERYONE)
        segments, entries = segments[likely], self.held.entries.take(ranks[likely])
        texts = self.segment_texts[segments]
        theirs = ~self.authored[texts]
        theirs &= (entries["source"] >= postings.STORED) & (entries["time"] <= self.as_of[texts])
        own = np.zeros(len(self.segment_texts) + 1, bool)
        own[segments[theirs | (entries["who"] == EVERYONE)]] = True
        return own[self.sentences] | self._past_answers()

    def _past_answers(self) -> Mask:
        """A history that is one growing string repeats them all, and each was judged when new."""
        if not self.queries.in_slot("prompt").any():
            return np.zeros(len(self.sentences), bool)
        first, texts, segments = self.seen.at_rank(0), self.segment_texts, self.columns.segments
        past = self.queries.in_slot("prompt")[texts]
        past &= (first["who"] == self.who[texts]) & (first["time"] < self.as_of[texts])
        past &= (first["source"] == postings.ANSWER) & (
            segments.end - segments.start >= SHORTEST_OUTPUT
        )
        size = len(self.columns.words) + 1
        opened = np.bincount(segments.start[past], minlength=size)
        return np.cumsum(opened - np.bincount(segments.end[past], minlength=size))[:-1] > 0

    def shared_since(self, segments: Indices) -> NDArray[np.int64]:
        """From when each of some segments is in a shared scope, or NEVER."""
        positions, ranks = self.held[segments].every_rank()
        shared = np.flatnonzero(self.held.entries["who"][ranks] == EVERYONE)
        since = np.full(len(segments), NEVER)
        since[positions[shared]] = self.held.entries["time"][ranks[shared]]
        return since

    def recalled(self, segments: Indices) -> tuple[Keys, NDArray[np.int64]]:
        """Who first had each segment, and when, if that was as their message in a history."""
        shown = self.seen[segments].at_rank(0)
        is_first = shown["time"] < self.held[segments].time_at_rank(0)
        is_recalled = is_first & (shown["source"] == postings.HISTORY)
        return shown["who"], np.where(is_recalled, shown["time"], NEVER)

    @cached_property
    def among_fields(self) -> NDArray[np.float64]:
        """By query, what a match loses for the JSON keys and values of one or two words."""
        starts, ends = self.columns.cut(VALUE)
        texts = self.columns.word_texts[starts[ends - starts <= 2]]
        fields = np.bincount(texts, minlength=len(self.lengths))
        return np.asarray(score.PER_LOG_FIELDS * np.log(np.maximum(1, fields / score.FEW_FIELDS)))

    @cached_property
    def unknown_in_hindsight(self) -> Indices:
        return self.unknown_words(hindsight=True)

    def _sentences(self) -> Indices:
        segments = self.columns.segments
        start, end = self.columns.cut(ANY_SEGMENT)
        order = segments.start << 32 | (1 << 31) - segments.end
        sought = start << 32 | (1 << 31) - end
        numbers = np.searchsorted(order, sought)
        return np.repeat(np.where(end - start > 1, numbers, -1), end - start)

    def precedes(self, entries: Entries, texts: Indices) -> Mask:
        """Whether each entry is another principal's, and early enough for the query beside it.

        Of two rows with one time, the longer counts as the earlier, as in the indexes.
        """
        latest = self._latest_origins[texts]
        who, time = entries["who"].copy(), entries["time"].copy()
        possible = (time <= latest) & (who != self.who[texts]) & (who != EVERYONE)
        tied = np.flatnonzero(possible & (time == latest))
        tied = tied[self.authored[texts[tied]]]
        longer = entries["words"][tied] - self.lengths[texts[tied]]
        possible[tied] = (longer > 0) | (longer == 0) & (who[tied] < self.who[texts[tied]])
        return np.asarray(possible)

    def _foreign(self, held: Found, seen: Found, texts: Indices) -> Mask:
        """The keys whose first holder may be their origin."""
        foreign = np.zeros(len(texts), bool)
        known = np.flatnonzero(held.count)
        held, texts = held[known], texts[known]
        first = held.at_rank(0)
        # What many typed is common. What many merely store may have spread from one of them.
        common = held.time_at_rank(score.MANY - 1) <= self.deadlines[texts]
        common &= held.at_rank(1)["source"] > postings.STORED
        is_public = Showings.of(seen[known], self.clock).precede(first)
        foreign[known] = self.precedes(first, texts) & ~common & ~is_public
        return foreign

    def _promising(self, numbers: Indices) -> Indices:
        """Those of some foreign segments that could score enough, if every pair in them is rare."""
        segments, texts = self.columns.segments, self.segment_texts[numbers]
        start, end, origin = (
            segments.start[numbers],
            segments.end[numbers],
            self.held[numbers].at_rank(0),
        )
        terms = np.diff(np.searchsorted(self.columns.term_places, (start, end)), axis=0)[0]
        population = np.maximum(self.population[texts], 1)
        rarity = score.PER_PAIR * (terms - 1) * np.log(population + score.UNSEEN_PRINCIPALS)
        is_record, is_whole = origin["source"] == postings.RECORD, origin["words"] == end - start
        best = self.queries.by_slot(score.PRIORS, 0)[texts]
        best += score.PER_LOG_WORD * np.log(end - start)
        best += np.maximum(0, rarity - np.log(population))
        best += np.where(
            is_whole, score.WHOLE_ROW, -score.PART - score.PART_OF_A_RECORD * is_record
        )
        alike = is_record & ~is_whole & self.authored[texts]
        return numbers.compress((best >= score.NOTE) & (end - start > 1) & ~alike)

    def _not_the_readers(self, identifiers: Indices) -> Indices:
        """Leaves out those that a query's one reader surely holds."""
        texts, keys = self.columns.identifier_texts[identifiers], self.columns.identifiers["key"]
        own = self._lookups.find("own", own_keys(keys[identifiers], self.who[texts])).at_rank(0)
        return identifiers[~self.makes_own(own, texts, self.queries.first_times()[texts])]

    def makes_own(self, entries: Entries, texts: Indices, times: NDArray[np.int64]) -> Mask:
        """`Context.explains` for entries of the readers of some queries, at their times."""
        source, since = entries["source"], entries["time"]
        is_record = (source == postings.RECORD) & (entries["text"] != self.queries.codes[texts])
        is_held = np.where(self.authored[texts], is_record, source >= postings.STORED)
        is_typed = (source == postings.TYPED) & (since <= self.clock.latest_of(times))
        return np.asarray(is_typed | is_held & (since <= times))

    def unknown_words(self, *, hindsight: bool) -> Indices:
        """Before each word, how many are in sentences that few have held or been shown."""
        deadlines = NEVER - 1 if hindsight else self.deadlines[self.segment_texts]
        authored = self.authored[self.segment_texts]
        is_held = (
            np.where(authored, self.held.time_at_rank(1), self.held.time_at_rank(0)) <= deadlines
        )
        unknown = np.append((self.seen.time_at_rank(2) > deadlines) & ~is_held, False)
        return np.append(0, np.cumsum(unknown[self.sentences]))

    @cached_property
    def common_pairs(self) -> Mask:
        """Those that many held by the time of their query."""
        common = np.zeros(len(self.held_pairs.count), bool)
        many = np.flatnonzero(self.held_pairs.count >= score.MANY)
        texts = self.columns.word_texts[self.columns.pairs.start[many]]
        rank = np.clip(self.population // _COMMON_AMONG, score.MANY, LIMITS["held"])[texts] - 1
        common[many] = self.held_pairs[many].time_at_rank(rank) <= self.deadlines[texts]
        return common

    def first_later_ranks(self, entries: Entries) -> Indices:
        """By query, the rank among `entries` from which none can be its origin.

        The last entry that is early enough is left out too if it is the reader's, as a row's is.
        """
        ranks = entries["time"].searchsorted(self._latest_origins, "right")
        if len(entries):
            ranks -= entries["who"][ranks - 1] == self.who
        return ranks


def common_from(population: int) -> int:
    """How many holders make a pair common."""
    return min(max(population // _COMMON_AMONG, score.MANY), LIMITS["held"])
