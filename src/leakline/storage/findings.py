"""The stored findings, and the report that they make."""

from collections.abc import Iterable

from msgspec import Struct, structs

from leakline.model.coverage import Coverage
from leakline.model.findings import Finding, Place, RuleInfo
from leakline.model.report import SpanNode
from leakline.signals.hit import Hit
from leakline.storage.records import Records


class Stored(Struct, frozen=True, gc=False):
    finding: Finding
    """Without its excerpt or decision."""
    note: bool
    rebuilt: bool = False
    """It was made from stored hits. One from format 1 was not, and so is never withdrawn."""
    inherited: "Stored | None" = None
    """What format 1 had of it."""


FINDINGS = Records("findings", Stored)
TREES = Records("trees", tuple[SpanNode, ...])
RULES = Records("rules", RuleInfo)
COVERAGE = Records("coverage", Coverage)
"""That of the latest judgement, under the empty key."""


def trace_ids(findings: Iterable[Finding]) -> set[str]:
    return {place.trace_id for finding in findings for place in places(finding) if place.trace_id}


def places(finding: Finding) -> list[Place]:
    """Everywhere that the finding points to."""
    hops = (hop.place for hop in finding.path)
    return [place for place in (finding.origin, *hops, *finding.exposures) if place]


def without_text(hit: Hit) -> Hit:
    """The hit as it may be stored."""
    if hit.evidence is None or not hit.evidence.excerpt:
        return hit
    return structs.replace(hit, evidence=structs.replace(hit.evidence, excerpt=""))


def with_excerpt(finding: Finding, excerpt: str) -> Finding:
    if finding.evidence is None or finding.evidence.excerpt == excerpt:
        return finding
    return structs.replace(finding, evidence=structs.replace(finding.evidence, excerpt=excerpt))
