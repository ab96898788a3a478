"""What the readers of some exposures hold of the texts before them, worked out for all at once."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from leakline.text.arrays import ranges
from leakline.text.candidates import CandidateBatch
from leakline.text.indexing import own_keys
from leakline.text.letters import Indices, Keys, Mask
from leakline.text.lookups import TextLookups
from leakline.text.queries import Exposure


class Readers:
    """Each exposure comes with the number of its query, and is known by its place in the list.

    `known_places` is quick for the exposures of the queries that are `compared` word by word.
    """

    def __init__(
        self,
        batch: CandidateBatch,
        exposures: Sequence[tuple[int, Exposure]],
        compared: Collection[int],
        lookups: TextLookups,
    ) -> None:
        self.batch, self.exposures, self._lookups = batch, exposures, lookups
        self._queries = np.array([query for query, _ in exposures], np.intp)
        self._who = np.array([exposure.who for _, exposure in exposures], np.uint64)
        self._times = np.array([exposure.time for _, exposure in exposures], np.int64)
        self._segments = self._own_segments()
        numbers, identifiers = _spread(self._queries, batch.columns.identifier_bounds)
        is_held = self._hold(numbers, batch.columns.identifiers["key"][identifiers])
        self._identifiers = {
            *zip(numbers[is_held].tolist(), identifiers[is_held].tolist(), strict=True)
        }
        self._known = self._known_places([n for n, (q, _) in enumerate(exposures) if q in compared])

    def own_segments(self, number: int) -> list[int]:
        """Those that the reader, or everyone, held by the time of the exposure."""
        return self._segments[number]

    def holds_identifier(self, number: int, identifier: int) -> bool:
        return (number, identifier) in self._identifiers

    def known_places(self, number: int) -> list[int]:
        """Those of the terms that the reader had used by then, in another text."""
        if number not in self._known:
            self._known |= self._known_places([number])
        return self._known[number]

    def _hold(self, numbers: Indices, keys: Keys) -> Mask:
        """Whether each exposure's reader holds the key beside it, as `Context.explains` has it."""
        found = self._lookups.find("own", own_keys(keys, self._who[numbers]))
        is_held, known = np.zeros(len(keys), bool), np.flatnonzero(found.count)
        numbers = numbers[known]
        is_held[known] = self.batch.makes_own(
            found[known].at_rank(0), self._queries[numbers], self._times[numbers]
        )
        return is_held

    def _own_segments(self) -> list[list[int]]:
        batch = self.batch
        numbers, segments = _spread(self._queries, batch.segment_bounds)
        is_own = self._hold(numbers, batch.columns.segments.keys[segments])
        is_own |= batch.shared_since(segments) <= batch.deadlines[self._queries][numbers]
        # A message of theirs that no request began with, as when they sent two in a row.
        who, since = batch.recalled(segments)
        is_own |= (who == self._who[numbers]) & (since < self._times[numbers])
        return _split(numbers[is_own], segments[is_own], len(self.exposures))

    def _known_places(self, wanted: list[int]) -> dict[int, list[int]]:
        columns, vocabulary = self.batch.columns, self.batch.vocabulary
        queries, who, times = self._queries[wanted], self._who[wanted], self._times[wanted]
        numbers, terms = _spread(queries, columns.term_bounds)
        rows, entries = vocabulary.held_by(who[numbers], vocabulary.positions[terms])
        numbers, places = numbers[rows], columns.term_places[terms[rows]]
        is_known = entries["time"] <= times[numbers]
        is_known &= entries["text"] != self.batch.queries.codes[queries][numbers]
        places -= columns.bounds[queries][numbers]
        return dict(
            zip(wanted, _split(numbers[is_known], places[is_known], len(wanted)), strict=True)
        )


def _spread(queries: Indices, bounds: Indices) -> tuple[Indices, Indices]:
    """Each place in `queries` with each row of its query, given where all queries' rows begin."""
    count = np.diff(bounds)[queries]
    return np.repeat(np.arange(len(count)), count), ranges(bounds[queries], count)


def _split(numbers: Indices, values: Indices, count: int) -> list[list[int]]:
    """The values beside each of the numbers below `count`. Those must be in rising order."""
    listed, bounds = values.tolist(), numbers.searchsorted(np.arange(count + 1)).tolist()
    return [listed[start:end] for start, end in pairwise(bounds)]
