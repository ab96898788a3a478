"""Who was affected, as spreadsheets from which to write breach notices."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TextIO

from leakline.model.findings import Finding
from leakline.model.incidents import Incident
from leakline.model.report import Report
from leakline.report.phrases import place_phrase
from leakline.report.spreadsheet import write_table

COLUMNS = (
    "direction",
    "owner",
    "exposed_to",
    "first_seen",
    "last_seen",
    "exposures",
    "items",
    "origin",
    "severity",
    "signals",
    "status",
    "message",
    "finding_id",
)
NOTICE_COLUMNS = (
    "principal",
    "direction",
    "other_parties",
    "first_seen",
    "last_seen",
    "exposures",
    "items",
    "finding_ids",
    "incident_id",
)
_MOST_LISTED = 100
"""A cell holds 32,767 characters."""


def leaked(report: Report) -> list[Finding]:
    """The findings that people must be told of. A leak that was fixed still happened."""
    return [f for f in (*report.findings, *report.suppressed) if not f.dismissed]


def write_breach_csv(report: Report, principal: str, out: TextIO) -> None:
    """A row for each finding: first what `principal` lost, then what they were shown."""
    findings = [f for f in leaked(report) if principal in (f.owner, f.exposed_to)]
    findings.sort(key=lambda finding: finding.owner != principal)
    write_table(COLUMNS, (_row(finding, principal) for finding in findings), out)


def write_notice_csv(report: Report, incident: Incident, out: TextIO) -> None:
    """A row for each person who lost data in `incident`, then for each who was shown some."""
    people = defaultdict[tuple[str, str], list[Finding]](list)
    for finding in report.findings_of(incident):
        for direction, principal in (("lost", finding.owner), ("shown", finding.exposed_to)):
            if principal and not finding.dismissed:
                people[direction, principal].append(finding)
    rows = ((*_notice(*key, people[key]), incident.id) for key in sorted(people))
    write_table(NOTICE_COLUMNS, rows, out)


def _notice(direction: str, principal: str, findings: Sequence[Finding]) -> tuple[str, ...]:
    return (
        principal,
        direction,
        _listed(f.exposed_to if direction == "lost" else f.owner for f in findings),
        _moment(min((f.first_seen for f in findings if f.first_seen), default=None)),
        _moment(max((f.last_seen for f in findings if f.last_seen), default=None)),
        str(sum(len(f.exposures) for f in findings)),
        _listed(item for finding in findings for item in _items(finding)),
        _listed(finding.id for finding in findings),
    )


def _listed(names: Iterable[str | None]) -> str:
    distinct = sorted(set(filter(None, names)))
    left = len(distinct[_MOST_LISTED:])
    return "; ".join(distinct[:_MOST_LISTED]) + (f"; and {left:,} more" if left else "")


def _items(finding: Finding) -> list[str]:
    places = filter(None, [finding.origin, *finding.exposures])
    return list(dict.fromkeys(place.item_id for place in places if place.item_id))


def _row(finding: Finding, principal: str) -> tuple[str, ...]:
    return (
        "lost" if finding.owner == principal else "shown",
        finding.owner or "",
        finding.exposed_to or "",
        _moment(finding.first_seen),
        _moment(finding.last_seen),
        str(len(finding.exposures)),
        " ".join(_items(finding)),
        place_phrase(finding.origin) if finding.origin else "",
        finding.severity,
        " ".join(finding.signals),
        finding.decision.status if finding.decision else "open",
        finding.message,
        finding.id,
    )


def _moment(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if time else ""
