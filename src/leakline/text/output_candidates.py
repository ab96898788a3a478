"""Finds the answers and results that another principal got first, and that may draw on them.

Most repeated outputs are stock replies. They are ruled out here, in bulk, by the best score that
`outputs` could give them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakline.text import outputs, postings, score
from leakline.text.arrays import first_places, numbered, ranges, run_numbers, run_starts
from leakline.text.boundaries import NAME
from leakline.text.candidates import SHORTEST_OUTPUT, CandidateBatch
from leakline.text.letters import Indices
from leakline.text.postings import NOBODY, Entries, Entry, listed, origin_codes
from leakline.text.segments import mixed


class Output(NamedTuple):
    """An output, or a message in a history, that has some segments of a query."""

    query: int
    origin: Entry
    segments: list[int]
    needs_reuse: bool
    """It can score enough only if the trace shows that it was not made anew."""


def output_candidates(batch: CandidateBatch) -> list[Output]:
    segments, entries = _earlier_outputs(batch)
    keys = mixed(batch.segment_texts[segments].view(np.uint64)) + origin_codes(entries)
    _, groups = numbered(mixed(keys) + entries["time"].view(np.uint64) + entries["source"])
    order = np.argsort(groups, kind="stable")
    segments, groups = segments[order], groups[order]
    leads = np.flatnonzero(run_starts(groups))
    queries, origins = batch.segment_texts[segments[leads]], entries.take(order[leads])

    start, end = batch.columns.segments.start[segments], batch.columns.segments.end[segments]
    # Segments overlap. Each keeps only the words that those before it in its group lack.
    reach = np.maximum.accumulate(groups << 32 | end)
    start[1:] = np.clip(reach[:-1] - (groups[1:] << 32), start[1:], end[1:])
    words = np.bincount(groups, end - start, len(leads))
    longer = np.maximum(batch.lengths[queries], origins["words"])
    best = outputs.base_odds(origins["source"] == postings.ANSWER, words, longer)
    is_open = (best + outputs.SAME_RESPONSE + outputs.MOST_DRAWN >= score.NOTE)[groups]
    best += _most_drawn(batch, queries, origins, groups[is_open], start[is_open], end[is_open])
    best[origins["source"] == postings.HISTORY] = np.inf

    chosen = np.flatnonzero(best + outputs.SAME_RESPONSE >= score.NOTE)
    chosen = chosen[np.argsort(order[leads[chosen]])]
    bounds, numbers = [*leads.tolist(), len(segments)], segments.tolist()
    return [
        Output(
            queries.item(n), origin, numbers[bounds[n] : bounds[n + 1]], best.item(n) < score.NOTE
        )
        for n, origin in zip(chosen.tolist(), listed(origins.take(chosen)), strict=True)
    ]


def _earlier_outputs(batch: CandidateBatch) -> tuple[Indices, Entries]:
    """Clocks may have put the true owner second, so any within the tolerance is a candidate."""
    segments, seen = batch.columns.segments, batch.seen
    long = (segments.end - segments.start >= SHORTEST_OUTPUT) & (seen.count > 1)
    shared = np.flatnonzero(long & ~batch.authored[batch.segment_texts])
    positions, entries = seen[shared].every()
    first = seen[shared].time_at_rank(0)[positions]
    numbers = shared[positions]
    valid = batch.precedes(entries, batch.segment_texts[numbers])
    valid &= entries["time"] <= batch.clock.latest_of(first)
    valid &= entries["source"] != postings.SERVED
    valid &= batch.held[numbers].time_at_rank(0) > entries["time"]
    return numbers[valid], entries.compress(valid)


def _most_drawn(
    batch: CandidateBatch,
    queries: Indices,
    origins: Entries,
    groups: Indices,
    start: Indices,
    end: Indices,
) -> NDArray[np.float64]:
    """For each query and origin, the weight of the rarest terms in some stretches of words."""
    columns, vocabulary = batch.columns, batch.vocabulary
    first, last = columns.term_places.searchsorted((start, end))
    terms, groups = ranges(first, last - first), np.repeat(groups, last - first)
    positions = vocabulary.positions[terms]
    is_name = columns.marks[columns.term_places[terms]] & NAME != 0
    kept = np.flatnonzero(vocabulary.common_from[positions] > batch.deadlines[queries[groups]])
    keys = (groups << 32 | positions << 1 | is_name)[kept].view(np.uint64)
    kept = kept[first_places(mixed(keys))]
    groups, positions, is_name = groups[kept], positions[kept], is_name[kept]

    of_term, rows, table = vocabulary.users_of(positions, batch.deadlines.max())
    group = groups[of_term]
    who, reader = table["who"][rows], batch.who[queries]
    is_other = (who != origins["who"][group]) & (who != reader[group])
    is_other &= table["time"][rows] <= batch.deadlines[queries][group]
    is_other &= table["text"][rows] != origins["text"][group]
    # Where a query has several readers, any of these may be the one.
    others = np.bincount(of_term[is_other], minlength=len(groups)) - (reader == NOBODY)[groups]
    weights = outputs.term_weights(np.maximum(others, 0), is_name)
    order = np.lexsort((-weights, groups))
    starts = run_starts(groups[order])
    rank = np.arange(len(order)) - np.flatnonzero(starts)[run_numbers(starts)]
    rarest = order[rank < outputs.WORDS_DRAWN]
    return np.asarray(np.bincount(groups[rarest], weights[rarest], len(queries)) + outputs.ROUNDING)
