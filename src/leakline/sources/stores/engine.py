"""What a memory engine provides. Nothing here has a method that writes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from msgspec import Struct

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.model.observations import Observation, Row

Arguments: TypeAlias = Mapping[str, Any]
"""The arguments of an observed call by parameter name, with `**kwargs` spread out."""


class Store(Protocol):
    """A store's schema layer, which gives every row and its true owner, past any filter."""

    @property
    def name(self) -> str:
        """The `source` of its rows. Safe to print: it holds no password."""

    def read(self) -> Iterator[Observation]:
        """Yield the rows, and any reads or faults that the store itself records.

        Holds no lock while the caller works. Raises `LeaklineError` if nothing can be read, and
        yields a `Gap` for each part that cannot.
        """


class Result(Struct, frozen=True, gc=False):
    """One thing that a retrieval path returned. `item_id` is the id that the schema layer uses."""

    item_id: str | None = None
    content: str | None = None


class LazyResults(Struct, frozen=True, gc=False):
    """Results that the sensor's own thread makes, from a copy that was quicker to take."""

    make: Callable[[Any], Iterable[Result]]
    copy: object
    """Nothing in it may change."""
    size: int
    """About how many bytes it keeps alive."""

    def __iter__(self) -> Iterator[Result]:
        return iter(self.make(self.copy))


class Retrieval(Struct, frozen=True, kw_only=True):
    """The search that the prober calls. Its functions must raise on failure, not return `[]`."""

    name: str
    search: Callable[[str, str], Sequence[Result]]
    """Given a principal and a query."""
    listing: Callable[[str], Sequence[Result]] | None = None
    """All that a principal can list, paged to the end."""
    cap: int | None = None
    """The most rows that one search returns."""
    searchable: Callable[[Row], bool] = lambda _: True
    """False for a row that no query can single out, so that `listing` is its whole test."""


class Call(Struct, frozen=True, kw_only=True):
    """A method of a client that the sensor observes.

    `reads` and `writes` are given the arguments and the result, and change neither.
    """

    path: str
    """Dotted attributes from the client to the method, as in "agents.passages.list"."""
    claimed: Callable[[Arguments], str | None] = lambda _: None
    """The principal that the call's own filter names, which may be the bug."""
    reads: Callable[[Arguments, Any], Iterable[Result]] | None = None
    writes: Callable[[Arguments, Any], Iterable[Row]] | None = None
    returns: "Callable[[Any], Sequence[Call]] | None" = None
    """For a method that gives a collection or a cursor: given that, the calls to observe on it."""


class Engine:
    """One kind of store. A subclass overrides what applies to it; its SDK is imported lazily."""

    name: str

    def open(self, target: str, settings: StoreSettings) -> Store | None:
        """The schema layer at a path or URL, or None if that is not this engine's."""
        return None

    def connect(self, target: str, settings: StoreSettings) -> Retrieval | None:
        """The retrieval path of a server at a URL, or None if that is not this engine's."""
        return None

    def recognises(self, client: object) -> bool:
        """Whether an application's object is this engine's client."""
        return False

    def schema(self, client: Any, settings: StoreSettings) -> Store | None:
        """The schema layer behind a client, or None where there is no access to it."""
        return None

    def retrieval(self, client: Any, settings: StoreSettings) -> Retrieval | None:
        """The retrieval path of a client, or None if it cannot be probed."""
        return None

    def calls(self, client: Any, settings: StoreSettings) -> Sequence[Call]:
        """The methods of a client that the sensor should observe."""
        return ()


def refuse_settings(name: str, kind: str, **unusable: str | None) -> None:
    """Raise if a setting was given that this kind of store cannot apply.

    Ignoring `table` or `query` would judge other rows than the user asked for.
    """
    for setting, value in unusable.items():
        if value:
            raise LeaklineError(
                f"{name}: store.{setting} (--{setting}) does not apply to {kind}; leave it out"
            )
