"""Finds the texts that a query may repeat with edits. Each pair of terms votes for its holders."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakline.model.findings import Slot
from leakline.text import postings
from leakline.text.arrays import run_starts
from leakline.text.candidates import CandidateBatch
from leakline.text.letters import Indices
from leakline.text.postings import Entry, listed

_WORDS_PER_VOTE = 6
"""A passage is a candidate with one matching pair for so many words of the shorter text."""
_VOTES: dict[Slot, int] = {"read": 3, "prompt": 3, "history": 3, "typed": 3, "row": 3, "result": 4}
_VOTES_ELSEWHERE = 6
"""By slot, the votes that are always enough, unless only a near copy of the whole would count."""
_VOTE_GAP = 10
"""Votes more words apart than this are for different passages."""
_PAIR = 0xFFFFFFFF


class Passage(NamedTuple):
    """An origin, and the words of the batch between which its pairs stand."""

    origin: Entry
    start: int
    end: int


def passages(batch: CandidateBatch) -> Iterator[tuple[int, Passage]]:
    """Each with its query, those with the most votes first."""
    pairs, texts = batch.columns.pairs, batch.columns.word_texts[batch.columns.pairs.start]
    by_slot = batch.queries.by_slot(_VOTES, _VOTES_ELSEWHERE)
    is_listed = by_slot < _VOTES_ELSEWHERE
    is_short = is_listed & (batch.lengths < 2 * _WORDS_PER_VOTE)
    votes = _votes(batch, texts)
    # Most votes stand alone, which only a short text can make do with.
    _, sizes = _clusters(votes, pairs.start, texts)
    votes = votes.compress(np.repeat(sizes > 1, sizes) | is_short[texts].take(votes & _PAIR))
    entries = batch.held_pairs.entries.take(votes >> 32)
    valid = np.flatnonzero(batch.may_be_origin(entries, pairs.start[votes & _PAIR]))
    leads, sizes = _clusters(votes[valid], pairs.start, texts)
    voters, entries = votes[valid] & _PAIR, entries.take(valid[leads])
    first, last = voters[leads], voters[leads + sizes - 1]

    query = texts[first]
    shorter = np.minimum(batch.lengths[query], entries["words"])
    near_copy = np.maximum(shorter // _WORDS_PER_VOTE, 2)
    whole_only = batch.authored[query] | (entries["source"] == postings.RECORD)
    needed = np.where(is_listed[query], np.minimum(near_copy, by_slot[query]), by_slot[query])
    is_enough = (sizes >= np.where(whole_only, near_copy, needed)) | is_short[query]
    chosen = np.flatnonzero(is_enough)[np.argsort(-sizes[is_enough], kind="stable")]
    starts, ends = pairs.start[first[chosen]].tolist(), pairs.end[last[chosen]].tolist()
    found = map(Passage, listed(entries.take(chosen)), starts, ends)
    return zip(query[chosen].tolist(), found, strict=True)


def _votes(batch: CandidateBatch, texts: Indices) -> NDArray[np.int64]:
    """In order, each with its origin's rank in the upper 32 bits and its pair's number below."""
    held, places = batch.held_pairs, batch.columns.pairs.start
    voting = np.flatnonzero((held.count > batch.authored[texts]) & ~batch.common_pairs)
    voting = voting[~batch.readers_own[places[voting]]]
    positions, ranks = held[voting].every_rank()
    voters = voting.take(positions)
    is_earlier = ranks < batch.first_later_ranks(held.entries).take(texts).take(voters)
    votes: NDArray[np.int64] = ranks.compress(is_earlier).astype(np.int64) << 32
    votes |= voters.compress(is_earlier)
    votes.sort()
    return votes


def _clusters(votes: NDArray[np.int64], places: Indices, texts: Indices) -> tuple[Indices, Indices]:
    """The start and length of each run of votes for one origin in one place.

    `places` and `texts` say where each pair is.
    """
    pairs = votes & _PAIR
    starts = run_starts(votes >> 32) | run_starts(texts.take(pairs))
    starts[1:] |= np.diff(places.take(pairs)) > _VOTE_GAP
    leads = np.flatnonzero(starts)
    return leads, np.diff(leads, append=len(votes))
