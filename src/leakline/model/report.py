"""The result of a run."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from leakline.model.coverage import Coverage
from leakline.model.findings import Decision, Finding, RuleInfo
from leakline.model.grouping import group
from leakline.model.incidents import Incident

Verdict: TypeAlias = Literal["leak", "clean", "unchecked"]


class SpanNode(Struct, frozen=True, omit_defaults=True, gc=False):
    """A span of a trace that has a finding, with the identities that it stated or inherited."""

    span_id: str
    parent_id: str | None = None
    name: str = ""
    kind: str | None = None
    user: str | None = None
    session: str | None = None
    service: str | None = None
    start: datetime | None = None
    end: datetime | None = None


class Report(Struct, frozen=True, kw_only=True):
    schema_version: int = 1
    verdict: Verdict
    principal: str | None = None
    """Set if the report holds only what this principal lost or was shown."""
    incidents: tuple[Incident, ...] = ()
    """One for each likely bug behind `findings`, worst first."""
    closed_incidents: tuple[Incident, ...] = ()
    """Those whose findings are all suppressed."""
    findings: tuple[Finding, ...] = ()
    """Worst first."""
    notes: tuple[Finding, ...] = ()
    """Suspicious, but with an innocent reading."""
    suppressed: tuple[Finding, ...] = ()
    """Findings that someone ruled fixed, false or intended."""
    coverage: Coverage = Coverage()
    rules: tuple[RuleInfo, ...] = ()
    traces: dict[str, tuple[SpanNode, ...]] = {}
    """The span trees of the traces that findings name, each parent before its children."""

    def __post_init__(self) -> None:
        """Incidents follow from the findings, so no caller has to supply them.

        Grouping takes time, so incidents that already hold as many findings are kept.
        """
        held = (len(i.findings) + len(i.suppressed) for i in self.incidents + self.closed_incidents)
        if sum(held) != len(self.findings) + len(self.suppressed):
            incidents = group((*self.findings, *self.suppressed), self.coverage.latest)
            for name, value in _by_status(incidents).items():
                structs.force_setattr(self, name, value)

    def decided(self, decisions: Mapping[str, Decision]) -> "Report":
        """This report with `decisions`, by finding id, applied."""
        ruled = [
            structs.replace(f, decision=decisions[f.id]) if f.id in decisions else f
            for f in (*self.findings, *self.suppressed)
        ]
        findings = tuple(f for f in ruled if not f.suppressed)
        return structs.replace(
            self,
            verdict=verdict(bool(findings), self.coverage),
            findings=findings,
            suppressed=tuple(f for f in ruled if f.suppressed),
            **_by_status(group(ruled, self.coverage.latest)),
        )

    def findings_of(self, incident: Incident) -> list[Finding]:
        """An incident's findings, worst first, and then its suppressed ones."""
        members = {*incident.findings, *incident.suppressed}
        return [f for f in (*self.findings, *self.suppressed) if f.id in members]

    def about(self, principal: str) -> "Report":
        """Only what `principal` lost or was shown."""

        def involves(finding: Finding) -> bool:
            return principal in (finding.owner, finding.exposed_to)

        findings = tuple(filter(involves, self.findings))
        traced = {place.trace_id for finding in findings for place in finding.exposures}
        everything = (*self.findings, *self.suppressed)
        return structs.replace(
            self,
            verdict=verdict(bool(findings), self.coverage),
            principal=principal,
            findings=findings,
            notes=tuple(filter(involves, self.notes)),
            suppressed=tuple(filter(involves, self.suppressed)),
            traces={key: nodes for key, nodes in self.traces.items() if key in traced},
            **_by_status(group(everything, self.coverage.latest, only=involves)),
        )


def is_partial(report: Report) -> bool:
    """Nothing was found, but not everything was judged in full. It is never shown as clean."""
    return report.verdict == "clean" and report.coverage.complete < 1


def _by_status(incidents: Sequence[Incident]) -> dict[str, tuple[Incident, ...]]:
    return {
        "incidents": tuple(incident for incident in incidents if incident.findings),
        "closed_incidents": tuple(incident for incident in incidents if not incident.findings),
    }


def verdict(found: bool, coverage: Coverage) -> Verdict:
    if found:
        return "leak"
    judged = coverage.judged_traces or coverage.judged_items or coverage.judged_reads
    # Sound rows say nothing of traces or reads of which not one could be judged.
    unseen = (coverage.traces or coverage.reads) and not (
        coverage.judged_traces or coverage.judged_reads
    )
    failed = any(gap.error for gap in coverage.gaps)
    return "clean" if judged and not (unseen or failed) else "unchecked"
