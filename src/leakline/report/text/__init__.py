"""The report for a terminal: what happened, where, and what to check, with the verdict last."""

import os
from collections.abc import Iterable
from typing import TextIO

from leakline.model.report import Report
from leakline.report.phrases import printable
from leakline.report.text.layout import report_lines
from leakline.report.text.lines import Line

MAX_LINE = 600


def write_text(report: Report, out: TextIO, *, notes: bool) -> None:
    write_lines(report_lines(report, notes), out)


def write_lines(lines: Iterable[Line], out: TextIO) -> None:
    colour = out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for line in lines:
        # Every line passes through here, so no id can move the cursor or forge a line.
        text = printable(line.text[:MAX_LINE].rstrip(" ")) + "…" * (len(line.text) > MAX_LINE)
        print(f"\x1b[{line.style}m{text}\x1b[0m" if colour and line.style else text, file=out)
