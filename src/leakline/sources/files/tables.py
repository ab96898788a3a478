"""CSV and its relatives, as programs and spreadsheets write them."""

import csv
import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, zip_longest

from msgspec import Struct

from leakline.model.coverage import Gap
from leakline.sources.files import gaps, limits
from leakline.sources.files.encoding import WINDOWS_FALLBACK
from leakline.sources.files.files import Input, stream_of
from leakline.sources.files.json_scanner import FENCE
from leakline.sources.files.record import Record

_DELIMITERS = ",\t;|"
_TITLE_ROWS = 30
_STRAY_NULS = 8
"""Fixed-width exports leave a few in their cells. More mean that the file is binary."""


class Header(Struct, frozen=True):
    names: list[str]
    delimiter: str
    lines: int
    """How many lines it and the titles above it take."""
    fenced: bool = False
    """It stands inside a Markdown code block."""


def find_header(head: bytes, known: Callable[[str], bool] | None) -> Header | None:
    """The first of the top rows with the most known names or, failing that, the most names."""
    if b"\0" in head.lstrip().partition(b"\n")[0] or head.count(0, 0, 1024) > _STRAY_NULS:
        return None
    # The limit is the process's own, and its default of 128 KiB is less than one long prompt.
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    text = head.decode(errors=WINDOWS_FALLBACK)
    candidates = [row for delimiter in _DELIMITERS for row in _top_rows(text, delimiter)]

    def rank(header: Header) -> tuple[int, int, int]:
        names = [name for name in header.names if name]
        matches = sum(map(known, names)) if known else 0
        return matches, min(len(names), 2) * 1000 - header.lines, len(names)

    best = max(candidates, key=rank, default=None)
    return best if best and (rank(best)[0] or len(best.names) > 1) else None


def _top_rows(text: str, delimiter: str) -> Iterator[Header]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    fenced = False
    for row in islice(rows, _TITLE_ROWS):
        fenced ^= _is_fence(row)
        yield Header([cell.strip() for cell in row], delimiter, rows.line_num, fenced)


def _is_fence(row: list[str]) -> bool:
    return len(row) == 1 and bool(FENCE.fullmatch(row[0].strip()))


def table_records(input: Input, header: Header) -> Iterator[Record | Gap]:
    """Every cell is text. Where a name is repeated, its first filled cell counts."""
    lines = _Lines(input, header.delimiter)
    rows = csv.reader(
        islice(lines, header.lines, None),
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
    )
    names = header.names
    regular = all(names) and len(set(names)) == len(names)
    in_prose = False  # past the end of the Markdown code block that the table began in
    while True:
        line = header.lines + rows.line_num + 1
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error:
            yield _broken_quotes(input.name, line, lines)
            continue
        except OverflowError as error:
            yield gaps.unreadable(input.name, f"line {line} starts a row and {error}")
            return
        finally:
            lines.row_size = lines.row_cells = 0
        fence = _is_fence(row)
        in_prose ^= fence and header.fenced
        is_prose = fence or (in_prose and len(row) != len(names))
        if is_prose or not any(map(str.strip, row)) or row == names:
            continue
        if len(row) < len(names) and not lines.last_was_ended:
            yield gaps.cut_short(input.name, line)
        elif any(row[len(names) :]):
            yield gaps.damaged(input.name, line, "it has more cells than the header has names")
        elif regular and len(row) == len(names):
            yield Record(line, dict(zip(names, row, strict=True)))
        else:
            yield Record(line, _irregular(names, row))


def _broken_quotes(source: str, line: int, lines: "_Lines") -> Gap:
    if lines.exhausted and not lines.last_was_ended:
        return gaps.cut_short(source, line)
    return gaps.damaged(source, line, "its quotation marks do not pair up")


def _irregular(names: list[str], row: list[str]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for name, cell in zip_longest(names, row, fillvalue=""):
        if name and not cells.get(name):
            cells[name] = cell
    return cells


class _Lines:
    """Lines of text, with an OverflowError once a row has taken too many."""

    def __init__(self, input: Input, delimiter: str) -> None:
        # The wrapper closes what it wraps, which may be the process's standard input.
        borrowed = stream_of(iter(partial(input.stream.read, limits.MIB), b""))
        self._text = io.TextIOWrapper(borrowed, "utf-8", WINDOWS_FALLBACK, newline="")
        self._delimiter = delimiter
        self.row_size = self.row_cells = 0
        self.last_was_ended = True
        self.exhausted = False

    def __iter__(self) -> Iterator[str]:
        while line := self._text.readline(limits.RECORD_BYTES + 1):
            self.row_size += len(line)
            if self.row_size > limits.RECORD_BYTES:
                raise OverflowError(limits.TOO_LARGE)
            self.row_cells += line.count(self._delimiter)
            if self.row_cells > limits.RECORD_VALUES:
                raise OverflowError(limits.TOO_MANY)
            self.last_was_ended = line.endswith(("\n", "\r"))
            yield line
        self.exhausted = True
