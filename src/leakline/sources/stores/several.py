"""The stores of one run, read as one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct, structs

from leakline.config.settings import StoreSettings
from leakline.model.observations import Observation, Row
from leakline.sources.stores.engine import Store
from leakline.sources.stores.registry import store_of

if TYPE_CHECKING:
    from leakline.sources.stores.mem0.history import History

Opener: TypeAlias = Callable[[], Store]


def as_targets(given: object) -> list[object]:
    """A list of stores, given none, one, or a list or tuple of them."""
    if isinstance(given, list | tuple):
        return list(given)
    return [] if given is None else [given]


def distinct_targets(targets: Iterable[object]) -> list[object]:
    return [*{each if isinstance(each, str) else id(each): each for each in targets}.values()]


def open_stores(targets: Iterable[object], settings: StoreSettings) -> list[Store]:
    """Open each path, URL or client. One that cannot be opened raises before any is read."""
    return [opener() for opener in openers(targets, settings)]


def openers(targets: Iterable[object], settings: StoreSettings) -> list[Opener]:
    """For each distinct target, a function that opens it as it is at that moment."""
    distinct = distinct_targets(targets)
    positions: dict[str, list[int]] = {}

    def open_one(position: int) -> Store:
        store = store_of(distinct[position], settings)
        if len(distinct) == 1:
            return store
        from leakline.sources.stores.mem0.history import open_history  # slow to import

        namesakes = positions.setdefault(store.name, [])
        if position not in namesakes:
            namesakes.append(position)
        earlier = namesakes.index(position)
        histories = [*filter(None, (open_history(each, settings) for each in distinct))]
        return _OneOfSeveral(store, f" ({earlier + 1})" if earlier else "", histories)

    return [partial(open_one, position) for position in range(len(distinct))]


def read_stores(stores: Sequence[Store]) -> Iterator[Observation]:
    for store in stores:
        yield from store.read()


class _OneOfSeveral(Struct, frozen=True):
    """Wraps a store so that its row ids are not confused with another store's."""

    store: Store
    suffix: str
    """Tells apart stores with one name, such as two tables of a database."""
    histories: "list[History]"
    """mem0's histories among the stores, which know who wrote the rows of another."""

    @property
    def name(self) -> str:
        return self.store.name + self.suffix

    def read(self) -> Iterator[Observation]:
        writers = {id: who for history in self.histories for id, who in history.writers().items()}
        for each in self.store.read():
            if isinstance(each, Row):
                source, writer = each.source + self.suffix, each.writer or writers.get(each.id)
                yield structs.replace(each, source=source, local_id=True, writer=writer)
            else:
                yield each
