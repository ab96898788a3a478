"""SARIF 2.1.0, within the limits of GitHub code scanning."""

import gzip
import os
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, TextIO, TypeAlias
from urllib.parse import quote

from leakline.model.coverage import Gap
from leakline.model.findings import SEVERITIES, Finding, Place, RuleInfo, Severity, Signal
from leakline.model.incidents import Incident
from leakline.model.report import Report
from leakline.report.json import encoded
from leakline.report.phrases import gap_sentence, place_phrase, printable
from leakline.version import __version__

MAX_RESULTS = 5_000
"""GitHub keeps no more."""
MAX_BYTES = 10_000_000
"""GitHub refuses a log that is larger once gzipped."""
_MAX_RELATED = 20

_Entry: TypeAlias = tuple[Finding, Incident | None]
"""A note has no incident."""

_LEVELS: dict[Severity, tuple[str, str]] = {
    "critical": ("error", "9.5"),
    "high": ("error", "8.0"),
    "medium": ("warning", "5.5"),
    "low": ("note", "3.0"),
    "informational": ("note", "1.0"),
}
"""SARIF's level, and a score in the middle of GitHub's band of the same name."""

_TITLES: dict[Signal, str] = {
    "drift": "An identity changed inside a delegation chain",
    "shared_session": "Two principals used one session",
    "provenance": "A principal was served another's item",
    "flow": "One principal's write reached another's read",
    "relabel": "An item's owner changed or disagrees with its writer",
    "recipient": "What was made for one principal was sent to another's address",
    "erased": "An item was served after its deletion",
    "content": "Text that only one principal held reached another",
    "fragments": "Pieces of one principal's item reached another",
    "semantic": "A rewording of one principal's item reached another",
    "rule": "A trace broke an ATR rule",
}


def write_sarif(report: Report, out: TextIO, *, notes: bool) -> None:
    """Suppressed findings are left out, since GitHub raises an alert for every result."""
    entries = _in_turns(report)
    entries += [(note, None) for note in report.notes if notes]
    count = min(len(entries), MAX_RESULTS)
    while True:
        log = encoded(_log(report, entries[:count], len(entries)), indent=2)
        if not count or len(log) <= MAX_BYTES or len(gzip.compress(log.encode(), 1)) <= MAX_BYTES:
            break
        count //= 2
    print(log, file=out)


def _in_turns(report: Report) -> list[_Entry]:
    """Each incident's worst finding, then each one's next, so that a cut leaves no incident out."""
    by_id = {finding.id: finding for finding in report.findings}
    queues = ([(by_id[key], each) for key in each.findings] for each in report.incidents)
    return [entry for turn in zip_longest(*queues) for entry in turn if entry]


def _log(report: Report, entries: Sequence[_Entry], total: int) -> dict[str, Any]:
    gaps = list(report.coverage.gaps)
    if len(entries) < total:
        message = f"only the first {len(entries):,} of {total:,} results are listed"
        gaps.append(Gap("truncated", message, "use --format json for all of them"))
    failed = report.verdict == "unchecked" or any(gap.error for gap in gaps)
    rules = _rules([finding for finding, _ in entries], {rule.id: rule for rule in report.rules})
    run = {
        "tool": {"driver": {"name": "Leakline", "version": __version__, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": not failed,
                "toolExecutionNotifications": [_notification(gap) for gap in gaps],
            }
        ],
        "results": [_result(*entry) for entry in entries],
        "properties": {
            "verdict": report.verdict,
            "principal": report.principal,
            "incidents": [_summary(incident) for incident in report.incidents[: len(entries)]],
            "coverage": report.coverage,
            "suppressed": [finding.id for finding in report.suppressed[:MAX_RESULTS]],
        },
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _summary(incident: Incident) -> dict[str, Any]:
    return {
        "id": incident.id,
        "title": incident.title,
        "severity": incident.severity,
        "findings": len(incident.findings),
        "owners": len(incident.owners),
        "readers": len(incident.readers),
        "first_seen": incident.first_seen,
        "last_seen": incident.last_seen,
    }


def _rule_id(finding: Finding) -> str:
    return finding.rule_ids[0] if finding.rule_ids else f"leakline/{finding.signals[0]}"


def _rules(findings: list[Finding], infos: Mapping[str, RuleInfo]) -> list[dict[str, Any]]:
    """GitHub takes severity from the rule, so each rule has that of its worst finding."""
    worst: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda f: SEVERITIES.index(f.severity)):
        worst.setdefault(_rule_id(finding), finding)
    rules = []
    for rule_id, finding in worst.items():
        title = infos[rule_id].title if rule_id in infos else _TITLES[finding.signals[0]]
        level, score = _LEVELS[finding.severity]
        rules.append(
            {
                "id": rule_id,
                "shortDescription": _message(title),
                "fullDescription": _message(f"{title}."),
                "help": _message("Each alert names the step at fault and what to check there."),
                "defaultConfiguration": {"level": level},
                "properties": {"tags": ["security", "privacy"], "security-severity": score},
            }
        )
    return rules


def _result(finding: Finding, incident: Incident | None) -> dict[str, Any]:
    places = dict.fromkeys(
        filter(None, [*finding.exposures[:1], finding.origin, *finding.exposures[1:_MAX_RELATED]])
    )
    first, *related = places or [Place("unknown")]
    text = "; ".join(filter(None, [finding.message.rstrip("."), finding.advice]))
    return {
        "ruleId": _rule_id(finding),
        "level": _LEVELS[finding.severity][0] if incident else "note",
        "message": _message(f"{incident.title}: {text}" if incident else text),
        "locations": [_location(first)],
        "relatedLocations": [{"id": n, **_location(p)} for n, p in enumerate(related, 1)],
        # GitHub matches alerts between runs by this key alone.
        "partialFingerprints": {"primaryLocationLineHash": finding.id},
        "properties": {
            "finding_id": finding.id,
            "incident_id": incident.id if incident else None,
            "signals": finding.signals,
            "severity": finding.severity,
            "confidence": finding.confidence,
            "owner": finding.owner,
            "exposed_to": finding.exposed_to,
            "exposures": len(finding.exposures),
            "references": finding.references,
        },
    }


def _notification(gap: Gap) -> dict[str, Any]:
    return {
        "level": "error" if gap.error else "warning",
        "message": _message(f"{gap_sentence(gap)} ({gap.remedy})"),
        "locations": [{"physicalLocation": _physical(gap.source, gap.line)}] if gap.source else [],
    }


def _location(place: Place) -> dict[str, Any]:
    return {"physicalLocation": _physical(place.source), "message": _message(place_phrase(place))}


def _physical(source: str, line: int | None = None) -> dict[str, Any]:
    """GitHub needs a file and a line, so a database's name is written as a relative path."""
    path = Path(source)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    return {"artifactLocation": {"uri": uri}, "region": {"startLine": line or 1}}


def _message(text: str) -> dict[str, str]:
    """In a SARIF message, brackets make a link and braces a placeholder."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return {"text": text.replace("{", "{{").replace("}", "}}")}
