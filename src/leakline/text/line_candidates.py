"""Finds the lines that may reword what another principal holds, by who has their rare terms."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakline.model.findings import Slot
from leakline.text import postings, score
from leakline.text.arrays import first_places, numbered, run_numbers, run_starts, sorted_with_order
from leakline.text.boundaries import LINE, VALUE
from leakline.text.candidates import CandidateBatch
from leakline.text.letters import Indices, Mask
from leakline.text.postings import EVERYONE, Entries, origin_codes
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
    if not len(line_of):
        return
    is_row, least = batch.queries.in_slot("row")[texts], np.maximum(2, _LEAST_SHARE * rare)
    terms, rows, table = batch.vocabulary.users_of(positions, batch.deadlines.max())
    principals, numbers = numbered(np.append(table["who"], batch.who[texts]))
    # Weighing votes is slow, and in most lines nobody but the reader has enough of them.
    of_lines, voters = line_of.take(terms), numbers.take(rows)
    is_another = voters != numbers[len(table) :].take(of_lines)
    is_open = _has_votes(of_lines[is_another], voters[is_another], np.where(is_row, 2, least))
    kept = is_open.take(of_lines)
    terms, rows, weights, familiar = _votes(batch, places, terms[kept], rows[kept], table)
    of_rows = np.flatnonzero(is_row[line_of].take(terms))
    entries = table.take(rows[of_rows])
    retold = _retold(line_of[terms[of_rows]], entries, weights[of_rows], len(starts))
    passed = is_row & (_OWNER * np.sqrt(retold / 2) >= needed)
    needed -= _READER * np.sqrt(np.bincount(line_of, familiar, len(starts)))

    line_of, who, hits, totals = _tally(line_of.take(terms), numbers.take(rows), weights)
    best, rival = _best_two(line_of, totals)
    line, hits = line_of[best], hits[best]
    misses = _MISSES_IN_A_ROW * is_row[line] * np.sqrt(np.maximum(0, rare[line] - hits))
    term_count = np.diff(columns.term_places.searchsorted((starts[line], ends[line])), axis=0)[0]
    others = term_count - hits - score.SENTENCE_WORDS
    misses += _PER_OTHER_TERM * np.clip(others, 0, _MOST_OTHER_TERMS)
    evidence = _OWNER * np.sqrt(totals[best]) + misses + _RIVAL * np.sqrt(rival)
    passed[line] |= (hits >= least[line]) & (evidence >= needed[line])

    chosen = np.flatnonzero(passed.take(line_of))
    chosen = chosen[np.argsort(-totals[chosen], kind="stable")]
    nominees = defaultdict[int, list[int]](list)
    for index in chosen.tolist():
        nominees[int(line_of[index])].append(principals.item(who[index]))
    for at, ranked in sorted(nominees.items()):
        yield int(texts[at]), Line(int(starts[at]), int(ends[at]), ranked[:_NOMINEES])


def _has_votes(line_of: Indices, who: Indices, least: NDArray[np.float64]) -> Mask:
    """By line, whether any one principal has the least number of votes that it needs."""
    width = int(who.max(initial=0)).bit_length()
    keys = (line_of << width | who).astype(np.min_scalar_type(len(least) << width | 1 << 16))
    keys.sort()
    pairs = np.flatnonzero(keys[1:] == keys[:-1])
    lines = (keys.take(pairs) >> width).astype(np.intp)
    last = pairs + np.ceil(least).astype(np.intp).take(lines) - 1
    is_enough = (last < len(keys)) & (keys.take(last, mode="clip") == keys.take(pairs))
    return np.bincount(lines.compress(is_enough), minlength=len(least)) > 0


def _tally(
    line_of: Indices, who: Indices, weights: NDArray[np.float64]
) -> tuple[Indices, Indices, Indices, NDArray[np.float64]]:
    """Each line and principal that has votes, in that order, with their number and weight."""
    width = int(who.max(initial=0)).bit_length()
    keys = (line_of << width | who).view(np.uint64)
    spare = np.uint64(64 - int(keys.max(initial=1)).bit_length())
    keys, order = sorted_with_order(keys << spare)
    starts = run_starts(keys)
    groups, keys = run_numbers(starts), (keys.compress(starts) >> spare).view(np.intp)
    totals = np.asarray(np.bincount(groups, weights.take(order)), np.float64).round(6)
    return keys >> width, keys & (1 << width) - 1, np.bincount(groups), totals


def _best_two(line_of: Indices, totals: NDArray[np.float64]) -> tuple[Indices, NDArray[np.float64]]:
    """For each line, where its highest total first is, and its next highest."""
    leads = np.flatnonzero(run_starts(line_of))
    highest = np.repeat(np.maximum.reduceat(totals, leads), np.diff(leads, append=len(totals)))
    best = np.flatnonzero(totals == highest)
    best, others = best.compress(run_starts(line_of.take(best))), totals.copy()
    others[best] = 0
    return best, np.maximum.reduceat(others, leads)


def _retold(
    line_of: Indices, entries: Entries, weights: NDArray[np.float64], lines: int
) -> NDArray[np.float64]:
    """By line, the weight of the votes for texts that it has a good part of."""
    keys = mixed(line_of.astype(np.uint64)) + origin_codes(entries)
    _, text = numbered(keys)
    retold = np.bincount(text)[text] >= np.maximum(2, RETOLD * entries["words"])
    return np.asarray(np.bincount(line_of, weights * retold, lines), np.float64)


def _votes(
    batch: CandidateBatch, places: Indices, terms: Indices, rows: Indices, table: Entries
) -> tuple[Indices, Indices, NDArray[np.float64], NDArray[np.float64]]:
    """Of some terms beside rows of `table`, those that count as votes, and their weights.
    And by term, its weight if the reader has it."""
    queries = batch.columns.word_texts[places]
    deadlines, readers = batch.deadlines[queries], batch.who[queries]
    time, who = table["time"].take(rows), table["who"].take(rows)
    is_earlier = time <= deadlines.take(terms)
    is_earlier &= table["text"].take(rows) != batch.queries.codes[queries].take(terms)
    holders = np.maximum(1, np.bincount(terms.compress(is_earlier), minlength=len(places)))
    weights = np.log(
        1 + (batch.population[queries] + score.UNSEEN_PRINCIPALS) * KEPT / (holders - 0.5)
    )
    is_readers = who == readers.take(terms)
    theirs, is_known = np.flatnonzero(is_readers & is_earlier), np.zeros(len(places), bool)
    is_known[terms[theirs[time[theirs] <= batch.as_of[queries[terms[theirs]]]]]] = True

    valid = is_earlier & ~is_known.take(terms) & ~is_readers & (who != EVERYONE)
    unsure = np.flatnonzero(valid & (time >= batch.plain_until(places).take(terms)))
    valid[unsure] = batch.may_be_origin(table.take(rows[unsure]), places[terms[unsure]])
    terms, rows = terms.compress(valid), rows.compress(valid)
    shares = np.where(table["source"] == postings.ANSWER, ANSWERED, 1)
    return terms, rows, weights.take(terms) * shares.take(rows), weights * is_known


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
