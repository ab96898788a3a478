"""One JSON object a line, for log pipelines: each finding, then a summary."""

from typing import TextIO

from msgspec import structs

from leakline.model.report import Report
from leakline.report.json import encoded


def write_jsonl(report: Report, out: TextIO, *, notes: bool) -> None:
    kinds = {
        "finding": report.findings,
        "suppressed": report.suppressed,
        "note": report.notes if notes else (),
    }
    for kind, findings in kinds.items():
        for finding in findings:
            print(encoded({"type": kind, **structs.asdict(finding)}), file=out)
    summary = {
        "type": "summary",
        "schema_version": report.schema_version,
        "verdict": report.verdict,
        "principal": report.principal,
        "incidents": report.incidents,
        "counts": {
            "findings": len(report.findings),
            "suppressed": len(report.suppressed),
            "notes": len(report.notes),
        },
        "coverage": report.coverage,
    }
    print(encoded(summary), file=out)
