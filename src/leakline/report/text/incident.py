"""The heading of an incident: what is wrong, how far it reaches, since when, what to check."""

from collections.abc import Iterator

from leakline.model.incidents import Incident
from leakline.report.phrases import counted
from leakline.report.text.lines import BOLD, INDENT, Line, moment, prose

_PROGRESS = {True: "still going on", False: "not seen since", None: ""}


def incident_lines(incident: Incident, advice: str) -> Iterator[Line]:
    status = "" if incident.status == "open" else f"  ({incident.status})"
    yield Line(f"incident {incident.id}  {incident.title}{status}", BOLD)
    counts = {
        "finding": len(incident.findings),
        "exposure": incident.exposures,
        "owner": len(incident.owners),
        "reader": len(incident.readers),
    }
    yield Line(INDENT + ", ".join(counted(count, noun) for noun, count in counts.items() if count))
    version = incident.first_version and f"first in version {incident.first_version}"
    if when := ", ".join(filter(None, [_period(incident), _PROGRESS[incident.ongoing], version])):
        yield Line(INDENT + when)
    yield from prose(advice, BOLD)


def _period(incident: Incident) -> str:
    first, last = incident.first_seen, incident.last_seen
    if moment(first) != moment(last):
        return f"{moment(first)} to {moment(last, first)} UTC"
    return f"{moment(first)} UTC" if first else ""
