"""The texts that need accounting for: those before a principal who is not known to hold them."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import attrgetter

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.model.facts import Holding, Read, Text
from leakline.model.findings import Slot
from leakline.text import postings
from leakline.text.arrays import numbered, run_starts
from leakline.text.first_entries import has_several_lines
from leakline.text.indexing import own_keys
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.lookups import TextLookups
from leakline.text.postings import NOBODY, principal_code
from leakline.text.reads import SLOT_NUMBERS, SLOTS, NumberedTexts, ReadColumns
from leakline.text.segments import mixed
from leakline.text.times import Clock, held_since


class Exposure(Struct, frozen=True, gc=False, eq=False):
    """One text before one principal, as a read or as their row."""

    fact: Read | Holding
    text: Text
    who: int
    slot: Slot
    time: int
    authored: bool
    """It is presented as the principal's own: their row, their input or a record naming them."""


class Exposures(Struct, frozen=True):
    """What differs among the exposures of a query, as columns."""

    facts: Sequence[Read | Holding]
    who: Keys
    time: NDArray[np.int64]


class Queries(Struct, frozen=True):
    """Texts to look up, each as things stood at one time, for all the exposures that this serves.

    They are columns, since few of them will have a candidate.
    """

    texts: list[Text]
    codes: Keys
    as_of: NDArray[np.int64]
    who: Keys
    """The reader, or NOBODY if there are several."""
    slots: Indices
    authored: Mask
    bounds: Indices
    """Where each query's rows begin in `shown`, and where the last one's end."""
    shown: Exposures

    def between(self, start: int, end: int) -> "Queries":
        some = slice(start, end)
        return Queries(
            self.texts[some],
            self.codes[some],
            self.as_of[some],
            self.who[some],
            self.slots[some],
            self.authored[some],
            self.bounds[start : end + 1],
            self.shown,
        )

    def exposures(self, query: int) -> list[Exposure]:
        rows, shown = slice(*self.bounds[query : query + 2].tolist()), self.shown
        text, slot, authored = (
            self.texts[query],
            SLOTS[self.slots[query]],
            self.authored.item(query),
        )
        each = zip(
            shown.facts[rows], shown.who[rows].tolist(), shown.time[rows].tolist(), strict=True
        )
        return [Exposure(fact, text, who, slot, time, authored) for fact, who, time in each]

    def first_times(self) -> NDArray[np.int64]:
        """The time of each query's earliest exposure."""
        times = self.shown.time[self.bounds[0] : self.bounds[-1]]
        return np.minimum.reduceat(times, self.bounds[:-1] - self.bounds[0])

    def in_slot(self, slot: Slot) -> Mask:
        return np.asarray(self.slots == SLOT_NUMBERS[slot])

    def by_slot(self, values: Mapping[Slot, float], default: float) -> NDArray[np.float64]:
        """For each query, the value of its slot."""
        return np.array([values.get(slot, default) for slot in SLOTS], np.float64)[self.slots]


def row_queries(rows: Sequence[Holding], texts: NumberedTexts) -> Queries:
    rows, numbers = texts.of(rows)
    names = [*map(attrgetter("principal"), rows)]
    codes = {name: principal_code(name) if name else NOBODY for name in {*names}}
    who = np.fromiter(map(codes.__getitem__, names), np.uint64)
    times = np.fromiter(map(held_since, rows), np.int64)
    return Queries(
        [*map(texts.listed.__getitem__, numbers.tolist())],
        texts.codes[numbers],
        times,
        who,
        np.full(len(rows), SLOT_NUMBERS["row"]),
        np.ones(len(rows), bool),
        np.arange(len(rows) + 1),
        Exposures(rows, who, times),
    )


def read_queries(reads: ReadColumns, lookups: TextLookups, clock: Clock) -> Queries:
    """A text that two principals have been shown is looked up once, as of the second showing.

    Whoever comes to hold it after that cannot be its origin, so later showings add nothing.
    """
    authored, texts = reads.in_slot("typed"), reads.texts.listed
    is_judged = ~authored  # an input of one line is simply what the user typed
    is_judged[authored] = [
        has_several_lines(texts[n]) for n in reads.text_numbers[authored].tolist()
    ]
    # That a record names its reader is only the word of the path that served it.
    authored[reads.naming_reader] = True
    codes, who, times, slots = reads.codes, reads.who, reads.times, reads.slots

    own = lookups.find("own", own_keys(codes, who)).at_rank(0)
    is_typed = own["source"] == postings.TYPED
    held = own["time"] <= np.where(is_typed, clock.latest_of(times), times)
    # An input that the reader gave before, such as the older part of a transcript, was judged then.
    is_repeat = (own["source"] == postings.FILLED) & (own["time"] < times)
    unexplained = is_judged & ~np.where(authored, held & is_typed | is_repeat, held)
    # So was an earlier output in a history, where the reader first got it.
    seen = lookups.find("seen", codes)
    past = np.flatnonzero(reads.in_slot("past_output"))
    positions, entries = seen[past].every()
    past = past[positions]
    unexplained[past[(entries["who"] == who[past]) & (entries["time"] < times[past])]] = False

    rows = np.flatnonzero(unexplained)
    codes, who, times, slots = codes[rows], who[rows], times[rows], slots[rows]
    authored = authored[rows]
    first, second = seen[rows].at_rank(0), seen[rows].time_at_rank(1)
    as_of = np.minimum(times, np.where(first["who"] == who, first["time"], second))
    as_of = np.where(authored, times, as_of)
    order, bounds = _grouped(codes, as_of.view(np.uint64), who * authored, slots.view(np.uint64))
    leads, readers = order[bounds[:-1]], who[order]
    is_one_reader = np.minimum.reduceat(readers, bounds[:-1]) == np.maximum.reduceat(
        readers, bounds[:-1]
    )
    return Queries(
        [*map(texts.__getitem__, reads.text_numbers[rows[leads]].tolist())],
        codes[leads],
        as_of[leads],
        np.where(is_one_reader, who[leads], np.uint64(NOBODY)),
        slots[leads],
        authored[leads],
        bounds,
        Exposures([*map(reads.reads.__getitem__, rows[order].tolist())], readers, times[order]),
    )


def _grouped(*columns: Keys) -> tuple[Indices, Indices]:
    """An order that puts equal rows together, each where the first of them was. And where each
    group begins in that order, and the last one ends."""
    _, groups = numbered(reduce(lambda keys, column: mixed(keys) + column, columns))
    firsts = np.full(len(groups), len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    order = np.argsort(firsts[groups], kind="stable")
    return order, np.append(np.flatnonzero(run_starts(groups[order])), len(order))
