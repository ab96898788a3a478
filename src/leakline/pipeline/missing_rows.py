"""Detects deletions: rows that the state has, and that a complete reading of their store lacks."""

import time
from collections import defaultdict

from msgspec import structs

from leakline.config.settings import Settings
from leakline.model.facts import Digest, Facts, Holding
from leakline.pipeline.holdings import rows_from
from leakline.storage.database import Database


class Reading:
    """Collects the rows seen in one pass over some stores. Create it before the pass begins."""

    def __init__(self, settings: Settings) -> None:
        # A query may select other rows each time, such as those of the last day.
        self._is_comparable = bool(settings.state.dir) and not settings.store.query
        self._started = time.time_ns()
        self._rows = defaultdict[str, dict[str | None, Digest | None]](dict)
        self._partial: set[str] = set()

    def add(self, facts: Facts) -> None:
        if self._is_comparable:
            for row in facts.holdings:
                if row.basis == "row":
                    self._rows[row.source][row.item_id] = row.text
            self._partial.update(
                gap.source or "" for gap in facts.gaps if gap.error or gap.incomplete
            )

    def changes(self, database: Database) -> Facts:
        """A deletion for each row that has gone, and its undoing for each that has come back."""
        whole = {source for source in self._rows if not source.startswith((*self._partial,))}
        if not whole:
            return Facts()
        familiar: set[str] = set()
        missing: dict[tuple[str, str | None], Holding] = {}
        events: dict[tuple[str, str | None], Holding] = {}
        for row in rows_from(database, whole):
            present, key = self._rows[row.source], (row.source, row.item_id)
            if row.basis == "deletion":
                events[key] = max(row, events.get(key, row), key=lambda each: each.time or 0)
            elif row.item_id in present:
                if present[row.item_id] == row.text:
                    familiar.add(row.source)
            elif row.basis == "row" and (row.seen or 0) < self._started:
                missing[key] = max(row, missing.get(key, row), key=lambda each: each.seen or 0)
        deleted = {key for key, event in events.items() if event.deleted}
        now = time.time_ns()
        # A source that has none of its earlier rows is another table or export under the same name.
        gone = [
            _deletion(row, now)
            for key, row in missing.items()
            if row.source in familiar and not row.deleted and key not in deleted
        ]
        back = [
            structs.replace(
                events[source, item], time=now, seen=None, deleted=False, deleted_at=None
            )
            for source, item in deleted
            if item in self._rows[source] and (events[source, item].time or 0) < self._started
        ]
        return Facts(holdings=gone + back)


def _deletion(row: Holding, now: int) -> Holding:
    return Holding(
        row.source,
        row.principal,
        "deletion",
        now,
        row.item_id,
        row.text,
        deleted=True,
        deleted_at=now,
    )
