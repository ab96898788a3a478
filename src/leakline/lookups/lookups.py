"""What signals may ask of everything that was seen so far.

Every question is about some keys, so no answer needs all of history in memory, and none depends on
the order in which facts arrived. The answers include the facts that are being judged.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, cast

from leakline.config.directory import Directory
from leakline.lookups.items import Items
from leakline.lookups.labels import ITEMS, PRINCIPALS, SESSIONS
from leakline.lookups.tables import Table, TableView, Value
from leakline.model.facts import Digest, Facts, Holding, SessionUse, Standing, Text, best_standing

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from leakline.text.indexing import IndexName, TextIndexes
    from leakline.text.letters import Keys
    from leakline.text.postings import Found
    from leakline.text.reads import ReadColumns


class Lookups(ABC):
    """Also implements `text.lookups.TextLookups`, which documents the questions about text."""

    survives_fork = searches_parts = False

    @abstractmethod
    def table(self, table: Table[Value]) -> TableView[tuple[Value, ...]]:
        """The values of `table` by key."""

    @abstractmethod
    def is_empty(self, table: Table[Any]) -> bool:
        """Most tables are, in most runs, which spares a look-up for every read."""

    @abstractmethod
    def prefetch(self, table: Table[Any], keys: Iterable[Hashable]) -> None:
        """Announces look-ups. On disk, one batch of them is far quicker than each by itself."""

    @abstractmethod
    def text(self, digest: Digest | None) -> Text | None: ...

    @abstractmethod
    def texts(self, codes: Collection[int]) -> Mapping[int, Text]: ...

    @abstractmethod
    def origins(self, codes: Collection[int]) -> Mapping[int, Holding]: ...

    @abstractmethod
    def find(self, name: "IndexName", keys: "Keys") -> "Found": ...

    @abstractmethod
    def population(self, times: "NDArray[np.int64]") -> "NDArray[np.intp]": ...

    @abstractmethod
    def count_principals(self) -> int: ...

    @cached_property
    def items(self) -> Items:
        return Items(self.table(ITEMS))

    def read_columns(self, facts: Facts) -> "ReadColumns":
        """The reads that are being judged, in the form that indexing them may have made already."""
        from leakline.text.reads import ReadColumns  # a run without content needs no NumPy

        return ReadColumns(facts.reads, facts.texts)

    def first_use(self, session_id: str) -> SessionUse | None:
        """The use that makes a session someone's."""
        return next(iter(self.table(SESSIONS).get(session_id, ())), None)

    def standing(self, principal: str | None) -> Standing | None:
        """How a principal is best known, or None if they never ran a trace, read or owned a row."""
        standings = [caller.standing for caller in self.table(PRINCIPALS).get(principal, ())]
        return reduce(best_standing, standings) if standings else None

    def certain(self, owner: str, reader: str | None) -> bool:
        """Whether these are surely two people: not two sessions of one, nor ids of two schemes."""
        standing = self.standing(owner)
        return standing in ("stated", "process") and standing == self.standing(reader)


class MemoryLookups(Lookups):
    """The history of one batch of facts. A table or an index is built when it is first used."""

    survives_fork = True

    def __init__(self, facts: Facts, directory: Directory, threads: int = 1) -> None:
        self.facts = facts
        self._threads = threads
        self._directory = directory
        self._tables: dict[str, dict[Hashable, tuple[Any, ...]]] = {}

    def table(self, table: Table[Value]) -> TableView[tuple[Value, ...]]:
        return cast("TableView[tuple[Value, ...]]", self.built(table))

    def is_empty(self, table: Table[Any]) -> bool:
        return not self.built(table)

    def built(self, table: Table[Value]) -> dict[Hashable, tuple[Value, ...]]:
        if table.name not in self._tables:
            self._tables[table.name] = table.build(self.facts)
        return self._tables[table.name]

    def prefetch(self, table: Table[Any], keys: Iterable[Hashable]) -> None:
        return

    def text(self, digest: Digest | None) -> Text | None:
        return self.facts.texts.get(digest or b"")

    def texts(self, codes: Collection[int]) -> Mapping[int, Text]:
        return {code: text for code in codes if (text := self._texts_by_code.get(code))}

    def origins(self, codes: Collection[int]) -> Mapping[int, Holding]:
        return self.text_indexes.origins.of(codes) if codes else {}

    def find(self, name: "IndexName", keys: "Keys") -> "Found":
        return self.text_indexes.postings[name].find(keys)

    def population(self, times: "NDArray[np.int64]") -> "NDArray[np.intp]":
        return self._arrivals.searchsorted(times, "right")

    def count_principals(self) -> int:
        return len(self.built(PRINCIPALS))

    @cached_property
    def text_indexes(self) -> "TextIndexes":
        from leakline.text.indexing import index_texts

        return index_texts(self.facts.holdings, self._own_reads, self._directory, self._threads)

    def read_columns(self, facts: Facts) -> "ReadColumns":
        return self._own_reads if facts is self.facts else super().read_columns(facts)

    @cached_property
    def _own_reads(self) -> "ReadColumns":
        return super().read_columns(self.facts)

    @cached_property
    def _texts_by_code(self) -> dict[int, Text]:
        from leakline.text.postings import by_code

        return by_code(self.facts.texts)

    @cached_property
    def _arrivals(self) -> "NDArray[np.int64]":
        import numpy as np

        firsts = (min(c.time for c in callers) for callers in self.built(PRINCIPALS).values())
        return np.sort(np.fromiter(firsts, np.int64))
