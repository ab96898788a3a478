"""The data behind each view of the page. The server answers with it, and a file embeds it."""

import io
from collections.abc import Mapping
from functools import cached_property
from typing import TypeAlias

from msgspec import structs

from leakline.config.settings import Settings
from leakline.model.findings import Change, Finding, standing_changes
from leakline.model.incidents import Incident, revision_of
from leakline.model.report import Report, is_partial
from leakline.model.sharing import setting_for
from leakline.report.breach import write_breach_csv, write_notice_csv
from leakline.report.html.charts import timeline
from leakline.report.html.index import (
    Charts,
    Entry,
    FindingIndex,
    Principal,
    exposures_in_range,
    is_crossing,
)
from leakline.report.html.query import Page, Query, paginate, search_form

Answer: TypeAlias = dict[str, object]


class Views:
    """A view of one thing gives None if the report does not hold it.

    `held` counts each incident's sessions in quarantine, which only a server knows.
    """

    def __init__(
        self,
        report: Report,
        settings: Settings,
        index: FindingIndex,
        held: Mapping[str, int] | None = None,
    ) -> None:
        self._report = report
        self._settings = settings
        self._index = index
        self._held = held or {}

    def summary(self, query: Query) -> Answer:
        """What every view shows or needs."""
        report = self._report
        return {
            "verdict": report.verdict,
            "partial": is_partial(report),
            "principal": report.principal,
            "coverage": report.coverage,
            "main_gap": report.coverage.main_gap,
            "mechanisms": sorted({incident.mechanism for incident in report.incidents}),
            "first_seen": min(filter(None, (i.first_seen for i in report.incidents)), default=None),
            "counts": {
                "incidents": len(report.incidents),
                "closed": len(report.closed_incidents),
                "findings": len(report.findings),
                "notes": len(report.notes),
                **self._index.totals,
            },
            "signals": self._index.signals,
            "rules": {rule.id: rule.title for rule in report.rules},
            "trace_url": self._settings.report.trace_url,
        }

    def charts(self, query: Query) -> Charts:
        return self._index.charts()

    def incidents(self, query: Query) -> Page[Answer]:
        report = self._report
        listed = report.closed_incidents if query.list == "closed" else report.incidents
        return paginate(listed, query, self._incident_row)

    def incident(self, query: Query) -> Answer | None:
        if (incident := self._incidents.get(query.id)) is None:
            return None
        can_undo = incident.status != "reopened" and _can_undo(incident.history)
        charts = self._index.charts(incident.id)
        return self._incident_row(incident) | {"can_undo": can_undo, "charts": charts}

    def findings(self, query: Query) -> Answer:
        selection = self._index.select(query)
        return {
            "page": paginate(selection.entries, query, lambda each: self.finding_row(each, query)),
            "exposures": selection.exposures,
            "lists": selection.lists,
        }

    def finding_row(self, entry: Entry, query: Query) -> Answer:
        """Its count and times are those of the exposures in the query's range."""
        finding = entry.finding
        exposures = exposures_in_range(finding, query)
        times = [place.time for place in exposures if place.time]
        return {
            "id": finding.id,
            "severity": finding.severity,
            "message": finding.message,
            "owner": finding.owner,
            "exposed_to": finding.exposed_to,
            "signals": finding.signals,
            "status": finding.decision.status if finding.decision else None,
            "incident": self.incident_name(entry.incident),
            "exposures": len(exposures),
            "first_seen": min(times, default=None),
            "last_seen": max(times, default=None),
        }

    def finding(self, query: Query) -> Answer | None:
        if (entry := self._index.entries.get(query.id)) is None:
            return None
        finding = entry.finding
        return {
            "finding": finding,
            "list": entry.list,
            "crosses": is_crossing(finding),
            "incident": self.incident_name(entry.incident),
            "revision": revision_of([finding]),
            "can_undo": _can_undo(finding.history),
            "setting": setting_for([finding]),
            "traces": self._traces_of(finding),
        }

    def trace(self, query: Query) -> object:
        return self._report.traces.get(query.id)

    def principals(self, query: Query) -> Page[Principal]:
        rows = self._index.principals
        if part := search_form(query.q).strip():
            rows = [row for row in rows if part in search_form("\n".join((row.id, *row.aliases)))]
        return paginate(rows, query, lambda row: row)

    def principal(self, query: Query) -> Answer | None:
        name = self._index.resolve(query.id)
        if (findings := self._index.leaks_by_principal.get(name)) is None:
            return None
        return {"principal": self._index.principal(name), "timeline": timeline(findings)}

    def incident_csv(self, query: Query) -> str | None:
        if (incident := self._incidents.get(query.id)) is None:
            return None
        out = io.StringIO(newline="")
        write_notice_csv(self._narrowed(self._index.members(incident.id)), incident, out)
        return out.getvalue()

    def principal_csv(self, query: Query) -> str | None:
        if (findings := self._index.leaks_by_principal.get(query.id)) is None:
            return None
        out = io.StringIO(newline="")
        write_breach_csv(self._narrowed(findings), query.id, out)
        return out.getvalue()

    def incident_name(self, incident_id: str | None) -> Answer | None:
        incident = self._incidents.get(incident_id or "")
        return {"id": incident.id, "title": incident.title} if incident else None

    @cached_property
    def _incidents(self) -> dict[str, Incident]:
        return {each.id: each for each in (*self._report.incidents, *self._report.closed_incidents)}

    def _incident_row(self, incident: Incident) -> Answer:
        """Lists that grow with the incident are given as counts."""
        lists = ("owners", "readers", "findings", "suppressed")
        counts = {name: len(getattr(incident, name)) for name in lists}
        return structs.asdict(incident) | counts | {"held": self._held.get(incident.id, 0)}

    def _traces_of(self, finding: Finding) -> list[str]:
        places = *finding.exposures, *(hop.place for hop in finding.path), finding.origin
        named = dict.fromkeys(place.trace_id for place in places if place)
        return [trace for trace in named if trace and trace in self._report.traces]

    def _narrowed(self, findings: list[Finding]) -> Report:
        """A file holds an export for each principal, so none may read the whole report."""
        return structs.replace(
            self._report,
            findings=tuple(finding for finding in findings if not finding.suppressed),
            suppressed=tuple(finding for finding in findings if finding.suppressed),
            notes=(),
            traces={},
        )


def _can_undo(history: tuple[Change, ...]) -> bool:
    """A reopening is a fact, not a ruling."""
    return any(change.status != "reopened" for change in standing_changes(history)[-1:])
