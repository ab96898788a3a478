"""Look-ups and filters over a report's findings. Each is built when it is first needed."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from leakline.model.findings import SEVERITIES, Finding, Place, Severity
from leakline.model.report import Report
from leakline.report.html.charts import ExposureMap, Timeline, exposure_map, timeline
from leakline.report.html.query import Query, search_form

ListName: TypeAlias = Literal["findings", "suppressed", "notes"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NEED_NO_SECOND_PARTY = frozenset({"rule", "drift", "erased"})
_SELECTIONS_KEPT = 8
"""An open page repeats its question every few seconds, and a principal's page asks three."""


class Entry(Struct, frozen=True, gc=False):
    finding: Finding
    list: ListName
    incident: str | None

    @property
    def is_leak(self) -> bool:
        """Whether people must be told of it. One that was fixed did leak."""
        return self.list != "notes" and not self.finding.dismissed


class Selection(Struct, frozen=True):
    entries: list[Entry]
    exposures: int
    lists: dict[ListName, int]
    """How many findings of each list pass the filters."""


class Principal(Struct, frozen=True, kw_only=True):
    id: str
    aliases: tuple[str, ...]
    severity: Severity
    lost: int
    """Exposures of their data."""
    readers: int
    shown: int
    """Exposures of others' data to them."""
    owners: int
    first_seen: datetime | None
    last_seen: datetime | None


class Charts(Struct, frozen=True):
    map: ExposureMap | None
    timeline: Timeline | None


def is_crossing(finding: Finding) -> bool:
    """Whether data passed between principals. One user alone can break a rule, for example."""
    if finding.owner == finding.exposed_to:
        return False
    both_known = finding.owner is not None and finding.exposed_to is not None
    return both_known or not _NEED_NO_SECOND_PARTY.issuperset(finding.signals)


def exposures_in_range(finding: Finding, query: Query) -> Sequence[Place]:
    if query.since is None and query.before is None:
        return finding.exposures
    since, before = _instant(query.since), _instant(query.before)
    return [
        place
        for place in finding.exposures
        if place.time and not ((since and place.time < since) or (before and place.time >= before))
    ]


@lru_cache(_SELECTIONS_KEPT)
def _instant(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else _EPOCH + timedelta(milliseconds=milliseconds)


class FindingIndex:
    """A server keeps it until the findings change, so that polls cost little."""

    def __init__(self, report: Report, aliases: Mapping[str, tuple[str, ...]]) -> None:
        self._report = report
        self._aliases = aliases
        self._charts: dict[str | None, Charts] = {}
        self._selections: dict[Query, Selection] = {}

    def adopt(self, report: Report) -> bool:
        """Whether `report` has the same findings. If so it replaces the one that is held.

        The next comparison is then of the same objects, which is quick.
        """
        if _lists(report) != _lists(self._report):
            return False
        self._report = report
        return True

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By finding id: those that count, then the suppressed, then the notes."""
        report = self._report
        incident_of = {
            finding: incident.id
            for incident in (*report.incidents, *report.closed_incidents)
            for finding in (*incident.findings, *incident.suppressed)
        }
        return {
            finding.id: Entry(finding, name, incident_of.get(finding.id))
            for name, findings in _lists(report).items()
            for finding in findings
        }

    @cached_property
    def signals(self) -> list[str]:
        return sorted({s for entry in self.entries.values() for s in entry.finding.signals})

    @cached_property
    def totals(self) -> dict[str, int]:
        """Of the findings that count towards the verdict."""
        crossings = [finding for finding in self._report.findings if is_crossing(finding)]
        return {
            "crossings": len(crossings),
            "exposures": sum(len(finding.exposures) for finding in self._report.findings),
            "owners": _count_known(finding.owner for finding in crossings),
            "readers": _count_known(finding.exposed_to for finding in crossings),
        }

    @cached_property
    def leaks_by_principal(self) -> dict[str, list[Finding]]:
        leaks = defaultdict[str, list[Finding]](list)
        for finding in (entry.finding for entry in self.entries.values() if entry.is_leak):
            for principal in {finding.owner, finding.exposed_to}:
                if principal is not None:
                    leaks[principal].append(finding)
        return dict(leaks)

    @cached_property
    def principals(self) -> list[Principal]:
        """The most exposed first."""
        rows = map(self.principal, self.leaks_by_principal)
        return sorted(rows, key=lambda row: (-row.lost, -row.shown, row.id))

    def principal(self, name: str) -> Principal:
        findings = self.leaks_by_principal[name]
        crossings = [finding for finding in findings if is_crossing(finding)]
        lost = [finding for finding in crossings if finding.owner == name]
        shown = [finding for finding in crossings if finding.exposed_to == name]
        return Principal(
            id=name,
            aliases=self._aliases.get(name, ()),
            severity=min((finding.severity for finding in findings), key=SEVERITIES.index),
            lost=sum(len(finding.exposures) for finding in lost),
            readers=_count_known(finding.exposed_to for finding in lost),
            shown=sum(len(finding.exposures) for finding in shown),
            owners=_count_known(finding.owner for finding in shown),
            first_seen=min((f.first_seen for f in findings if f.first_seen), default=None),
            last_seen=max((f.last_seen for f in findings if f.last_seen), default=None),
        )

    def names_of(self, *principals: str | None) -> list[str]:
        """The ids that are known, each followed by its aliases."""
        known = filter(None, principals)
        return [name for main in known for name in (main, *self._aliases.get(main, ()))]

    def resolve(self, name: str) -> str:
        """The id that findings use for `name`, which may be an alias or composed differently."""
        if name in self.leaks_by_principal:
            return name
        name = unicodedata.normalize("NFC", name)
        return next((main for main, others in self._aliases.items() if name in others), name)

    def members(self, incident: str) -> list[Finding]:
        """Like the incident's own counts, this leaves out dismissed findings unless all are."""
        entries = self._by_incident.get(incident, [])
        return [e.finding for e in entries if e.is_leak] or [e.finding for e in entries]

    def charts(self, incident: str | None = None) -> Charts:
        """Of one incident, or else of all findings that count."""
        if incident not in self._charts:
            findings = self.members(incident) if incident else self._report.findings
            crossings = [finding for finding in findings if is_crossing(finding)]
            self._charts[incident] = Charts(exposure_map(crossings), timeline(findings))
        return self._charts[incident]

    def select(self, query: Query) -> Selection:
        """The findings that pass its filters. scripts/embedded.js does the same for a file."""
        filters = structs.replace(query, page=1, size=1)
        if (selection := self._selections.get(filters)) is None:
            if len(self._selections) >= _SELECTIONS_KEPT:
                self._selections.clear()
            selection = self._selections[filters] = self._select(filters)
        return selection

    def _select(self, query: Query) -> Selection:
        """Besides a report's three lists there are "all", and "leaks" for those to notify."""
        passed = list(self.entries.values())
        for passes in self._tests(query):
            passed = list(filter(passes, passed))
        if query.list == "leaks":
            listed = [entry for entry in passed if entry.is_leak]
        else:
            listed = [entry for entry in passed if query.list in (entry.list, "all")]
        exposures = sum(len(exposures_in_range(entry.finding, query)) for entry in listed)
        return Selection(listed, exposures, dict(Counter(entry.list for entry in passed)))

    def _tests(self, query: Query) -> list[Callable[[Entry], object]]:
        principal = query.principal and self.resolve(query.principal)
        part = search_form(query.q).strip()
        is_ranged = query.since is not None or query.before is not None
        tests: list[tuple[object, Callable[[Entry], object]]] = [
            (principal, lambda e: principal in (e.finding.owner, e.finding.exposed_to)),
            (query.owner, lambda e: e.finding.owner == query.owner),
            (query.reader, lambda e: e.finding.exposed_to == query.reader),
            (query.incident, lambda e: e.incident == query.incident),
            (query.signal, lambda e: query.signal in e.finding.signals),
            (query.severity, lambda e: e.finding.severity == query.severity),
            (query.crossing is not None, lambda e: is_crossing(e.finding) == query.crossing),
            (is_ranged, lambda e: exposures_in_range(e.finding, query)),
            (part, lambda e: part in self._search_texts[e.finding.id]),
        ]
        return [test for is_asked, test in tests if is_asked]

    @cached_property
    def _by_incident(self) -> dict[str | None, list[Entry]]:
        entries = defaultdict[str | None, list[Entry]](list)
        for entry in self.entries.values():
            entries[entry.incident].append(entry)
        return dict(entries)

    @cached_property
    def _search_texts(self) -> dict[str, str]:
        def text(entry: Entry) -> str:
            finding = entry.finding
            names = self.names_of(finding.owner, finding.exposed_to)
            places = (i for p in finding.exposures for i in (p.trace_id, p.session_id, p.item_id))
            parts = finding.id, entry.incident, finding.message, *names, *places
            return search_form("\n".join(filter(None, parts)))

        return {key: text(entry) for key, entry in self.entries.items()}


def _lists(report: Report) -> dict[ListName, tuple[Finding, ...]]:
    return {"findings": report.findings, "suppressed": report.suppressed, "notes": report.notes}


def _count_known(principals: Iterable[str | None]) -> int:
    return len(set(principals) - {None})
