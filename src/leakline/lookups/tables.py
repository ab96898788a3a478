"""Keyed tables: what signals look up about facts other than the ones that they are judging.

A table is declared once. It is then built in memory for a small run, kept on disk for a large one
or a state, and used on Spark, with no further code.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, overload

from leakline.model.facts import Facts

Value = TypeVar("Value")
Found = TypeVar("Found", covariant=True)
Default = TypeVar("Default")


@dataclass(frozen=True, eq=False)
class Table(Generic[Value]):
    """Values by key. A key is a string, bytes, an integer or a tuple of those.

    A value says in `principal` whose it is, for `forget`, and in `trace_id` which trace it is from,
    so that a late span can replace it.
    """

    name: str
    """Names the table on disk, so it must never change."""
    value_type: type[Value]
    entries: Callable[[Facts], Iterable[tuple[Hashable, Value]]]
    """The keys and values that some facts add."""
    needs: Callable[[Facts], Iterable[tuple[Hashable, Any]]] | None = None
    """Each key that judging some facts will look up, with the fact that needs it.

    These keys are fetched in one batch, and the fact is judged again when its key changes.
    """
    keep: Callable[[Sequence[Value]], Iterable[Value]] | None = None
    """Selects the values of one key that are worth keeping, whatever their order."""
    matters: Callable[[Sequence[Value], Value], bool] | None = None
    """Whether a new value can change a judgement made with the old ones. By default any can."""

    def reduced(self, values: Iterable[Value]) -> tuple[Value, ...]:
        """The values of one key, without repeats and without those that `keep` leaves out."""
        distinct = tuple(dict.fromkeys(values))
        return tuple(self.keep(distinct)) if self.keep and len(distinct) > 1 else distinct

    def is_changed(self, old: tuple[Value, ...], more: tuple[Value, ...]) -> bool:
        """Whether the facts that need a key must be judged again when it gets `more` values."""
        if not old:
            return True
        new = set(self.reduced((*old, *more))).difference(old)
        return any(self.matters(old, value) for value in new) if self.matters else bool(new)

    def build(self, facts: Facts) -> dict[Hashable, tuple[Value, ...]]:
        """The table for these facts alone."""
        return self.grouped(self.entries(facts))

    def grouped(
        self, entries: Iterable[tuple[Hashable, Value]]
    ) -> dict[Hashable, tuple[Value, ...]]:
        """By key, the values that are worth keeping."""
        built: dict[Hashable, tuple[Value, ...]] = {}
        more: dict[Hashable, list[Value]] = {}
        for key, value in entries:
            if key in built:
                more.setdefault(key, []).append(value)
            else:
                built[key] = (value,)
        for key, values in more.items():
            built[key] = self.reduced((*built[key], *values))
        return built


class TableView(Protocol[Found]):
    """A table's contents. They may be on disk, so they cannot be listed."""

    @overload
    def get(self, key: Hashable, /) -> Found | None: ...
    @overload
    def get(self, key: Hashable, default: Default, /) -> Found | Default: ...
