"""The result of a run."""

from collections.abc import Mapping
from datetime import datetime
from typing import Literal, TypeAlias

from msgspec import Struct, structs

from leakline.model.coverage import Coverage
from leakline.model.findings import Decision, Finding, RuleInfo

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
    findings: tuple[Finding, ...] = ()
    """Worst first."""
    notes: tuple[Finding, ...] = ()
    """Suspicious, but with an innocent reading."""
    suppressed: tuple[Finding, ...] = ()
    """Findings that someone ruled false or intended."""
    coverage: Coverage = Coverage()
    rules: tuple[RuleInfo, ...] = ()
    traces: dict[str, tuple[SpanNode, ...]] = {}
    """The span trees of the traces that findings name, each parent before its children."""

    def decided(self, decisions: Mapping[str, Decision]) -> "Report":
        """This report with `decisions`, by finding id, applied."""
        ruled = [
            structs.replace(finding, decision=decisions.get(finding.id, finding.decision))
            for finding in (*self.findings, *self.suppressed)
        ]
        findings = tuple(f for f in ruled if not (f.decision and f.decision.suppresses))
        return structs.replace(
            self,
            verdict=verdict(bool(findings), self.coverage),
            findings=findings,
            suppressed=tuple(f for f in ruled if f.decision and f.decision.suppresses),
        )

    def about(self, principal: str) -> "Report":
        """Only what `principal` lost or was shown."""

        def involving(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
            return tuple(f for f in findings if principal in (f.owner, f.exposed_to))

        findings = involving(self.findings)
        traced = {place.trace_id for finding in findings for place in finding.exposures}
        return structs.replace(
            self,
            verdict=verdict(bool(findings), self.coverage),
            findings=findings,
            notes=involving(self.notes),
            suppressed=involving(self.suppressed),
            traces={key: nodes for key, nodes in self.traces.items() if key in traced},
        )


def is_partial(report: Report) -> bool:
    """Nothing was found, but not everything was judged in full. It is never shown as clean."""
    return report.verdict == "clean" and report.coverage.complete < 1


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
