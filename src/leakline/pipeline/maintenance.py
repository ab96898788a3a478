"""Keeps a store small and quick: merges its parts, and drops what has expired."""

import time
from collections.abc import Sequence
from contextlib import suppress

from leakline.alerts import quarantine
from leakline.config.settings import StateSettings
from leakline.pipeline import tallies
from leakline.pipeline.detection import TABLES
from leakline.storage import retention
from leakline.storage.catalog import Part
from leakline.storage.errors import BusyError, StateError
from leakline.storage.locks import run_lock
from leakline.storage.lookups import reducers
from leakline.storage.merging import Filter, merge
from leakline.storage.store import Store

RUN_FILES, LIVE_FILES = "run", "live"
"""How the names of parts start that are written under the run lock, and under the writer lock."""


def merge_parts(store: Store, parts: Sequence[Part], keep: Filter | None = None) -> None:
    merge(store, parts, reducers(TABLES), keep)


def compact(store: Store, settings: StateSettings, most_bytes: int) -> None:
    """Merges parts, committing after each merge. Call it with the writer lock."""
    while parts := retention.next_merge(store.parts, settings, most_bytes):
        merge_parts(store, parts)
        store.commit()


def compact_uncommitted(store: Store, settings: StateSettings, most_bytes: int) -> None:
    """Merges a run's new parts. It needs no lock, since no other process knows of them."""
    while parts := retention.next_merge(
        [part for part in store.parts if not part.version], settings, most_bytes
    ):
        merge_parts(store, parts)


def expire(store: Store, settings: StateSettings) -> None:
    """Drops the parts and records that are past retention. Call it inside `store.committing`."""
    database, cutoff = store.database, time.time_ns() - retention.period(settings)
    retention.evict(store, settings)
    tallies.expire(database, retention.partition(settings, cutoff))
    database.execute("DELETE FROM outcomes WHERE touched < ?", cutoff)
    if expired := database.execute("SELECT DISTINCT kind FROM records WHERE touched < ?", cutoff):
        database.execute("DELETE FROM records WHERE touched < ?", cutoff)
        database.count("revision")
        if (quarantine.CASES.kind,) in expired:
            quarantine.drop_unclaimed_graphs(database)


def sweep(store: Store) -> None:
    """Frees the space that crashes or a migration left. Call it with the writer lock."""
    database = store.database
    migrated = database.counter("migrated")
    if migrated and not database.number("SELECT 1 FROM batches WHERE id <= ?", migrated):
        with suppress(StateError):  # it needs some free disk, and can wait
            database.execute("VACUUM")
            database.set_counter("migrated", 0)
    store.sweep(LIVE_FILES)
    if store.prefix == RUN_FILES:
        store.sweep(RUN_FILES)
    elif store.unlisted(RUN_FILES):
        with suppress(BusyError), run_lock(store.database, timeout=0):
            store.sweep(RUN_FILES)
