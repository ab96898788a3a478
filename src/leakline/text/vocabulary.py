"""Who has used each of some terms, in what they hold or in what was made for them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leakline.text.arrays import first_places, numbered, ranges
from leakline.text.indexing import LIMITS
from leakline.text.letters import Indices, Keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import Entries, Entry, joined
from leakline.text.segments import mixed
from leakline.text.times import NEVER


class Vocabulary:
    def __init__(self, stems: Keys, lookups: TextLookups) -> None:
        self.stems, self.positions = numbered(stems)
        self.held = lookups.find("terms", self.stems)
        self.output = lookups.find("answer_terms", self.stems)
        last = LIMITS["terms"] - 1
        self.common_from = np.minimum(self.held.time_at_rank(last), self.output.time_at_rank(last))
        """From when too many have had each term to list."""
        self.known_from = np.minimum(self.held.time_at_rank(0), self.output.time_at_rank(0))
        self._lookups = lookups
        self._entries: dict[int, tuple[list[Entry], list[Entry]]] = {}

    def users_of(self, positions: Indices, by: int) -> tuple[Indices, Indices, Entries]:
        """One entry for each principal who had each of some terms by some time: the term's number,
        and the entry's row in a table. The table, which lists a repeated term once, comes last."""
        is_asked = np.zeros(len(self.stems), bool)
        is_asked[positions] = True
        terms, numbers = np.flatnonzero(is_asked), (np.cumsum(is_asked) - 1).take(positions)
        held_terms, held = self.held[terms].every()
        output_terms, output = self.output[terms].every()
        of_term, table = np.append(held_terms, output_terms), joined([held, output])
        rows = first_places(mixed(of_term.view(np.uint64)) + table["who"])
        is_kept = np.zeros(len(table), bool)
        is_kept[rows] = True
        rows = np.flatnonzero(is_kept & (table["time"] <= by))
        rows = rows.take(np.argsort(of_term.take(rows), kind="stable"))
        count = np.bincount(of_term[rows], minlength=len(terms))
        first, count = (np.cumsum(count) - count)[numbers], count[numbers]
        return np.repeat(np.arange(len(count)), count), ranges(first, count), table.take(rows)

    def held_by(self, who: Keys, positions: Indices) -> tuple[Indices, Entries]:
        """Which of some principals hold the term beside them, and the entry of each who does."""
        rows, ranks = self.held[positions].every_rank()
        theirs = np.flatnonzero(self.held.entries["who"][ranks] == who.take(rows))
        return rows.take(theirs), self.held.entries.take(ranks.take(theirs))

    def entries(self, stem: int) -> tuple[Sequence[Entry], Sequence[Entry]]:
        """The first principals to hold the term, and the first to get it in an output."""
        if stem not in self._entries:
            position = self._position_of[stem]
            self._entries[stem] = self.held.of(position), self.output.of(position)
        return self._entries[stem]

    def frequency(self, stem: int) -> float:
        """The share of all principals who use a term that too many use to list, going by how
        many had appeared when its list filled up."""
        return float(self._frequencies[self._position_of[stem]])

    @cached_property
    def _position_of(self) -> dict[int, int]:
        return dict(zip(self.stems.tolist(), range(len(self.stems)), strict=True))

    @cached_property
    def _frequencies(self) -> NDArray[np.float64]:
        return (LIMITS["terms"] - 1) / np.maximum(1, self._lookups.population(self.common_from))

    def users(self, stem: int, as_of: int, *, without: int) -> set[int] | None:
        """Those who had the term by some time in any text but one. None if too many did to list."""
        if self.common_from.item(self._position_of[stem]) <= min(as_of, NEVER - 1):
            return None
        held, told = self.entries(stem)
        return {e.who for e in (*held, *told) if e.time <= as_of and e.text != without}
