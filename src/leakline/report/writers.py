"""The formats of a report. A new one is a file beside this one and a case below.

Only the writer that is used is imported.
"""

from typing import Literal, TextIO, TypeAlias, get_args

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.report import Report

Format: TypeAlias = Literal["text", "json", "jsonl", "sarif", "html", "atr-event"]
FORMATS: tuple[Format, ...] = get_args(Format)


def write(
    report: Report,
    format: str,
    out: TextIO,
    *,
    notes: bool = False,
    settings: Settings | None = None,
) -> None:
    """JSON and HTML always hold the notes, and ATR events never do."""
    match format:
        case "text":
            from leakline.report.text import write_text

            write_text(report, out, notes=notes)
        case "json":
            from leakline.report.json import write_json

            write_json(report, out)
        case "jsonl":
            from leakline.report.jsonl import write_jsonl

            write_jsonl(report, out, notes=notes)
        case "sarif":
            from leakline.report.sarif import write_sarif

            write_sarif(report, out, notes=notes)
        case "atr-event":
            from leakline.report.atr_event import write_atr_events

            write_atr_events(report, out)
        case "html":
            from leakline.report.html import write_html

            write_html(report, out, settings)
        case _:
            raise LeaklineError(f"unknown format '{format}'; choose from {', '.join(FORMATS)}")
