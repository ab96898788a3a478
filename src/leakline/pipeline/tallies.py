"""The coverage of a whole state, which is added up as facts arrive and expires with them."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, structs

from leakline.config.settings import Settings, StateSettings
from leakline.model.coverage import Coverage, Gap, Probing, added_up
from leakline.model.time import to_datetime
from leakline.pipeline import coverage
from leakline.rules.ruleset import RuleSet
from leakline.storage import retention
from leakline.storage.database import Database
from leakline.storage.records import Records


class Tally(Struct, frozen=True):
    counts: dict[str, int] = {}
    gaps: tuple[Gap, ...] = ()
    probes: tuple[Probing, ...] = ()
    latest: int = 0
    """The time of the newest span or read."""


_TALLIES = Records("tallies", Tally)
"""By the start of their partition."""


def total(tallies: Iterable[Tally]) -> Tally:
    counts, gaps, latest = Counter[str](), list[Gap](), 0
    probes: list[Probing] = []
    for tally in tallies:
        counts.update(tally.counts)
        gaps += tally.gaps
        probes += tally.probes
        latest = max(latest, tally.latest)
    return Tally({key: n for key, n in counts.items() if n}, added_up(gaps), tuple(probes), latest)


def add(database: Database, settings: StateSettings, stored: int, more: Tally) -> None:
    key = str(retention.partition(settings, stored))
    tally = _with_latest_probes(total([_TALLIES.get(database, key) or Tally(), more]))
    _TALLIES.put(database, key, tally, expires=False)


def expire(database: Database, before: int) -> None:
    for key in _TALLIES.all(database):
        if int(key) < before:
            _TALLIES.delete(database, key)


def of_state(database: Database) -> Tally:
    stored = _TALLIES.all(database)
    return _with_latest_probes(total(stored[key] for key in sorted(stored, key=int)))


def as_coverage(tally: Tally, principals: int, settings: Settings, rules: RuleSet) -> Coverage:
    counts, gaps = +Counter(tally.counts), [*tally.gaps, *rules.skipped]
    covered = coverage.coverage(counts, principals, gaps, tally.probes, settings)
    return structs.replace(covered, latest=to_datetime(tally.latest))


def _with_latest_probes(tally: Tally) -> Tally:
    return structs.replace(tally, probes=tuple({p.target: p for p in tally.probes}.values()))
