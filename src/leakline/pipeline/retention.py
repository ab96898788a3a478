"""Keeps the state bounded, by age and by number of facts."""

import time
from collections.abc import Mapping

from msgspec import structs

from leakline.alerts import quarantine
from leakline.config.settings import StateSettings
from leakline.model.coverage import Coverage, Gap
from leakline.model.time import SECOND
from leakline.storage import log
from leakline.storage.database import Database

# Once a limit is passed, a little more than the excess goes, so that eviction is rare.
_KEPT_SHARE_OF_FACTS = 0.9
_KEPT_SHARE_OF_TIME = 0.99
_LONGEST_DAYS = 36_500


def period(settings: StateSettings) -> int:
    return int(min(settings.retention_days, _LONGEST_DAYS) * 86_400 * SECOND)


def due(database: Database, settings: StateSettings) -> list[int]:
    """The ids of the batches that should go, oldest first."""
    now = time.time_ns()
    traffic = database.counter("traffic")
    too_old = database.number(
        "SELECT 1 FROM batches WHERE stored < ? LIMIT 1", now - period(settings)
    )
    too_many = traffic > settings.max_facts
    if not (too_old or too_many):
        return []
    cutoff = now - period(settings) * _KEPT_SHARE_OF_TIME
    excess = traffic - settings.max_facts * _KEPT_SHARE_OF_FACTS if too_many else 0
    going = []
    query = "SELECT id, stored, size * traffic FROM batches ORDER BY stored, id"
    for number, stored, counted in database.execute(query):
        if stored < cutoff or (counted and excess > 0):
            going.append(number)
            excess -= counted
    return going


def evict(database: Database, settings: StateSettings, losses: Mapping[int, int]) -> None:
    """Delete the records that have expired, and the batches in `losses` (see `Mirror.losses`)."""
    database.count(
        "evicted", sum(n for number, n in losses.items() if log.delete(database, number))
    )
    cutoff = time.time_ns() - period(settings)
    if expired := database.execute("SELECT DISTINCT kind FROM records WHERE touched < ?", cutoff):
        database.execute("DELETE FROM records WHERE touched < ?", cutoff)
        database.count("revision")
        if (quarantine.CASES.kind,) in expired:
            quarantine.drop_unclaimed_graphs(database)


def count_evicted(database: Database) -> int:
    return database.counter("evicted")


def with_evictions(database: Database, coverage: Coverage) -> Coverage:
    """`coverage` with a gap for all that was ever evicted."""
    evicted = count_evicted(database)
    gap = Gap(
        "evicted",
        "passed the retention limit, so later traffic was not compared with them",
        "raise state.retention_days or state.max_facts to remember more",
        evicted,
        "fact",
    )
    others = (other for other in coverage.gaps if other.kind != gap.kind)
    return structs.replace(coverage, gaps=(*others, gap)) if evicted else coverage
