"""`flow`: one principal's write reaches another's read, whatever the label says now.

The graph's edges are the rows that a row says it was made from, the copies that `content` found,
and changes of owner.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from typing import TypeAlias

from msgspec import Struct

from leakline.config.directory import Directory
from leakline.lookups.labels import DERIVED_BY_TEXT, ITEMS
from leakline.lookups.lookups import Lookups
from leakline.model.facts import Digest, Holding, Read
from leakline.model.findings import Hop
from leakline.signals.hit import Hit, evidence, held, noun_for, place_of, subject_of
from leakline.signals.provenance import ADVICE, served_history, served_version
from leakline.signals.relabel import earlier_owners

_MOST_OWNERS = 64
"""Followed through any one row. A rolling summary of everyone would otherwise be quadratic."""
_MOST_HOPS = 12
"""Shown in a path. A longer one keeps its start and its end."""
_MERGE_ADVICE = "check the job that merges, copies or updates rows: it must keep to one owner"


class Trail(Struct, frozen=True, gc=False):
    """How an owner's data came to be in a row."""

    origin: Holding
    hops: tuple[Hop, ...]

    def then(self, hop: Hop) -> "Trail":
        return Trail(self.origin, (*self.hops[: _MOST_HOPS - 1], hop))


Copies: TypeAlias = dict[Holding, list[Holding]]
"""By row, the holdings whose text it repeats."""


class Graph:
    """For each of some rows that holds data from elsewhere, whose it is and how it got there."""

    def __init__(
        self, rows: Iterable[Holding], copies: Copies, lookups: Lookups, directory: Directory
    ) -> None:
        self._lookups = lookups
        self._derived = _lineage(rows, lookups)
        self._directory = directory
        self._trails: dict[tuple[str | None, ...], dict[str, Trail]] = {}
        self._made_by_owner = cache(partial(_group_by_owner, self._derived))
        self.by_text: dict[tuple[str | None, Digest | None], Holding] = {}
        waiting = deque(sorted(self._first_hops(copies), key=_start_order))
        while waiting:
            row, trail = waiting.popleft()
            if self._reach(row, trail):
                for made in sorted(self._made_from(row), key=subject_of):
                    waiting.append(
                        (made, trail.then(Hop("merged", made.principal, place_of(made))))
                    )

    def trails(self, row: Holding) -> dict[str, Trail]:
        """By owner."""
        return self._trails.get(self._node(row), {})

    def own_trails(self, row: Holding) -> Iterator[Trail]:
        """The row's data where it was first written."""
        earlier = list(earlier_owners(row, self._lookups))
        for first in earlier:
            yield Trail(first, (held(first), Hop("relabelled", row.principal, place_of(row))))
        if not earlier:
            yield Trail(row, (held(row),))

    def _has_namesakes(self, row: Holding) -> bool:
        """Whether other rows of its own store have its id."""
        if not self._lookups.items.is_repeated(row.item_id):
            return False
        named = self._lookups.items.named(row.item_id)
        return (named.by_store[row.source] if named.by_store else len(named.histories)) > 1

    def _store_of(self, row: Holding) -> str | None:
        """Its store, where another has a row with its id."""
        items = self._lookups.items
        is_reused = items.is_repeated(row.item_id) and items.named(row.item_id).by_store
        return row.source if is_reused else None

    def _node(self, row: Holding) -> tuple[str | None, ...]:
        return row.item_id, row.principal if self._has_namesakes(row) else None, self._store_of(row)

    def _made_from(self, row: Holding) -> list[Holding]:
        """Where each user's rows are numbered from 1, a row that names an id means its owner's."""
        if self._has_namesakes(row):
            return self._made_by_owner(row.item_id).get(row.principal, [])
        made = self._derived.get(row.item_id or "", [])
        if store := self._store_of(row):
            return [
                each for each in made if each.source == store or each.principal == row.principal
            ]
        return made

    def _first_hops(self, copies: Copies) -> Iterator[tuple[Holding, Trail]]:
        for source in self._derived:
            for history in self._lookups.items.named(source).histories:
                yield from ((history[-1], trail) for trail in self.own_trails(history[-1]))
        for row, origins in copies.items():
            copied = Hop("copied", row.principal, place_of(row))
            yield from ((row, Trail(origin, (held(origin), copied))) for origin in origins)

    def _reach(self, row: Holding, trail: Trail) -> bool:
        owner, shared = trail.origin.principal, self._directory.is_shared
        if owner is None or row.item_id is None or shared(trail.origin.scope):
            return False
        if row.principal == owner and shared(row.scope):
            return False  # the owner published it
        trails = self._trails.setdefault(self._node(row), {})
        if owner in trails or len(trails) >= _MOST_OWNERS:
            return False
        trails[owner] = trail
        if row.text and trail.hops[-1].action in ("merged", "copied"):
            self.by_text[row.principal, row.text] = row
        return True


def detect(
    rows: list[Holding], reads: list[Read], copies: Copies, lookups: Lookups, directory: Directory
) -> Iterator[Hit]:
    graph = Graph(chain(rows, _maybe_served(reads, lookups)), copies, lookups, directory)
    for row in rows:
        if row.derived_from and row.principal:
            for trail in graph.trails(row).values():
                if trail.hops[-1].action == "merged":
                    yield from _hits(trail, row, row.principal, lookups, directory)
    for read in reads if graph.by_text else [read for read in reads if read.item_id]:
        if read.principal is None:
            continue
        history = served_history(read, lookups) if read.item_id else []
        same_text = graph.by_text.get((read.principal, read.text))
        served = served_version(read, history) if history else same_text
        if served is None:
            continue
        trails = dict(graph.trails(served))
        # An earlier owner's reads may be from when the row was still theirs.
        if (
            all(v.principal != read.principal for v in history)
            or served.principal == read.principal
        ):
            trails |= {trail.origin.principal or "": trail for trail in graph.own_trails(served)}
        for trail in trails.values():
            yield from _hits(trail, read, read.principal, lookups, directory)


def _group_by_owner(
    derived: dict[str, list[Holding]], source: str
) -> dict[str | None, list[Holding]]:
    groups: dict[str | None, list[Holding]] = {}
    for made in derived.get(source, ()):
        groups.setdefault(made.principal, []).append(made)
    return groups


def _maybe_served(reads: list[Read], lookups: Lookups) -> Iterator[Holding]:
    """The rows that these reads name, and their readers' derived rows that have the same text."""
    for item_id in {read.item_id for read in reads if read.item_id}:
        yield from lookups.items.versions.get(item_id, ())
    derived = lookups.table(DERIVED_BY_TEXT)
    for read in () if lookups.is_empty(DERIVED_BY_TEXT) else reads:
        if read.text:
            yield from derived.get((read.principal, read.text), ())


def _lineage(rows: Iterable[Holding], lookups: Lookups) -> dict[str, list[Holding]]:
    """By item id, those of these rows and of their ancestors that were made from it."""
    derived: dict[str, list[Holding]] = {}
    seen = set[Holding]()
    generation = {row for row in rows if row.derived_from}
    while generation:
        seen |= generation
        for row in sorted(generation, key=repr):
            for source in row.derived_from:
                derived.setdefault(source, []).append(row)
        ids = {item_id for row in generation for item_id in (row.item_id, *row.derived_from)}
        lookups.prefetch(ITEMS, ids)
        versions = (row for item_id in ids for row in lookups.items.versions.get(item_id, ()))
        generation = {row for row in versions if row.derived_from} - seen
    return derived


def _hits(
    trail: Trail, at: Holding | Read, reader: str, lookups: Lookups, directory: Directory
) -> Iterator[Hit]:
    origin, owner = trail.origin, trail.origin.principal
    roles, user = (at.roles, at.user) if isinstance(at, Read) else ((), None)
    if owner is None or directory.may_read(origin, reader, roles, user):
        return
    what = f"{owner}'s {noun_for(origin)}"
    direct = len(trail.hops) == 1
    if isinstance(at, Holding):
        message = f"{reader}'s row {at.item_id} was made from {what}"
    elif direct:
        message = f"{reader} was served {what}"
    else:
        message = f"{reader} was served {what}, {trail.hops[-1].action} on the way"
    yield Hit(
        signal="flow",
        owner=owner,
        exposed_to=reader,
        subject=subject_of(origin),
        message=message,
        advice=ADVICE if direct else _MERGE_ADVICE,
        confidence=0.95,
        note=not lookups.certain(owner, reader),
        exposure=place_of(at),
        path=trail.hops,
        served=isinstance(at, Read),
        evidence=evidence(lookups.text(at.text), lookups.text(origin.text)),
    )


def _start_order(start: tuple[Holding, Trail]) -> tuple[int, str, str, str]:
    row, origin = start[0], start[1].origin
    return origin.time or 0, subject_of(origin), row.item_id or "", origin.principal or ""
