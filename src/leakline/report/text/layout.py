"""The order of the text report, and the limits that keep it short however much was found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from leakline.model.coverage import Coverage, Gap
from leakline.model.findings import Finding
from leakline.model.report import Report, is_partial
from leakline.report.causes import Cause, by_cause
from leakline.report.phrases import counted, gap_sentence, probing_sentence, summary
from leakline.report.text.finding import finding_lines
from leakline.report.text.lines import BOLD, DIM, GREEN, INDENT, RED, YELLOW, Line, moment, prose

MAX_CAUSES = 10
MAX_PER_CAUSE = 3
"""Applies once there are more findings than `MAX_CAUSES`."""
MAX_GAPS_PER_KIND = 5

_VERDICT_STYLES = {"leak": RED, "clean": GREEN, "unchecked": YELLOW}
_WHERE_ALL_ARE = "(--format html or json lists all)"


def report_lines(report: Report, notes: bool) -> Iterator[Line]:
    yield from _findings(report.findings, "finding")
    if notes:
        yield from _findings(report.notes, "note")
    yield from _coverage(report.coverage)
    yield Line(summary(report), YELLOW if is_partial(report) else _VERDICT_STYLES[report.verdict])
    hidden = []
    if report.notes and not notes:
        hidden.append(f"{counted(len(report.notes), 'note')} (--notes)")
    if report.suppressed:
        hidden.append(f"{counted(len(report.suppressed), 'suppressed finding')} (--format json)")
    if hidden:
        yield Line(f"Not shown: {', '.join(hidden)}.", DIM)


def _findings(findings: Sequence[Finding], noun: str) -> Iterator[Line]:
    causes = by_cause(findings)
    limit = MAX_PER_CAUSE if len(findings) > MAX_CAUSES else MAX_CAUSES
    for cause in causes[:MAX_CAUSES]:
        yield from _cause(cause, noun, limit)
    if rest := causes[MAX_CAUSES:]:
        left = counted(sum(len(cause.findings) for cause in rest), noun)
        yield Line(f"and {left} with {counted(len(rest), 'other cause')} {_WHERE_ALL_ARE}", DIM)
        yield Line()


def _cause(cause: Cause, noun: str, limit: int) -> Iterator[Line]:
    """Advice that the findings shown all share is given once, in its heading."""
    advice = {finding.advice for finding in cause.findings[:limit]}
    shared = advice.pop() if len(cause.findings) > 1 and len(advice) == 1 else ""
    if len(cause.findings) > 1:
        yield Line(f"cause {cause.name}: {_extent(cause, noun)}", BOLD)
        yield from prose(shared, BOLD)
        yield Line()
    for finding in cause.findings[:limit]:
        yield from finding_lines(finding, "note" if noun == "note" else finding.severity)
        yield from prose("" if shared else finding.advice, BOLD)
        yield Line()
    if left := len(cause.findings[limit:]):
        more = counted(left, f"more {noun}")
        yield Line(f"{INDENT}and {more} with this cause {_WHERE_ALL_ARE}", DIM)
        yield Line()


def _extent(cause: Cause, noun: str) -> str:
    counts = {
        noun: len(cause.findings),
        "exposure": cause.exposures,
        "owner": len(cause.owners),
        "reader": len(cause.readers),
    }
    since = f", since {moment(cause.first_seen)} UTC" if cause.first_seen else ""
    return ", ".join(counted(count, what) for what, count in counts.items() if count) + since


def _coverage(coverage: Coverage) -> Iterator[Line]:
    kinds = defaultdict(list)
    for gap in sorted(coverage.gaps, key=lambda gap: not gap.error):
        kinds[gap.kind, gap.error, gap.remedy].append(gap)
    for gaps in kinds.values():
        yield from _gaps(gaps)
    for probing in coverage.probes:
        yield Line(f"probe {probing_sentence(probing)}")
        if probing.uncovered:
            yield Line(f"{INDENT}not covered, among others: {', '.join(probing.uncovered[:5])}")
    if kinds or coverage.probes:
        yield Line()


def _gaps(gaps: list[Gap]) -> Iterator[Line]:
    """Gaps of one kind, which share a remedy."""
    label, style = ("error", RED) if gaps[0].error else ("gap", YELLOW)
    for gap in gaps[:MAX_GAPS_PER_KIND]:
        yield Line(f"{label:<5} {gap_sentence(gap)}", style)
    if left := len(gaps[MAX_GAPS_PER_KIND:]):
        yield Line(f"{INDENT}and {left:,} more of this kind", DIM)
    yield from prose(gaps[0].remedy)
