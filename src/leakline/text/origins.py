"""The holding to name when a principal's text turns up elsewhere."""

from collections.abc import Collection, Iterator
from functools import cached_property, reduce
from itertools import islice

import numpy as np
from msgspec import structs

from leakline.model.facts import Basis, Holding, Read
from leakline.text import postings
from leakline.text.arrays import find_runs, ranges, sorted_with_order
from leakline.text.letters import Indices, Keys
from leakline.text.reads import ReadColumns
from leakline.text.times import held_since, listed_since

SOURCES: dict[Basis, int] = {
    "row": postings.STORED,
    "write": postings.STORED,
    "deletion": postings.STORED,
    "typed": postings.TYPED,
    "record": postings.RECORD,
    "recalled": postings.HISTORY,
    "answer": postings.ANSWER,
    "result": postings.RESULT,
}
PRESUMED: dict[str, Basis] = {
    "answer": "answer",
    "result": "result",
    "output": "result",
    "history": "recalled",
}
"""By slot, the reads that may be their reader's own. That is decided when another is shown one."""
_MOST_INPUTS = 32


class Origins:
    """Some holdings, and then some rows of `reads` that stand for holdings, with origin `codes`.

    Few are ever asked for, so a read is made into a holding only then.
    """

    def __init__(
        self, codes: Keys, holdings: list[Holding], reads: ReadColumns, rows: Indices
    ) -> None:
        self.codes = codes
        self._holdings, self._reads, self._rows = holdings, reads, rows

    def listed(self) -> list[Holding]:
        """One for each of `codes`, which may repeat."""
        return [*self._holdings, *self._of_reads(self._rows)]

    def of(self, codes: Collection[int]) -> dict[int, Holding]:
        """The `earliest` for each of these codes that has any."""
        ordered, order = self._sorted
        sought = np.sort(np.fromiter(codes, np.uint64, len(codes)))
        first, count = find_runs(ordered, sought)
        numbers, holdings = order[ranges(first, count)], self._holdings
        of_reads = self._of_reads(self._rows[numbers[numbers >= len(holdings)] - len(holdings)])
        found = (holdings[n] if n < len(holdings) else next(of_reads) for n in numbers.tolist())
        return {
            code: reduce(earliest, islice(found, size))
            for code, size in zip(sought.tolist(), count.tolist(), strict=True)
            if size
        }

    @cached_property
    def _sorted(self) -> tuple[Keys, Indices]:
        return sorted_with_order(self.codes)

    def _of_reads(self, rows: Indices) -> Iterator[Holding]:
        inputs = self._reads.requests.last_inputs(rows, _MOST_INPUTS)
        return map(_presumed, map(self._reads.reads.__getitem__, rows.tolist()), inputs)


def earliest(one: Holding, other: Holding) -> Holding:
    """Of one principal's two holdings of a text, the one to name as its origin."""
    first = min(one, other, key=_precedence)
    if not (one.readers or other.readers):
        return first
    # The origin stands for both, so it carries the access list that is in force now.
    listed = (each for each in (one, other) if each.readers or one.item_id == other.item_id)
    last = max(listed, key=lambda each: (listed_since(each), each.readers or ()))
    return structs.replace(first, readers=last.readers, readers_since=listed_since(last))


def _precedence(holding: Holding) -> tuple[bool, int, int, str, str, str]:
    source = SOURCES[holding.basis]
    ids = holding.item_id or "", holding.trace_id or "", holding.span_id or ""
    return source < postings.FILLED, held_since(holding), -source, *ids


def _presumed(read: Read, inputs: tuple[int, ...]) -> Holding:
    basis = PRESUMED[read.slot]
    return Holding(
        read.source,
        read.principal,
        basis,
        read.time,
        None,
        read.text,
        session_id=read.session_id,
        trace_id=read.trace_id,
        span_id=read.span_id,
        field=read.field,
        response_id=read.response_id,
        follows=read.follows,
        inputs=() if basis == "recalled" else inputs,
    )
