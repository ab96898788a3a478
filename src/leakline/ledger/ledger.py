"""The per-key stage: what all the facts together say of each item, session id and fingerprint.

Nothing here depends on the order in which facts are added. Being served something never makes it
anyone's.
"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from leakline.config.directory import Directory
from leakline.ledger.items import Items
from leakline.ledger.tables import Lookup, Table, Value
from leakline.model.facts import (
    Digest,
    Facts,
    Holding,
    Read,
    SessionUse,
    Standing,
    Text,
    best_standing,
)

if TYPE_CHECKING:
    from leakline.ledger.text_lookups import MemoryLookups


class Ledger:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.principals: dict[str, Standing] = {}
        """Those who ran a trace, read or own a row. An owner that only a record names is not."""
        self.population = 0
        """How many principals there are. On a cluster, `principals` has only some of them."""
        self.items = Items()
        self.derived: dict[str, list[Holding]] = {}
        """By item id, the rows that were made from it."""
        self.sessions: dict[str, SessionUse] = {}
        """By session id, the use that makes it someone's."""
        self.texts: dict[Digest, Text] = {}
        self._facts = Facts()
        self._tables: dict[str, Lookup[Any]] = {}

    def table(self, table: Table[Value]) -> Lookup[tuple[Value, ...]]:
        """The values of `table` by key, over all the facts so far."""
        if table.name not in self._tables:
            self._tables[table.name] = table.build(self._facts)
        return self._tables[table.name]

    def text_lookups(self) -> "MemoryLookups":
        from leakline.ledger.text_lookups import MemoryLookups  # NumPy is slow to load

        return MemoryLookups(self._facts, self._directory, self.certain)

    def add(self, facts: Facts, callers: Mapping[str, Standing]) -> None:
        self._facts.extend(facts)
        self._tables.clear()
        self.add_labels(facts, callers)
        self.texts |= facts.texts

    def add_labels(self, facts: Facts, callers: Mapping[str, Standing]) -> None:
        """Adds all that does not depend on content."""
        for principal, standing in callers.items():
            self.principals[principal] = best_standing(standing, self.principals.get(principal))
        rows = rows_among(facts.holdings)
        self.add_rows(rows)
        for use in facts.sessions:
            self.sessions[use.session_id] = first_use(use, self.sessions.get(use.session_id, use))
        named = {read.principal for read in facts.reads if _is_direct(read)}
        named |= {use.principal for use in facts.sessions if _is_direct(use)}
        named |= {row.principal for row in rows}
        named |= {row.writer for row in rows if row.basis == "write" and not row.trace_id}
        self.principals |= {principal: "stated" for principal in named if principal}
        self.population = len(self.principals)

    def add_rows(self, rows: list[Holding]) -> None:
        self.items.add(rows)
        for row in rows:
            for source in row.derived_from:
                self.derived.setdefault(source, []).append(row)

    def certain(self, owner: str, reader: str | None) -> bool:
        """Whether these are surely two people: not two sessions of one, nor ids of two schemes."""
        standing = self.principals.get(owner)
        return standing in ("stated", "process") and standing == self.principals.get(reader or "")


def rows_among(holdings: Iterable[Holding]) -> list[Holding]:
    return [holding for holding in holdings if holding.basis in ("row", "write")]


def first_use(one: SessionUse, other: SessionUse) -> SessionUse:
    """A session is theirs who had it with the fewest changes of id above it, and then earliest."""
    return min(one, other, key=_title)


def _title(use: SessionUse) -> tuple[bool, int, int, str, str]:
    return use.anonymous, use.changes, use.time or 0, use.principal, use.trace_id or ""


def _is_direct(fact: Read | SessionUse) -> bool:
    """Logged or observed, not derived from a trace, whose callers come with their standing."""
    return not fact.trace_id or (isinstance(fact, Read) and fact.read_id is not None)
