"""What a partition adds to the tables, round by round."""

from collections.abc import Iterator, Mapping
from typing import Any

from leakline.cluster.tables import Entry, Name, Shard, pool
from leakline.cluster.view import View
from leakline.ledger.ledger import Ledger, rows_among
from leakline.signals.showings import serving_order


def labels(view: View) -> Iterator[Entry]:
    facts, own = view.traced.facts, Ledger(view.directory)
    own.add_labels(facts, view.traced.callers)
    own.index.add_typists(facts.holdings)
    served: Shard = {}
    reads = (read for read in facts.reads if read.text)
    pool(served, ((("served", (r.principal, r.text)), serving_order(r)) for r in reads))
    yield from _entries("principal", own.principals)
    yield from _entries("item", own.items.versions)
    yield from _entries("session", own.sessions)
    yield from _entries("typed", own.index.typed)
    yield from served.items()


def origins(view: View) -> Iterator[Entry]:
    return _entries("origin", view.own_origins)


def suspicions(view: View) -> Iterator[Entry]:
    """What `flow` and `fragments` must know of other partitions' matches."""
    text = view.text
    yield from _entries("suspected", text.suspected)
    for scrap, found in text.cut_identifiers.items():
        yield ("cuts", scrap.reader), [(scrap, found)]
    for row in rows_among(view.traced.facts.holdings):
        if row in text.copies:
            yield ("copies", row.item_id), {row: text.copies[row]}
        if row.derived_from or row in text.copies:
            yield ("made", (row.principal, row.text)), {row.item_id}


def assemblies(view: View) -> Iterator[Entry]:
    return _entries("assembly", view.text.assemblies)


def _entries(name: Name, table: Mapping[Any, object]) -> Iterator[Entry]:
    return (((name, key), value) for key, value in table.items())
