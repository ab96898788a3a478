"""CSV that a spreadsheet opens without running, garbling or reformatting any cell."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TextIO

from leakline.report.phrases import printable

_BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel reads UTF-8 in the system's own code page."""
_KEPT_AS_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")
"""Excel shows a longer number in scientific notation, and loses digits after the fifteenth."""
_READ_AS_NUMBER_OR_DATE = re.compile(r"[\d .,:/%-]*\d[\d .,:/%-]*|\d+[eE][+-]?\d+")


def write_table(columns: Sequence[str], rows: Iterable[Iterable[str]], out: TextIO) -> None:
    if not out.isatty():
        out.write(_BYTE_ORDER_MARK)
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: str) -> str:
    cell = printable(cell)
    # A spreadsheet runs a cell that starts like a formula, even in full-width characters.
    if unicodedata.normalize("NFKC", cell).lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    # Quoting does not keep "007" from becoming 7. A string constant does, and shows no mark.
    if _READ_AS_NUMBER_OR_DATE.fullmatch(cell) and not _KEPT_AS_NUMBER.fullmatch(cell):
        return f'="{cell}"'
    return cell
