"""The numbers behind the page's two charts. Their size does not grow with the findings."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from leakline.model.findings import Finding, Severity
from leakline.report.phrases import counted

_MAP_ROWS = 8
_FEWEST_BARS, _MOST_BARS = 24, 60
_INTERVALS = tuple(
    (noun if count == 1 else counted(count, noun), count * seconds)
    for noun, seconds, counts in (
        ("second", 1, (1, 5, 15)),
        ("minute", 60, (1, 5, 15)),
        ("hour", 3600, (1, 3, 6, 12)),
        ("day", 86_400, (1, 2, 7, 30, 90, 365, 3650, 73_000)),
    )
    for count in counts
)


class MapRow(Struct, frozen=True):
    id: str | None
    exposures: int
    pooled: int = 0
    """How many principals the row stands for, if it is the pool of those not named."""


class ExposureMap(Struct, frozen=True):
    owners: list[MapRow]
    readers: list[MapRow]
    lines: list[tuple[int, int, int]]
    """The owner's row, the reader's row and the number of exposures, most first."""


class Timeline(Struct, frozen=True):
    interval: str
    step: int
    """The length of a bar in milliseconds."""
    start: int
    length: int
    """The number of bars, counting empty ones."""
    bars: dict[int, dict[Severity, int]]
    undated: int


def exposure_map(findings: Sequence[Finding]) -> ExposureMap | None:
    """Who was exposed to whom. Each side names its most exposed principals and pools the rest."""
    if not findings:
        return None
    by_owner, by_reader = Counter[str | None](), Counter[str | None]()
    for finding in findings:
        by_owner[finding.owner] += len(finding.exposures)
        by_reader[finding.exposed_to] += len(finding.exposures)
    (owners, owner_rows), (readers, reader_rows) = _map_side(by_owner), _map_side(by_reader)
    lines, pool = Counter[tuple[int, int]](), _MAP_ROWS - 1
    for finding in findings:
        ends = owner_rows.get(finding.owner, pool), reader_rows.get(finding.exposed_to, pool)
        lines[ends] += len(finding.exposures)
    return ExposureMap(owners, readers, [(*ends, count) for ends, count in lines.most_common()])


def _map_side(exposures: Counter[str | None]) -> tuple[list[MapRow], dict[str | None, int]]:
    named = exposures.most_common(_MAP_ROWS if len(exposures) <= _MAP_ROWS else _MAP_ROWS - 1)
    rows = [MapRow(*entry) for entry in named]
    if pooled := len(exposures) - len(named):
        rows.append(MapRow(None, exposures.total() - sum(row.exposures for row in rows), pooled))
    return rows, {principal: row for row, (principal, _) in enumerate(named)}


def timeline(findings: Sequence[Finding]) -> Timeline | None:
    """Exposures by interval and severity, or None if none has a time."""
    times, undated = defaultdict[Severity, list[float]](list), 0
    for finding in findings:
        for place in finding.exposures:
            if place.time:
                times[finding.severity].append(place.time.timestamp())
            else:
                undated += 1
    if not times:
        return None
    first, last = min(map(min, times.values())), max(map(max, times.values()))
    name, step = next(each for each in _INTERVALS if (last - first) / each[1] < _MOST_BARS)
    needed = int(last // step - first // step) + 1
    start = int(first // step) - max(0, (_FEWEST_BARS - needed) // 2)
    bars = defaultdict[int, dict[Severity, int]](dict)
    for severity, moments in times.items():
        for slot, count in Counter(moment // step for moment in moments).items():
            bars[int(slot) - start][severity] = count
    length = max(needed, _FEWEST_BARS)
    return Timeline(name, step * 1000, start * step * 1000, length, dict(bars), undated)
