"""Who asks for which row, and in what order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count, zip_longest

from msgspec import structs

from leakline.config.directory import Directory
from leakline.model import access
from leakline.model.observations import Row
from leakline.sources.stores.prober.collisions import Pair, colliding_pairs
from leakline.sources.stores.prober.outsiders import Outsiders


class Plan:
    """Pairs each row with a reader who must not see it.

    Readers are the ids that label the store's rows. Such an id may be an alias, or a user where
    tenants are the boundary, so two different ids are not always kept apart. With `only`, that
    principal is the reader or the owner in every probe.
    """

    def __init__(self, rows: Sequence[Row], directory: Directory, only: str | None) -> None:
        self._directory = directory
        self._only = only and (directory.principal(only) or only)
        self._chosen: dict[str, None] = {}
        """The ids of the principal `only`."""
        self._principals_of: defaultdict[str, set[str]] = defaultdict(set)
        self._tenants_of: defaultdict[str, dict[str | None, None]] = defaultdict(dict)
        self._tenant_by_row = {row.id: row.tenant for row in rows if row.tenant}
        self.rows_of: defaultdict[str | None, list[Row]] = defaultdict(list)
        self._outsiders = Outsiders(rows if any(row.readers for row in rows) else (), directory)
        self._listed: list[Row] = []
        """Rows with an access list, each under the name of one who may read it."""
        for row in rows:
            self._add(row)
        self.owners = sorted(self._principals_of)
        for owner in self.owners:
            if not any(self._may_ask(reader, owner) for reader in self._candidates(owner)):
                self.rows_of[owner].clear()

    def owned_rows(self) -> list[Row]:
        """The rows that probes can cover. A row needs an owner to show that a query finds it."""
        return [row for owner in self.owners for row in self.rows_of[owner]] + self._listed

    def outsiders(self) -> Iterator[tuple[str, Row]]:
        """For each row with an access list, the nearest user whom it leaves out.

        Each distinct list has its turn before any has a second, so a short budget tries them all.
        """
        by_list = defaultdict[object, list[Row]](list)
        for row in self._listed:
            by_list[row.owner, row.readers].append(row)
        for row in filter(None, chain.from_iterable(zip_longest(*by_list.values()))):
            if reader := self.outsider(row):
                yield reader, row

    def outsider(self, row: Row) -> str | None:
        if self._only is None or self._is_chosen(row):
            return self._outsiders.nearest(row)
        readers = (*self._chosen, self._only)
        return next((each for each in readers if self._outsiders.excludes(row, each)), None)

    def _is_chosen(self, row: Row) -> bool:
        return self._directory.within_boundary(row.owner, row.tenant, None) == self._only

    def tenant(self, reader: str, item_id: str | None) -> str | None:
        """The tenant that a reader acts for. If they have several, the row's is preferred."""
        tenants = self._tenants_of.get(reader) or self._outsiders.tenants[reader]
        of_row = self._tenant_by_row.get(item_id or "")
        return of_row if of_row in tenants else next(iter(tenants), None)

    def may_probe_as(self, owner: str) -> bool:
        return owner in (self._principals_of if self._only is None else self._chosen)

    def collisions(self) -> list[Pair]:
        return [
            (reader, owner)
            for reader, owner in colliding_pairs(self.owners)
            if self.rows_of[owner] and self._may_ask(reader, owner)
        ]

    def rotation(self) -> Iterator[tuple[str, Row]]:
        """Yield (reader, row) pairs in rounds, with one row of each owner in each round.

        A small budget is thus spread evenly. Each round gives every owner a different reader.
        """
        owners: list[tuple[int, str | None]] = [*enumerate(self.owners), (0, None)]
        for turn in count():
            owners = [(at, owner) for at, owner in owners if turn < len(self.rows_of[owner])]
            if not owners:
                return
            for at, owner in owners:
                start = at + 1 + turn % max(1, len(self.owners) - 1)
                readers = self._candidates(owner, start)
                if reader := next((each for each in readers if self._may_ask(each, owner)), None):
                    yield reader, self.rows_of[owner][turn]

    def remaining_readers(self, asked: Collection[str]) -> Iterator[tuple[str, Row]]:
        """Yield another's row for each reader who is not yet in `asked`."""
        for reader in self.owners:
            owners = (each for each in self._partners(reader) if self.rows_of[each])
            foreign = (owner for owner in owners if self._may_ask(reader, owner))
            if reader not in asked and (owner := next(foreign, None)):
                yield reader, self.rows_of[owner][0]

    def _add(self, row: Row) -> None:
        directory = self._directory
        principal = directory.within_boundary(row.owner, row.tenant, None)
        if directory.is_shared(principal) or directory.is_service(principal):
            return
        owner = (row.owner or row.tenant) if principal else None
        if owner and principal:
            self._principals_of[owner].add(principal)
            self._tenants_of[owner][row.tenant] = None
            if principal == self._only:
                self._chosen[owner] = None
        if row.deleted or directory.is_shared(row.scope, row.session_id):
            return
        if row.readers:
            if access.EVERYONE not in row.readers:
                self._listed.append(structs.replace(row, owner=self._outsiders.insider(row)))
        else:
            self.rows_of[owner].append(structs.replace(row, owner=owner))

    def _partners(self, id: str | None) -> Sequence[str]:
        """The ids that may be on the other side of a probe from `id`."""
        return self.owners if self._only is None or id in self._chosen else [*self._chosen]

    def _candidates(self, owner: str | None, start: int = 0) -> Iterator[str]:
        readers = self._partners(owner)
        return (readers[(start + step) % len(readers)] for step in range(len(readers)))

    def _may_ask(self, reader: str, owner: str | None) -> bool:
        if self._only is not None and reader not in self._chosen and owner not in self._chosen:
            return False
        return owner is None or all(
            self._directory.apart(holder, sender)
            for holder in self._principals_of[owner]
            for sender in self._principals_of[reader]
        )
