"""Turns the records of a file or a table into rows."""

import zlib
from collections.abc import Callable, Iterable, Iterator

from leakline.model.coverage import Gap
from leakline.model.observations import Row
from leakline.sources.files.records import Record
from leakline.sources.stores.generic.cells import Cells, as_flag, as_ids, as_label, as_time
from leakline.sources.stores.generic.columns import Columns

_NO_EXTRAS = [None] * 10


def rows_of(
    records: Iterable[Record | Gap],
    source: str,
    columns: Columns,
    before: Callable[[], int] = lambda: 0,
    complete: bool = False,
) -> Iterator[Row | Gap]:
    """`columns` is made of `row_fields`. A record whose line is 0 comes from a table.

    A record may be a row already, which shows that the file has the columns that are needed.
    `before` counts the records that precede these in the source, and is called only if that is
    needed. With `complete`, it is for the caller to say which columns are missing.
    """
    cells = Cells(source, "row")
    number = empty = undated = 0
    damaged = False
    for record in records:
        if isinstance(record, Gap):
            damaged = True
            yield record
            continue
        number += 1
        if type(record.value) is Row:
            complete = True
            yield record.value
            continue
        line = record.line or None
        given_id, principal, content, written, *extras = columns.pick(record.value)
        owner, text, time = (
            cells.principal(principal, line),
            cells.text(content, line),
            cells.time(written, line),
        )
        empty += text is None and not content and not as_flag(extras[-2])
        row_id = as_label(given_id) or made_up_id(before() + number, owner, text)
        if extras == _NO_EXTRAS:
            yield Row(source, row_id, text, owner, time)
            continue
        session, tenant, scope, writer, derived_from, *lifecycle, readers = extras
        updated, document, deleted_at, deleted = lifecycle
        is_deleted = as_flag(deleted_at if deleted is None else deleted)
        deletion_time = (as_time(deleted_at) or as_time(deleted)) if is_deleted else None
        undated += is_deleted and deletion_time is None and as_flag(deleted_at)
        parent = as_label(document)
        yield Row(
            source,
            row_id,
            text,
            owner,
            time,
            session_id=as_label(session),
            tenant=as_label(tenant),
            scope=as_label(scope),
            writer=as_label(writer),
            derived_from=() if derived_from is None else as_ids(derived_from),
            deleted=is_deleted,
            readers=readers,
            updated=as_time(updated) if is_deleted or columns.has("readers") else None,
            document=None if parent == row_id else parent,
            deleted_at=deletion_time,
        )
    yield from cells.gaps()
    if undated:
        message, remedy = "had a deleted_at that cannot be read", "write times as 2026-03-01 09:30"
        yield Gap("bad_deletion_time", message, remedy, undated, "row", source, incomplete=True)
    if empty:
        message = "had no content, so only ids were judged"
        yield Gap("empty_rows", message, "check store.columns.content", empty, "row", source)
    if number and not complete:
        yield from missing_columns(source, columns)
    if not (number or damaged or complete or before()):
        remedy = "check that this is the store, and the table, that the application writes to"
        yield Gap("empty_store", "The store holds no rows", remedy, source=source)


def made_up_id(number: int, *values: object) -> str:
    """An id for a record that has none: its position, and a checksum to keep it unique."""
    return f"{number}-{zlib.crc32(ascii(values).encode()):08x}"


def missing_columns(source: str, columns: Columns) -> Iterator[Gap]:
    """Raise if the records so far cannot be judged. Yield a gap if they name no user."""
    if not columns.has("readers"):
        columns.require("principal_id", "tenant_id", "session_id")
    columns.require("content")
    if not columns.has("principal_id", "readers"):
        yield Gap(
            "no_owner_column",
            f"No column names the user. The columns are: {columns.listed()}",
            "name one with store.columns.principal_id, or use --boundary tenant or session",
            source=source,
        )
