"""A log of what the retrieval path served, one read a record."""

from collections.abc import Iterator

from leakline.config.settings import StoreSettings
from leakline.model.access import GROUP, ROLE
from leakline.model.coverage import Gap
from leakline.model.observations import Served
from leakline.sources.files.access_lists import memberships
from leakline.sources.files.files import Input, open_input
from leakline.sources.files.records import is_table, records
from leakline.sources.stores.generic.cells import Cells, as_label, as_list
from leakline.sources.stores.generic.columns import Columns
from leakline.sources.stores.generic.fields import READ_PREFIX, read_fields
from leakline.sources.stores.generic.rows import made_up_id


def read_log(path: str, settings: StoreSettings) -> Iterator[Served | Gap]:
    """The reads in a file of any layout. An owner that the log claims for an item is ignored."""
    with open_input(path) as opened:
        yield from reads_in(opened, settings)


def reads_in(opened: Input, settings: StoreSettings) -> Iterator[Served | Gap]:
    source = opened.name
    columns = Columns(source, read_fields(settings.columns), READ_PREFIX, is_table(opened.head))
    cells = Cells(source, "read")
    before, number = opened.first_line - 1, 0
    for record in records(opened, columns.is_wanted):
        if isinstance(record, Gap):
            yield record
            continue
        number += 1
        given_id, reader, content, when, item, *others, roles, groups = columns.pick(record.value)
        session, tenant, via, trace_id, span_id = map(as_label, others)
        principal = cells.principal(reader, record.line)
        stated = memberships(roles, ROLE) + memberships(groups, GROUP) if roles or groups else ()
        time = cells.time(when, record.line)
        for given_item, given_text in _served(item, content):
            item_id, text = as_label(given_item), cells.text(given_text, record.line)
            yield Served(
                source,
                as_label(given_id) or made_up_id(before + number, principal, item_id, text, time),
                principal,
                item_id,
                text,
                time,
                session_id=session,
                tenant=tenant,
                via=via,
                trace_id=trace_id,
                span_id=span_id,
                roles=stated,
            )
    yield from cells.gaps()
    if number:
        columns.require("principal_id", "tenant_id", "session_id")
        columns.require("item_id", "content")
    else:
        message = "The read log holds no reads"
        yield Gap("no_reads", message, "check the file", source=source, incomplete=True)


def _served(item: object, content: object) -> list[tuple[object, object]]:
    """The (id, text) pairs in one record, which may list all the results of a search."""
    if (type(item) is str and not item.startswith("[")) or (ids := as_list(item)) is None:
        return [(item, content)]
    texts = as_list(content)
    if texts is not None and len(texts) == len(ids):
        return list(zip(ids, texts, strict=True))
    served: list[tuple[object, object]] = [(each, None) for each in ids]
    return [*served, (None, content)] if content else served
