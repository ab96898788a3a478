"""Whether words were in circulation: shown to anyone before their holder had them."""

from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.text import postings
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.postings import Entries, Found
from leakline.text.times import Clock


class Showings(Struct, frozen=True):
    """For each of some keys, who was shown it first, and when the first and the second were."""

    who: Keys
    first: NDArray[np.int64]
    second: NDArray[np.int64]
    clock: Clock

    @classmethod
    def of(cls, seen: Found, clock: Clock) -> Self:
        first = seen.at_rank(0)
        return cls(first["who"].copy(), first["time"].copy(), seen.time_at_rank(1), clock)

    def __getitem__(self, keys: Indices) -> "Showings":
        return Showings(self.who[keys], self.first[keys], self.second[keys], self.clock)

    def precede(self, holders: Entries) -> Mask:
        """Whether each key was shown before its holder had it. One holder may stand for all.

        A row may be shown to its own holder before its time, which is then that of an update.
        """
        is_theirs, source = self.who == holders["who"], holders["source"]
        shown = np.where(is_theirs & (source == postings.STORED), self.second, self.first)
        # An answer follows its own request's inputs on one clock.
        is_echo = is_theirs & (source == postings.ANSWER)
        return np.asarray(np.where(is_echo, shown, self.clock.latest_of(shown)) < holders["time"])
