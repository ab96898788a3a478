"""Which parts to drop, and which to merge.

Time is divided into partitions by when facts were stored. Parts are merged only within one, so that
each can expire whole, and so that dropping an early holder of a key never loses a later one.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from leakline.config.settings import StateSettings
from leakline.model.coverage import Gap
from leakline.model.time import SECOND
from leakline.storage.catalog import Kind, Part
from leakline.storage.database import Database
from leakline.storage.records import Records
from leakline.storage.store import Store

_DAY = 86_400 * SECOND
_LONGEST_DAYS = 36_500
_PARTITIONS = 30
"""In one retention period. A fact may outlive the period by one partition."""
_FAN_IN = 4
"""Parts of about one size are merged when there are this many, so each byte is rewritten rarely."""
_PIECES_OF_A_LIMIT = 8
"""Eviction drops whole parts, so no merge makes one larger than this share of a limit."""

_HORIZONS = Records("horizons", int)
_EVICTED_EARLY = Records("evicted_early", int)
"""By partition, how many facts a limit pushed out before their time."""


def period(settings: StateSettings, kind: Kind = "index") -> int:
    days = min(settings.retention_days, _LONGEST_DAYS)
    return int(min(days, settings.trace_days if kind == "traffic" else days) * _DAY)


def partition(settings: StateSettings, stored: int) -> int:
    """When the partition that a time is in begins."""
    width = min(_DAY, max(1, period(settings) // _PARTITIONS))
    return stored - stored % width


def expired(parts: Sequence[Part], settings: StateSettings) -> list[Part]:
    now = time.time_ns()
    return [p for p in parts if p.contents.stored < now - period(settings, p.contents.kind)]


def over_limits(parts: Sequence[Part], settings: StateSettings) -> list[Part]:
    """The parts that must go for the rest to fit the limits: the oldest, and span trees first.

    A store's rows are never among them.
    """
    going = []
    excess_bytes = sum(part.manifest.size for part in parts) - _most_bytes(settings)
    for kind in ("traffic", "index"):
        oldest_first = [part for part in parts if part.contents.kind == kind]
        excess_facts = sum(p.contents.facts for p in oldest_first) - (
            settings.max_facts or math.inf
        )
        for part in oldest_first:
            if excess_facts > 0 or excess_bytes > 0:
                going.append(part)
                excess_facts -= part.contents.facts
                excess_bytes -= part.manifest.size
    return going


def evict(store: Store, settings: StateSettings) -> None:
    """Drops what has expired or is over a limit. Call it inside `store.committing`."""
    database, old = store.database, expired(store.parts, settings)
    store.drop(old)
    early = over_limits(store.parts, settings)
    store.drop(early)
    for part in (*old, *early):
        contents = part.contents
        name = "traffic" if contents.kind == "traffic" else "ownership"
        latest = min(contents.latest, time.time_ns())
        known = _HORIZONS.get(database, name)
        _HORIZONS.put(
            database, name, latest if known is None else max(known, latest), expires=False
        )
        database.count("evicted", contents.facts if contents.kind == "index" else 0)
        database.count("removals")
    if lost := sum(part.contents.facts for part in early if part.contents.kind == "index"):
        key = str(partition(settings, time.time_ns()))
        _EVICTED_EARLY.put(database, key, lost + (_EVICTED_EARLY.get(database, key) or 0))


def horizons(database: Database) -> tuple[int | None, int | None]:
    """The time of the latest span or read that was dropped, and that of the latest holding."""
    known = _HORIZONS.all(database)
    return known.get("traffic"), known.get("ownership")


def count_evicted(database: Database) -> int:
    return database.counter("evicted")


def gaps(database: Database) -> Iterator[Gap]:
    early = sum(_EVICTED_EARLY.all(database).values())
    if count := count_evicted(database):
        limit = "state.max_facts or state.max_megabytes" if early else "state.retention_days"
        cause = "were evicted early" if early else "passed the retention limit"
        message = f"{cause}, so later traffic was not compared with them"
        remedy = f"raise {limit} to remember more"
        yield Gap("evicted", message, remedy, early or count, "fact", incomplete=bool(early))


def next_merge(parts: Sequence[Part], settings: StateSettings, most_bytes: int) -> list[Part]:
    """Some parts that are worth merging, if there are any."""
    most_bytes = int(min(most_bytes, _most_bytes(settings) / _PIECES_OF_A_LIMIT))
    most_facts = (settings.max_facts or math.inf) / _PIECES_OF_A_LIMIT
    current = partition(settings, max((part.contents.stored for part in parts), default=0))
    groups = defaultdict[tuple[Kind, int, int], list[Part]](list)
    for part in parts:
        start = partition(settings, part.contents.stored)
        # A partition that has ended gets no more parts, so all of its small ones are merged.
        tier = int(math.log(part.manifest.size, _FAN_IN)) if start >= current else 0
        if part.manifest.size <= most_bytes // 2:
            groups[part.contents.kind, start, tier].append(part)
    for (kind, start, _), group in groups.items():
        if len(group) >= (_FAN_IN if start >= current else 2):
            limit = math.inf if kind == "rows" else most_facts
            if len(chosen := _fitting(group, most_bytes, limit)) > 1:
                return chosen
    return []


def _fitting(parts: list[Part], most_bytes: int, most_facts: float) -> list[Part]:
    """The first run of neighbours that fit in one part."""
    chosen: list[Part] = []
    size = facts = 0
    for part in parts:
        size, facts = size + part.manifest.size, facts + part.contents.facts
        if size > most_bytes or facts > most_facts:
            if len(chosen) > 1:
                break
            chosen, size, facts = [], part.manifest.size, part.contents.facts
        chosen.append(part)
    return chosen


def _most_bytes(settings: StateSettings) -> float:
    return (settings.max_megabytes or math.inf) * 1e6
