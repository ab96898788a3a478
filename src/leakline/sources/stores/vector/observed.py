"""Turns what a watched client sent and received into reads and writes."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from msgspec import structs

from leakline.config.settings import StoreSettings
from leakline.model.observations import Row
from leakline.sources.stores.engine import Arguments, Call, Result
from leakline.sources.stores.vector import memories
from leakline.sources.stores.vector.containers import Containers
from leakline.sources.stores.vector.documents import Documents
from leakline.sources.stores.vector.filters import Filters
from leakline.sources.stores.vector.points import Point, source_of

Points: TypeAlias = Callable[[Arguments, Any], Iterable[Point]]
"""Given a call's arguments and its result."""
Named: TypeAlias = Callable[[Arguments], str]
"""The collection that a call is made on."""


class Observer:
    """Makes the `Call`s of one client. `only` is the collection that it is bound to, if any."""

    def __init__(self, name: str, settings: StoreSettings, only: str | None = None) -> None:
        self._name = name
        self.bound_collection: Named = lambda _: only or ""
        self._settings = settings
        self._documents = Documents(name, settings)
        self._containers = Containers(settings.namespace)
        self.filters = Filters(settings)

    def read(self, path: str, points: Points, *filters: str) -> Call:
        """Observe a method that serves points. `filters` names its filter parameters."""
        return Call(
            path=path,
            claimed=lambda arguments: self.filters.principal(*map(arguments.get, filters)),
            reads=lambda arguments, reply: map(self.result, points(arguments, reply)),
        )

    def write(self, path: str, collection: Named, points: Points) -> Call:
        """Observe a method that stores points."""

        def rows(arguments: Arguments, reply: Any) -> list[Row]:
            written = (point for point in points(arguments, reply) if point.id is not None)
            return [self._row(collection(arguments), point) for point in written]

        return Call(path=path, writes=rows)

    def delete(
        self, path: str, collection: Named, ids: Callable[[Arguments], Iterable[object]]
    ) -> Call:
        """Observe a method that deletes by id. A deletion by filter shows at the next reading."""

        def rows(arguments: Arguments, _: object) -> list[Row]:
            name = collection(arguments)
            gone = Row(source_of(self._name, name), "", deleted=True, written=True, local_id=True)
            gone = self._containers.labelled(gone, name, None)
            return [structs.replace(gone, id=str(each)) for each in ids(arguments)]

        return Call(path=path, writes=rows)

    def result(self, point: Point) -> Result:
        if memories.holds_memories([point]):
            return memories.result(point)
        return self._documents.result(point)

    def _row(self, collection: str, point: Point) -> Row:
        if memories.holds_memories([point]):
            row = memories.to_row(self._name, point, self._settings)
        else:
            rows = self._documents.rows(source_of(self._name, collection), [point])
            row = structs.replace(next(r for r in rows if isinstance(r, Row)), local_id=True)
        return structs.replace(
            self._containers.labelled(row, collection, point.place), written=True
        )


def in_memory(given: object) -> list[Any]:
    """The items of a list or tuple. Other iterables give none: reading might use them up."""
    return list(given) if isinstance(given, list | tuple) else []


def one_or_many(given: object) -> list[Any]:
    return [given] if isinstance(given, str | int | dict) else in_memory(given)
