"""Finds the lines that may reword what another principal holds, by who has their rare terms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakline.model.findings import Slot
from leakline.text import postings, score
from leakline.text.arrays import first_places, numbered, run_starts, sorted_with_order
from leakline.text.boundaries import LINE, VALUE
from leakline.text.candidates import CandidateBatch
from leakline.text.letters import Indices
from leakline.text.postings import Entries, origin_codes
from leakline.text.rewording_model import AMONG_FIELDS, ANSWERED, KEPT
from leakline.text.segments import mixed

RETOLD = 0.15
"""The rare terms that a merge keeps, for each word of an item."""
_OWNER, _RIVAL, _READER, _MISSES_IN_A_ROW, _LEAST = 3.1, -2.0, -0.7, -1.3, 2.0
"""The screen is a rough form of `rewording_model`, fitted to pass nearly all that it would find:
the weights of the roots of rare terms, and the sum that they must reach."""
_LEAST_SHARE = 0.2
"""Of a line's rare terms, for one principal to have, since a long line shares a few with anyone.
At 0.25, summaries begin to be missed."""
_PER_OTHER_TERM, _MOST_OTHER_TERMS = -0.2, 20
"""For each further term of a line, beyond those of one sentence. On the tuning data this loses
under 1% of the findings, and passes 2% as many lines of unrelated text."""
_NOMINEES = 6
_LONGEST_LINE = 400


class Line(NamedTuple):
    """Words `start` to `end` of a batch, and the principals who have most of its rare terms."""

    start: int
    end: int
    nominees: list[int]


def lines(batch: CandidateBatch, priors: Mapping[Slot, float]) -> Iterator[tuple[int, Line]]:
    """With its query, each line that is worth comparing with its nominees term by term."""
    columns = batch.columns
    starts, ends = columns.cut(LINE | VALUE)
    texts, unknown = columns.word_texts[starts], batch.unknown_words(hindsight=False)
    around = np.diff(unknown[columns.bounds])[texts] - (unknown[ends] - unknown[starts])
    needed = _LEAST - batch.queries.by_slot(priors, -math.inf)[texts]
    needed += score.PER_STRANGENESS * np.log1p(around / score.SENTENCE_WORDS)
    needed += AMONG_FIELDS * batch.among_fields[texts]
    needed[ends - starts > _LONGEST_LINE] = math.inf
    line_of, positions, places, rare = _rare_terms(batch, starts, needed)
    terms, entries, weights, familiar = _votes(batch, positions, places)
    is_row = batch.queries.in_slot("row")[texts]
    of_rows = np.flatnonzero(is_row[line_of][terms])
    retold = _retold(line_of[terms[of_rows]], entries.take(of_rows), weights[of_rows], len(starts))
    may_be_merged = is_row & (_OWNER * np.sqrt(retold / 2) >= needed)
    who = entries["who"]
    needed -= _READER * np.sqrt(np.bincount(line_of, familiar, len(starts)))

    line_of = line_of[terms]
    keys, order = sorted_with_order(mixed(line_of.astype(np.uint64)) + who)
    leads = np.flatnonzero(run_starts(keys))
    totals = (np.add.reduceat(weights[order], leads) if len(leads) else weights).round(6)
    line_of, who, hits = line_of[order[leads]], who[order[leads]], np.diff(leads, append=len(order))
    misses = _MISSES_IN_A_ROW * is_row[line_of] * np.sqrt(np.maximum(0, rare[line_of] - hits))
    term_count = np.diff(np.searchsorted(columns.term_places, (starts, ends)), axis=0)[0]
    others = term_count[line_of] - hits - score.SENTENCE_WORDS
    misses += _PER_OTHER_TERM * np.clip(others, 0, _MOST_OTHER_TERMS)
    is_enough = hits >= np.maximum(2, _LEAST_SHARE * rare[line_of])
    evidence = np.where(is_enough, _OWNER * np.sqrt(totals) + misses, -math.inf)
    # Ranking is slow, and a rival only takes away, so most lines can be left out of it.
    may_pass = may_be_merged.copy()
    may_pass[line_of[evidence >= needed[line_of]]] = True
    kept = np.flatnonzero(may_pass[line_of])
    order = kept[np.lexsort((who[kept], -totals[kept], line_of[kept]))]
    line_of, who, totals, evidence = line_of[order], who[order], totals[order], evidence[order]

    best = np.flatnonzero(run_starts(line_of))
    line = line_of[best]
    has_rival = np.append(line_of, -1)[best + 1] == line
    rival = np.append(totals, 0)[best + 1] * has_rival
    passed = may_be_merged.copy()
    passed[line] |= evidence[best] + _RIVAL * np.sqrt(rival) >= needed[line]
    chosen = np.flatnonzero(passed[line_of])
    nominees = defaultdict[int, list[int]](list)
    for index in chosen.tolist():
        nominees[int(line_of[index])].append(int(who[index]))
    for at, principals in sorted(nominees.items()):
        yield int(texts[at]), Line(int(starts[at]), int(ends[at]), principals[:_NOMINEES])


def _retold(
    line_of: Indices, entries: Entries, weights: NDArray[np.float64], lines: int
) -> NDArray[np.float64]:
    """By line, the weight of the votes for texts that it has a good part of."""
    keys = mixed(line_of.astype(np.uint64)) + origin_codes(entries)
    _, text = numbered(keys)
    retold = np.bincount(text)[text] >= np.maximum(2, RETOLD * entries["words"])
    return np.asarray(np.bincount(line_of, weights * retold, lines), np.float64)


def _votes(
    batch: CandidateBatch, positions: Indices, places: Indices
) -> tuple[Indices, Entries, NDArray[np.float64], NDArray[np.float64]]:
    """Each vote's term, entry and weight. And by term, its weight if the reader has it."""
    terms, rows, table = batch.vocabulary.users_of(positions)
    queries = batch.columns.word_texts[places]
    earlier = table["time"].take(rows) <= batch.deadlines[queries][terms]
    earlier &= table["text"].take(rows) != batch.queries.codes[queries][terms]
    terms, entries = terms[earlier], table.take(rows[earlier])
    query = queries[terms]
    is_readers = (entries["who"] == batch.who[query]) & (entries["time"] <= batch.as_of[query])
    is_known = np.bincount(terms[is_readers], minlength=len(places)) > 0
    holders = np.maximum(1, np.bincount(terms, minlength=len(places)))
    weights = np.log(
        1 + (batch.population[queries] + score.UNSEEN_PRINCIPALS) * KEPT / (holders - 0.5)
    )
    valid = np.flatnonzero(~is_known[terms])
    valid = valid[batch.may_be_origin(entries.take(valid), places[terms[valid]])]
    worth = weights[terms[valid]] * np.where(
        entries["source"][valid] == postings.ANSWER, ANSWERED, 1
    )
    return terms[valid], entries.take(valid), worth, weights * is_known


def _rare_terms(
    batch: CandidateBatch, starts: Indices, needed: NDArray[np.float64]
) -> tuple[Indices, Indices, Indices, Indices]:
    """The line, position in the vocabulary and place of each that someone has, once for each line.
    And by line, how many rare terms it has, known or not."""
    columns, vocabulary = batch.columns, batch.vocabulary
    places, positions = columns.term_places, vocabulary.positions
    deadlines = batch.deadlines[columns.word_texts[places]]
    rare = np.flatnonzero(
        (vocabulary.common_from[positions] > deadlines) & ~batch.readers_own[places]
    )
    line_of = np.searchsorted(starts, places[rare], "right") - 1
    distinct = np.sort(first_places(mixed((line_of << 32 | positions[rare]).view(np.uint64))))
    line_of, rare = line_of[distinct], rare[distinct]
    known = vocabulary.known_from[positions[rare]] <= deadlines[rare]
    population = batch.population[columns.word_texts[starts]] + score.UNSEEN_PRINCIPALS
    count = np.bincount(line_of[known], minlength=len(starts))
    most = _OWNER * np.sqrt(count * np.log(population))
    kept = known & ((count > 1) & (most >= needed))[line_of]
    every = np.bincount(line_of, minlength=len(starts))
    return line_of[kept], positions[rare[kept]], places[rare[kept]], every
