"""Whether a set of facts still holds everything that a finding points to."""

from functools import cached_property

from leakline.model.facts import Facts
from leakline.model.findings import Finding, Place
from leakline.storage.findings import places


class Grounds:
    """A finding that is no longer found was either explained away, or its facts were evicted."""

    def __init__(self, facts: Facts, *, evictions: bool) -> None:
        self._facts = facts
        self._evictions = evictions

    def cover(self, finding: Finding) -> bool:
        first = finding.path[0] if finding.path else None
        # A row outlives the version of it that its first owner had.
        if first and first.place.item_id and not first.place.trace_id:
            owned = (first.place.item_id, first.principal) in self._owned
            if self._evictions and not owned:
                return False
        return all(map(self._holds, places(finding)))

    def _holds(self, place: Place) -> bool:
        if place.read_id:
            return (place.source, place.read_id) in self._reads
        if place.trace_id:
            return (place.trace_id, place.span_id) in self._spans
        return place.item_id in self._items if place.item_id else not self._evictions

    @cached_property
    def _spans(self) -> set[tuple[str, str | None]]:
        """Eviction may have cut a trace in two, and the part without the root has no caller."""
        spans = self._facts.spans
        rooted = {span.trace_id for span in spans if not (span.parent_id and self._evictions)}
        return {(span.trace_id, span.span_id) for span in spans if span.trace_id in rooted}

    @cached_property
    def _reads(self) -> set[tuple[str, str | None]]:
        return {(read.source, read.read_id) for read in self._facts.reads}

    @cached_property
    def _owned(self) -> set[tuple[str | None, str | None]]:
        return {(row.item_id, row.principal) for row in self._facts.holdings}

    @cached_property
    def _items(self) -> set[str | None]:
        return {item_id for item_id, _ in self._owned}
