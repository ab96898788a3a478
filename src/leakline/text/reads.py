"""Reads as columns. Most reads are a history that every prompt repeats, so they are many."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress, count, repeat
from operator import attrgetter
from typing import TypeVar, get_args

import numpy as np

from leakline.model.facts import Digest, Holding, Read, Text
from leakline.model.findings import Slot
from leakline.text.arrays import run_numbers, run_starts, sorted_with_order
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.postings import principal_code, text_codes
from leakline.text.times import served_at

_Fact = TypeVar("_Fact", bound=Holding | Read)

SLOTS: tuple[Slot, ...] = get_args(Slot)
"""In a column, a slot is its number in this list."""
SLOT_NUMBERS = {slot: number for number, slot in enumerate(SLOTS)}


class NumberedTexts:
    """In a column, a text is its number in `listed`."""

    def __init__(self, texts: Mapping[Digest, Text]) -> None:
        self.listed = [*texts.values()]
        self.codes = text_codes(texts)
        self._numbers: dict[Digest | None, int] = dict(zip(texts, count()))

    def of(self, facts: Sequence[_Fact]) -> tuple[Sequence[_Fact], Indices]:
        """Those facts whose text is among these, and the number of each one's text."""
        found = map(self._numbers.get, map(attrgetter("text"), facts), repeat(-1))
        numbers = np.fromiter(found, np.intp, len(facts))
        is_known = numbers >= 0
        if is_known.all():
            return facts, numbers
        return [*compress(facts, is_known.tolist())], numbers[is_known]


class ReadColumns:
    """The reads that have a reader, and a text that is at hand. They come as whole traces."""

    def __init__(self, reads: Sequence[Read], texts: Mapping[Digest, Text]) -> None:
        self.texts = NumberedTexts(texts)
        reads, self.text_numbers = self.texts.of([read for read in reads if read.principal])
        self.reads = reads
        self.codes = self.texts.codes.take(self.text_numbers)
        names = [*map(attrgetter("principal"), reads)]
        self.principals = {name: principal_code(name) for name in {*names}}
        """The code of each reader."""
        self.who = np.fromiter(map(self.principals.__getitem__, names), np.uint64)
        self.times = np.fromiter(map(served_at, reads), np.int64)
        slots = map(SLOT_NUMBERS.__getitem__, map(attrgetter("slot"), reads))
        self.slots = np.fromiter(slots, np.intp)
        self.labelled = [row for row, read in enumerate(reads) if read.named_owner or read.item_id]
        """The rows of those that name an owner or an item."""
        self.naming_reader = [row for row in self.labelled if reads[row].named_owner == names[row]]

    def in_slot(self, slot: Slot) -> Mask:
        return np.asarray(self.slots == SLOT_NUMBERS[slot])

    @cached_property
    def requests(self) -> "Requests":
        return Requests(self)


class Requests:
    """The texts that each request was given: one reader's reads in a trace, but for answers."""

    def __init__(self, columns: ReadColumns) -> None:
        # A read outside any trace is a request of its own.
        traces = np.array([hash(read.trace_id or id(read)) for read in columns.reads], np.int64)
        keys, order = sorted_with_order(traces.view(np.uint64) + columns.who)
        is_input = ~columns.in_slot("answer")[order]
        inputs, starts = order[is_input], run_starts(keys)
        self._keys: Keys = keys[is_input]
        self._codes, self._times = columns.codes[inputs], columns.times[inputs]
        ends = np.cumsum(is_input)
        self._first, self._end = np.empty((2, len(order)), np.intp)
        self._first[order], self._end[order] = (ends - is_input)[starts][run_numbers(starts)], ends

    def last_inputs(self, rows: Indices, most: int) -> Iterator[tuple[int, ...]]:
        """The codes of the last few texts, up to and including each of these reads."""
        ends = self._end[rows]
        firsts = np.maximum(self._first[rows], ends - most)
        for first, end in zip(firsts.tolist(), ends.tolist(), strict=True):
            yield tuple(self._codes[first:end].tolist())

    def inputs_by(self, trace_id: str, who: int, time: int) -> list[int]:
        """The codes of the texts that a request had been given by some time."""
        key = np.uint64((hash(trace_id) + who) % 2**64)
        rows = slice(self._keys.searchsorted(key), self._keys.searchsorted(key, "right"))
        codes: list[int] = self._codes[rows][self._times[rows] <= time].tolist()
        return codes
