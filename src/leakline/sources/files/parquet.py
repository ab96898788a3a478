"""Parquet, a batch of rows at a time."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from leakline.model.coverage import Gap
from leakline.model.errors import LeaklineError
from leakline.sources.files import gaps, limits
from leakline.sources.files.files import Input
from leakline.sources.files.record import Record
from leakline.sources.files.values import plain

_BATCH_ROWS = 512


def is_parquet(head: bytes) -> bool:
    return head.startswith(b"PAR1")


def parquet_records(input: Input) -> Iterator[Record | Gap]:
    """Rows hold JSON values only: maps come as dicts and times as ISO text."""
    if input.stream.seekable():
        yield from _rows(input.stream, input.name)
        return
    # Parquet keeps its index at the end. The copy has no name and is private to this process.
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(input.stream, copy)
        yield from _rows(copy, input.name)


def _rows(stream: BinaryIO, source: str) -> Iterator[Record | Gap]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise LeaklineError.missing_extra("parquet", f"{source}: reading Parquet") from None
    number, size = 0, stream.seek(0, io.SEEK_END)
    try:
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        if limits.too_compressed(size, unpacked):
            yield gaps.unreadable(source, limits.TOO_COMPRESSED)
            return
        for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
            for cells in zip(*map(_cells, batch.columns), strict=True):
                number += 1
                yield _record(source, number, dict(zip(batch.schema.names, cells, strict=True)))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError, KeyError):
        yield gaps.unreadable(
            source, f"its Parquet data is damaged or cut short at row {number + 1}"
        )


def _cells(column: Any) -> list[Any]:
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):
        # Arrow holds UTC whatever the zone, and a datetime would lose the nanoseconds.
        column = column.cast(pyarrow.timestamp(column.type.unit)).cast(pyarrow.string())
    cells: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    return cells


def _record(source: str, number: int, row: dict[str, Any]) -> Record | Gap:
    try:
        return Record(number, plain(row))
    except ValueError as error:
        return gaps.damaged(source, number, str(error))
