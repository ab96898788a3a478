"""The tables of who is who and whose each item and session is. None of them needs any content."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from leakline.lookups.tables import Table
from leakline.model.facts import Caller, Facts, Holding, Read, SessionUse, best_standing
from leakline.text.times import held_since, served_at


def rows_among(holdings: Iterable[Holding]) -> list[Holding]:
    return [holding for holding in holdings if holding.basis in ("row", "write")]


def _versions(facts: Facts) -> Iterator[tuple[str, Holding]]:
    return ((row.item_id, row) for row in rows_among(facts.holdings) if row.item_id is not None)


def _items_named(facts: Facts) -> Iterator[tuple[str, Holding | Read]]:
    yield from _versions(facts)
    yield from ((source, row) for row in facts.holdings for source in row.derived_from)
    yield from ((read.item_id, read) for read in facts.reads if read.item_id is not None)


def _changes_labels(versions: Sequence[Holding], new: Holding) -> bool:
    """An owner who only edits their row changes nothing for those who read it before."""

    def labels(row: Holding) -> tuple[object, ...]:
        return row.scope, row.writer, row.derived_from, row.deleted, row.deleted_at, row.readers

    own = (version for version in versions if version.principal == new.principal)
    last = max(own, key=lambda version: (version.seen or 0, version.time or 0), default=None)
    return last is None or labels(last) != labels(new)


ITEMS = Table("items", Holding, _versions, needs=_items_named, matters=_changes_labels)
"""By item id, every version of every item with that id."""


def _derived_rows(facts: Facts) -> Iterator[tuple[Hashable, Holding]]:
    derived = (row for row in facts.holdings if row.derived_from and row.text)
    return (((row.principal, row.text), row) for row in derived)


def _texts_read(facts: Facts) -> Iterator[tuple[Hashable, Read]]:
    return (((read.principal, read.text), read) for read in facts.reads if read.text)


DERIVED_BY_TEXT = Table("derived_by_text", Holding, _derived_rows, needs=_texts_read)
"""By owner and text, the rows that say which other rows they were made from."""


def _uses(facts: Facts) -> Iterator[tuple[str, SessionUse]]:
    return ((use.session_id, use) for use in facts.sessions)


def _first_use(uses: Sequence[SessionUse]) -> list[SessionUse]:
    """A session is theirs who had it with the fewest changes of id above it, and then earliest."""

    def precedence(use: SessionUse) -> tuple[bool, int, int, str, str]:
        return use.anonymous, use.changes, use.time or 0, use.principal, use.trace_id or ""

    return [min(uses, key=precedence)]


SESSIONS = Table("sessions", SessionUse, _uses, needs=_uses, keep=_first_use)
"""By session id, the use that makes it someone's."""


def _appearances(facts: Facts) -> Iterator[tuple[str, Caller]]:
    yield from ((caller.principal, caller) for caller in facts.callers)
    earliest: dict[tuple[str, str | None], int] = {}
    for principal, trace_id, time in _named_directly(facts):
        if principal and time < earliest.setdefault((principal, trace_id), time):
            earliest[principal, trace_id] = time
    for (principal, trace_id), time in earliest.items():
        yield principal, Caller(principal, "stated", time, trace_id)


def _named_directly(facts: Facts) -> Iterator[tuple[str | None, str | None, int]]:
    """Principals in stores and logs. A trace's callers come with a standing of their own."""
    for read in facts.reads:
        if read.read_id is not None or not read.trace_id:
            yield read.principal, None, served_at(read)
    yield from ((use.principal, None, use.time or 0) for use in facts.sessions if not use.trace_id)
    for row in rows_among(facts.holdings):
        yield row.principal, row.trace_id, held_since(row)
        if row.basis == "write" and not row.trace_id:
            yield row.writer, None, held_since(row)


def _principals_named(facts: Facts) -> Iterator[tuple[str, Caller | Holding | Read]]:
    yield from ((caller.principal, caller) for caller in facts.callers)
    yield from ((read.named_owner, read) for read in facts.reads if read.named_owner)
    yield from ((row.writer, row) for row in facts.holdings if row.writer)


def _earliest_by_standing(callers: Sequence[Caller]) -> Iterable[Caller]:
    latest_first = sorted(callers, key=lambda each: (each.time, each.trace_id or ""), reverse=True)
    return {caller.standing: caller for caller in latest_first}.values()


def _improves_standing(callers: Sequence[Caller], new: Caller) -> bool:
    return all(best_standing(old.standing, new.standing) != old.standing for old in callers)


PRINCIPALS = Table(
    "principals",
    Caller,
    _appearances,
    needs=_principals_named,
    keep=_earliest_by_standing,
    matters=_improves_standing,
)
"""Those who ran a trace, read or own a row. An owner that only a record names is not among them."""

LABEL_TABLES = (ITEMS, DERIVED_BY_TEXT, SESSIONS, PRINCIPALS)
