"""Cuts a large input into stretches of equal cost, one for each process that will read it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

from msgspec import Struct

from leakline.config.settings import Settings
from leakline.model.errors import LeaklineError
from leakline.model.observations import RawSpan
from leakline.processes import allowed_processes
from leakline.sources.files.parts import Part, can_split, split

Piece: TypeAlias = str | Part
"""A whole file, or some of its lines."""

_COST_PER_PROCESS = 32 << 20
"""With less to do, a process takes longer to start than it saves. The unit of cost is the time to
read the ids in one byte of traces."""
_CONTENT_COST = 3
_ROW_COST = 12
"""These two are measured: the cost of a byte of traces with their content, and of a store."""
_PIECES_PER_STRETCH = 64


class Stretch(Struct, frozen=True):
    rows: list[Part] = []
    traces: list[Piece] = []


def stretches(
    store: str | None, paths: Sequence[str], settings: Settings, besides: str | None = None
) -> list[Stretch]:
    """The rows of the file `store` and then the traces at `paths`, in order.

    `besides` is a log of reads that the first process also takes, so its stretch is shorter.
    Gives no stretch where one process should read everything.
    """
    if settings.state.dir or not all(Path(path).is_file() for path in paths):
        return []  # a run with state must see every span, and a pipe can be read only here
    trace_cost = _CONTENT_COST if settings.content else 1
    done = _ROW_COST * _size(besides)
    total = done + _ROW_COST * _size(store) + trace_cost * sum(map(_size, paths))
    wanted = settings.workers or total // _COST_PER_PROCESS
    if wanted <= 1 or (count := min(wanted, allowed_processes(settings.workers))) == 1:
        return []
    share = total // count + 1
    cut = [Stretch() for _ in range(count)]

    def stretch_for(cost: int) -> Stretch:
        nonlocal done
        done += cost
        return cut[min(count - 1, (done - cost // 2) // share)]

    for part in split(store, share // _ROW_COST // _PIECES_PER_STRETCH + 1) if store else ():
        stretch_for(_ROW_COST * _size(part)).rows.append(part)
    for piece in _pieces(paths, share // trace_cost):
        stretch_for(trace_cost * _size(piece)).traces.append(piece)
    return [
        Stretch([_joined(each.rows)] if each.rows else [], [*_joined_by_file(each.traces)])
        for each in cut
    ]


def _pieces(paths: Sequence[str], stretch_bytes: int) -> Iterator[Piece]:
    for path in paths:
        if _size(path) > stretch_bytes // 2 and _is_lines_of_spans(path):
            yield from split(path, stretch_bytes // _PIECES_PER_STRETCH + 1)
        else:
            yield path


def _joined_by_file(pieces: list[Piece]) -> Iterator[Piece]:
    for path, run in groupby(pieces, lambda piece: piece.path if type(piece) is Part else piece):
        parts = [piece for piece in run if isinstance(piece, Part)]
        yield _joined(parts) if parts else path


def _joined(parts: list[Part]) -> Part:
    return Part(parts[0].path, parts[0].start, parts[-1].end)


def _is_lines_of_spans(path: str) -> bool:
    from leakline.sources.traces.formats import read_traces

    with suppress(LeaklineError):  # whoever reads the whole file will report it
        return can_split(path) and isinstance(next(read_traces(path), None), RawSpan)
    return False


def _size(piece: Piece | None) -> int:
    if isinstance(piece, Part):
        return piece.end - piece.start
    with suppress(OSError):
        return Path(piece).stat().st_size if piece else 0
    return 0
