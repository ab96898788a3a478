"""When a fact counts from, and how far two clocks may differ."""

from typing import TYPE_CHECKING

from leakline.model.facts import Holding, Read
from leakline.model.time import FIRST_REAL_TIME, SECOND

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ALWAYS, NEVER = -(2**63), 2**63 - 1


def held_since(holding: Holding) -> int:
    """One without a time gets the benefit of the doubt as an origin."""
    return ALWAYS if holding.time is None else holding.time


def served_at(read: Read) -> int:
    return NEVER - 1 if read.time is None else read.time


class Clock:
    """Within the tolerance, the order of two times proves nothing."""

    def __init__(self, tolerance_seconds: float) -> None:
        self._tolerance = int(tolerance_seconds * SECOND)

    def latest(self, time: int) -> int:
        """The latest time that may be no later than `time`. Positions in a file are exact."""
        return time + self._tolerance * (FIRST_REAL_TIME <= time < NEVER - self._tolerance)

    def latest_of(self, times: "NDArray[np.int64]") -> "NDArray[np.int64]":
        is_real = (times >= FIRST_REAL_TIME) & (times < NEVER - self._tolerance)
        return times + self._tolerance * is_real


def listed_since(holding: Holding) -> int:
    """From when this version's access list surely stood. One not stored yet is the newest."""
    written = None if holding.basis == "row" else holding.time
    return holding.readers_since or written or holding.seen or NEVER
