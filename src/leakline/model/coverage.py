"""What was judged, what was not, why, and what to change."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, structs


class Gap(Struct, frozen=True):
    """Something that could not be judged.

    Gaps that differ only in `count` are added up, so `message` holds no count of its own:
    it reads on from one, as in "18 traces carry no user or session id".
    """

    kind: str
    message: str
    remedy: str
    count: int = 1
    unit: str = ""
    """What is counted, in the singular. Empty where `message` is a whole sentence."""
    source: str | None = None
    line: int | None = None
    error: bool = False
    """Input was damaged or a source failed, so the result cannot be `clean`."""
    incomplete: bool = False
    """It lowers `Coverage.complete`, as every error does.

    Traces, rows, reads and the like lower it by their share. Any other unit, such as a page that
    was never fetched, may hide any amount, and lowers it to 0.
    """
    time: datetime | None = None
    """When it last happened, for what a server or a sensor refused or lost."""
    id: str | None = None
    """Set on a loss that a state keeps, which counts until it is acknowledged under this id."""


def added_up(gaps: Iterable[Gap]) -> tuple[Gap, ...]:
    """Gaps that differ only in their count become one. Errors come first."""
    totals = Counter[Gap]()
    for gap in gaps:
        totals[structs.replace(gap, count=0)] += gap.count
    summed = (structs.replace(gap, count=total) for gap, total in totals.items())
    return tuple(sorted(summed, key=lambda gap: not gap.error))


class Probing(Struct, frozen=True):
    """What the prober tried on one retrieval path."""

    target: str
    probes: int
    budget: int
    rows: int
    covered_rows: int
    principals: int
    probed_principals: int
    colliding_pairs: int
    """Pairs of look-alike ids that were tried first."""
    uncovered: tuple[str, ...] = ()
    """Ids of the first rows that were not covered."""


class Coverage(Struct, frozen=True, kw_only=True):
    spans: int = 0
    traces: int = 0
    items: int = 0
    reads: int = 0
    principals: int = 0
    judged_traces: int = 0
    judged_items: int = 0
    judged_reads: int = 0
    staff_reads: int = 0
    """How often staff were served another's row, document or record. These are no findings."""
    complete: float = 0.0
    """The share that was judged in full. It is never more than `gaps` allow."""
    gaps: tuple[Gap, ...] = ()
    probes: tuple[Probing, ...] = ()
    latest: datetime | None = None
    """The time of the newest span or read that was judged."""

    def __post_init__(self) -> None:
        # Also run by `structs.replace`, so whoever adds a gap lowers the share with it.
        missed = max(self._missed_shares().values(), default=0.0)
        structs.force_setattr(self, "complete", max(0.0, min(self.complete, round(1 - missed, 12))))

    @property
    def main_gap(self) -> Gap | None:
        """The gap that lowers `complete` most, if any does."""
        shares = self._missed_shares()
        gaps = (gap for gap in self.gaps if gap.incomplete or gap.error)
        return max(gaps, key=lambda gap: shares[gap.kind, gap.remedy], default=None)

    @property
    def share(self) -> float:
        """The judged share of traces, items or reads, whichever is lowest."""
        pairs = [
            (self.judged_traces, self.traces),
            (self.judged_items, self.items),
            (self.judged_reads, self.reads),
            *((probing.covered_rows, probing.rows) for probing in self.probes),
        ]
        return min((judged / total for judged, total in pairs if total), default=0.0)

    def _missed_shares(self) -> dict[tuple[str, str], float]:
        """For each kind of gap and remedy, the share of the input that it left unjudged."""
        records = self.spans + self.items + self.reads
        totals = {"trace": self.traces, "span": self.spans, "read": self.reads}
        totals |= dict.fromkeys(("row", "item", "thread"), self.items)
        totals |= dict.fromkeys(("record", "fact", "event", "text", "call"), records)
        shares = defaultdict[tuple[str, str], float](float)
        for gap in self.gaps:
            if gap.incomplete or gap.error:
                total = totals.get(gap.unit or ("record" if gap.line else ""))
                shares[gap.kind, gap.remedy] += gap.count / total if total else 1.0
        return shares
