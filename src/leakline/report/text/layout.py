"""The order of the text report, and the limits that keep it short however much was found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from leakline.model.coverage import Coverage, Gap
from leakline.model.findings import Finding
from leakline.model.grouping import group
from leakline.model.report import Report, is_partial
from leakline.report.phrases import counted, gap_sentence, probing_sentence, summary
from leakline.report.text.finding import finding_lines
from leakline.report.text.incident import incident_lines
from leakline.report.text.lines import BOLD, DIM, GREEN, INDENT, RED, YELLOW, Line, prose

MAX_INCIDENTS = 10
MAX_PER_INCIDENT = 3
"""Applies once there are more findings than `MAX_INCIDENTS`."""
MAX_GAPS_PER_KIND = 5

_VERDICT_STYLES = {"leak": RED, "clean": GREEN, "unchecked": YELLOW}
_WHERE_ALL_ARE = "(--format html or json lists all)"


def report_lines(report: Report, notes: bool) -> Iterator[Line]:
    yield from _incidents(report)
    if notes:
        yield from _notes(report.notes)
    yield from coverage_lines(report.coverage)
    yield Line(summary(report), YELLOW if is_partial(report) else _VERDICT_STYLES[report.verdict])
    hidden = []
    if report.notes and not notes:
        hidden.append(f"{counted(len(report.notes), 'note')} (--notes)")
    if report.suppressed:
        hidden.append(f"{counted(len(report.suppressed), 'suppressed finding')} (--format json)")
    if hidden:
        yield Line(f"Not shown: {', '.join(hidden)}.", DIM)


def _incidents(report: Report) -> Iterator[Line]:
    limit = MAX_PER_INCIDENT if len(report.findings) > MAX_INCIDENTS else MAX_INCIDENTS
    by_id = {finding.id: finding for finding in report.findings}
    for incident in report.incidents[:MAX_INCIDENTS]:
        # A lone finding's own advice is the more exact.
        lone = by_id[incident.findings[0]] if len(incident.findings) == 1 else None
        yield from incident_lines(incident, lone.advice if lone else incident.advice)
        yield Line()
        for key in incident.findings[:limit]:
            yield from finding_lines(by_id[key], by_id[key].severity)
            yield Line()
        yield from _more(len(incident.findings[limit:]), "finding", "in this incident")
    if rest := report.incidents[MAX_INCIDENTS:]:
        left = counted(sum(len(incident.findings) for incident in rest), "finding")
        yield Line(f"and {left} in {counted(len(rest), 'other incident')} {_WHERE_ALL_ARE}", DIM)
        yield Line()


def _notes(notes: Sequence[Finding]) -> Iterator[Line]:
    """A few of each kind. Notes are no incidents, but they repeat in the same way."""
    limit = MAX_PER_INCIDENT if len(notes) > MAX_INCIDENTS else MAX_INCIDENTS
    by_id, kinds = {note.id: note for note in notes}, group(notes)
    shown = [by_id[key] for kind in kinds[:MAX_INCIDENTS] for key in kind.findings[:limit]]
    for note in shown:
        yield from finding_lines(note, "note")
        yield from prose(note.advice, BOLD)
        yield Line()
    yield from _more(len(notes) - len(shown), "note", "in all")


def _more(count: int, noun: str, where: str) -> Iterator[Line]:
    if count:
        yield Line(f"{INDENT}and {counted(count, f'more {noun}')} {where} {_WHERE_ALL_ARE}", DIM)
        yield Line()


def coverage_lines(coverage: Coverage) -> Iterator[Line]:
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
