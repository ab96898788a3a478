"""The stored findings, and the report that they make."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, structs

from leakline.model.coverage import Coverage
from leakline.model.findings import Decision, Finding, Place, RuleInfo, worst_first
from leakline.model.report import Report, SpanNode
from leakline.storage.database import Database
from leakline.storage.records import Records


class Stored(Struct, frozen=True, gc=False):
    finding: Finding
    """Without its excerpt or decision."""
    note: bool
    judge: bytes
    """A hash of the settings and rules that found it. No other judge may withdraw it."""
    position: int
    """How much of the log that judge had read."""


FINDINGS = Records("findings", Stored)
TREES = Records("trees", tuple[SpanNode, ...])
RULES = Records("rules", RuleInfo)
COVERAGE = Records("coverage", Coverage)
"""That of the latest judgement, under the empty key."""


def stored_report(database: Database, decisions: Mapping[str, Decision]) -> Report:
    with database.reading():
        stored = FINDINGS.all(database).values()
        named = trace_ids(each.finding for each in stored)
        report = Report(
            verdict="unchecked",
            findings=worst_first(each.finding for each in stored if not each.note),
            notes=worst_first(each.finding for each in stored if each.note),
            coverage=COVERAGE.get(database, "") or Coverage(),
            rules=tuple(rule for _, rule in sorted(RULES.all(database).items())),
            traces={key: tree for key, tree in sorted(TREES.all(database).items()) if key in named},
        )
    return report.decided(decisions)


def trace_ids(findings: Iterable[Finding]) -> set[str]:
    return {place.trace_id for finding in findings for place in places(finding) if place.trace_id}


def places(finding: Finding) -> list[Place]:
    """Everywhere that the finding points to."""
    hops = (hop.place for hop in finding.path)
    return [place for place in (finding.origin, *hops, *finding.exposures) if place]


def with_excerpt(finding: Finding, excerpt: str) -> Finding:
    if finding.evidence is None or finding.evidence.excerpt == excerpt:
        return finding
    return structs.replace(finding, evidence=structs.replace(finding.evidence, excerpt=excerpt))
