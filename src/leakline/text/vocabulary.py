"""Who has used each of some terms, in what they hold or in what was made for them."""

from collections.abc import Sequence

import numpy as np

from leakline.text.indexing import LIMITS
from leakline.text.letters import Indices, Keys
from leakline.text.lookups import TextLookups
from leakline.text.postings import Entries, Entry
from leakline.text.segments import mixed


class Vocabulary:
    def __init__(self, stems: Keys, lookups: TextLookups) -> None:
        self.stems, self.positions = np.unique(stems, return_inverse=True)
        self.held = lookups.postings("terms", self.stems).find(self.stems)
        self.output = lookups.postings("answer_terms", self.stems).find(self.stems)
        last = LIMITS["terms"] - 1
        self.common_from = np.minimum(self.held.time_at_rank(last), self.output.time_at_rank(last))
        """From when too many have had each term to list."""
        self.known_from = np.minimum(self.held.time_at_rank(0), self.output.time_at_rank(0))
        self._entries: dict[int, tuple[list[Entry], list[Entry]]] = {}

    def users_of(self, positions: Indices) -> tuple[Indices, Entries]:
        """One entry for each principal who has had each of some terms, with the term's number."""
        both = self.held[positions].every(), self.output[positions].every()
        numbers, entries = (np.concatenate(each) for each in zip(*both, strict=True))
        _, distinct = np.unique(
            mixed(numbers.astype(np.uint64)) + entries["who"], return_index=True
        )
        return numbers[distinct], entries[distinct]

    def entries(self, stem: int) -> tuple[Sequence[Entry], Sequence[Entry]]:
        """The first principals to hold the term, and the first to get it in an output."""
        if stem not in self._entries:
            position = int(np.searchsorted(self.stems, np.uint64(stem)))
            self._entries[stem] = self.held.of(position), self.output.of(position)
        return self._entries[stem]

    def users(self, stem: int, as_of: int, *, without: int) -> set[int] | None:
        """Those who had the term by some time in any text but one. None if too many did to list."""
        both = self.entries(stem)
        if any(len(each) == LIMITS["terms"] and each[-1].time <= as_of for each in both):
            return None
        return {e.who for each in both for e in each if e.time <= as_of and e.text != without}
