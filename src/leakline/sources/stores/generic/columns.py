"""Finds each field among a record's columns, at the top or inside a metadata object."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeAlias

from leakline.model.access import Readers
from leakline.model.errors import LeaklineError
from leakline.sources.files.access_lists import access_list, is_list_key
from leakline.sources.stores.generic.cells import as_object
from leakline.sources.stores.generic.fields import Field

Path: TypeAlias = tuple[str, ...]
Picker: TypeAlias = Callable[[tuple[Any, ...]], tuple[Any, ...]]

_OBJECTS = ("metadata", "meta", "cmetadata", "metadatajson", "payload", "properties", "attributes")
_PUNCTUATION = re.compile(r"[^\w.]|_")
_LIKE_A_NAME = re.compile(r"[\w.-]{1,40}( \w{1,12}){0,2}")
_ONE_WORD = re.compile(r"[^\W\d][\w.-]*")
_OF_TRACES = frozenset({"spans", "resourcespans", "observations", "runtype", "spankind"})
_LAYOUTS = 4096
_LISTED = 40


class Columns:
    """Picks the fields out of records, working out where they are once per layout of keys."""

    def __init__(
        self,
        source: str,
        fields: Sequence[Field],
        setting_prefix: str = "",
        from_header: bool = False,
    ) -> None:
        """`from_header` says that the names are a row of a file, which may not be a header."""
        self._source = source
        self._from_header = from_header
        self._fields = fields
        self._setting = f"store.columns.{setting_prefix}"
        self._ranks = [_ranks(field) for field in fields]
        self._found: set[str] = set()
        self._seen: dict[str, None] = {}
        self._objects = lru_cache(_LAYOUTS)(self._find_objects)
        self._picker = lru_cache(_LAYOUTS)(self._make_picker)

    def pick(self, record: Mapping[str, Any]) -> tuple[Any, ...]:
        """A value or None for each field, in their order. An access list comes parsed."""
        keys = tuple(record)
        layout: tuple[tuple[str, ...], ...] = (keys,)
        values = (None, *record.values())
        for path in self._objects(keys):
            inner: Any = record
            for key in path:
                inner = inner.get(key)
                if type(inner) is not dict:
                    inner = as_object(inner)
            layout += (tuple(inner),)
            values += tuple(inner.values())
        return self._picker(layout)(values)

    def is_wanted(self, column: str) -> bool:
        """Whether a column is, or may hold, one of the fields."""
        return bool(self._find_objects((column,))) or any(
            self._rank(number, column) for number in range(len(self._fields))
        )

    def names(self, field: str, column: str) -> bool:
        """Whether a column's name is one that a field goes by."""
        return bool(self._rank([each.name for each in self._fields].index(field), column))

    def holds(self, field: str, columns: Sequence[str]) -> bool:
        """Whether a table with these columns could have a field, perhaps in its metadata."""
        number = [each.name for each in self._fields].index(field)
        in_metadata = field != "content" or self._fields[number].mapped is not None
        return any(
            self._rank(number, name) or (in_metadata and self._find_objects((name,)))
            for name in columns
        )

    def has(self, *fields: str) -> bool:
        """Whether a record so far had one of these fields."""
        return not self._found.isdisjoint(fields)

    def require(self, *fields: str) -> None:
        """Refuses records that never had a mapped column, or had none of these fields."""
        for field in self._fields:
            if field.mapped and not self.has(field.name):
                raise LeaklineError(
                    f"{self._source}: there is no column {field.mapped!r}, which"
                    f" {self._setting}{field.name} names. The columns are: {self.listed()}"
                )
        turned_off = any(field.mapped == "" for field in self._fields if field.name in fields)
        if not turned_off and not self.has(*fields):
            if not _OF_TRACES.isdisjoint(map(_plain, self._seen)):
                raise LeaklineError(
                    f"{self._source}: this looks like traces, which `leakline scan` reads."
                    f" If not, name a column with {self._setting}{fields[0]}"
                )
            raise LeaklineError(
                f"{self._source}: no column holds {fields[0]}; name one with"
                f" {self._setting}{fields[0]}. The columns are: {self.listed()}"
            )

    def listed(self) -> str:
        if self._from_header and not self._is_header():
            return "not shown, since the file may lack a header and its rows are content"
        return listed(self._seen)

    def _is_header(self) -> bool:
        """Whether the names seen are really a header, and not a row of data.

        One known name may be just a cell's value, such as "note", so the others must then be single
        words.
        """
        known = sum(map(self.is_wanted, self._seen))
        return known > 1 or (known == 1 and all(map(_ONE_WORD.fullmatch, self._seen)))

    def _find_objects(self, keys: tuple[str, ...]) -> tuple[Path, ...]:
        """The objects to look inside: the usual ones, and those on the way to a mapped column."""
        paths: list[Path] = [(key,) for key in keys if _plain(key) in _OBJECTS]
        for field in self._fields:
            first, *inner = (field.mapped or "").split(".")
            paths += [(key, *inner[:-1]) for key in keys if inner and _plain(key) == _plain(first)]
        return tuple(dict.fromkeys(paths))

    def _make_picker(self, layout: tuple[tuple[str, ...], ...]) -> Picker:
        paths: tuple[Path, ...] = ((), *self._objects(layout[0]))
        names = [
            ".".join((*path, str(key)))
            for path, keys in zip(paths, layout, strict=True)
            for key in keys
        ]
        if len(self._seen) <= _LISTED:
            self._seen |= dict.fromkeys(names)
        places = [self._places(number, names) for number in range(len(self._fields))]
        list_keys = self._fields[-1].list_keys
        if list_keys is None or not places[-1]:
            return _first_given(places)
        others = _first_given(places[:-1])
        lists = [(_outside_objects(names[at - 1]), at) for at in places[-1]]

        def readers(values: tuple[Any, ...]) -> Readers | None:
            given = {name: values[at] for name, at in lists if values[at] is not None}
            return access_list(given, list_keys)

        return lambda values: (*others(values), readers(values))

    def _places(self, number: int, names: Sequence[str]) -> list[int]:
        """Where a field is, counting from 1: its best column, then that name in the metadata."""
        field = self._fields[number]
        ranked = sorted(
            (rank, at, name)
            for at, name in enumerate(names, 1)
            if (rank := self._rank(number, name))
        )
        if not ranked:
            return []
        if field.list_keys is not None:
            self._found.add(field.name)
            return [at for _, at, _ in ranked]
        best, _, chosen = ranked[0]
        rivals = [name for rank, _, name in ranked if rank == best]
        if len(rivals) > 1:
            raise LeaklineError(
                f"{self._source}: {field.name} could be any of the columns {listed(rivals)};"
                f" choose with {self._setting}{field.name}"
            )
        self._found.add(field.name)
        twins = [at for _, at, name in ranked[1:] if "." in name and _leaf(name) == _leaf(chosen)]
        return [ranked[0][1], *twins]

    def _rank(self, number: int, name: str) -> tuple[int, ...] | None:
        """How well a column's name fits a field, lowest best; None if it does not."""
        field = self._fields[number]
        if field.list_keys is not None:
            return (0,) if is_list_key(_outside_objects(name), field.list_keys) else None
        outer, _, leaf = _plain(name).rpartition(".")
        if field.mapped and _plain(name) == _plain(field.mapped):
            return (0, 0, 0, name != field.mapped)
        tier = self._ranks[number].get(leaf)
        if tier is None or (outer and outer not in _OBJECTS):
            return None
        return (tier > 0, bool(outer), tier, name.rpartition(".")[2] != field.name)


def listed(names: Iterable[str]) -> str:
    """Names for a message. What does not look like a name may be content, and is left out."""
    shown = [name if _LIKE_A_NAME.fullmatch(name) else "..." for name in names]
    return ", ".join(shown[:_LISTED] + ["..."] * (len(shown) > _LISTED)) or "none"


def _first_given(places: Sequence[Sequence[int]]) -> Picker:
    """Picks, for each field, the first of its places that has a value."""
    if all(len(choices) <= 1 for choices in places):
        return itemgetter(*(choices[0] if choices else 0 for choices in places))
    return lambda values: tuple(
        next((values[at] for at in choices if values[at] not in (None, "")), None)
        for choices in places
    )


def _outside_objects(name: str) -> str:
    """A column's name without the metadata object that it is in."""
    outer, _, rest = name.partition(".")
    return rest if rest and _plain(outer) in _OBJECTS else name


def _ranks(field: Field) -> dict[str, int]:
    if field.mapped is not None:
        return {_plain(field.mapped): 0} if field.mapped else {}
    tiers = list(enumerate((field.name, *field.guesses)))
    return {_plain(name): tier for tier, names in reversed(tiers) for name in names.split()}


@lru_cache(_LAYOUTS)
def _plain(name: str) -> str:
    """One spelling for User ID, userId and user_id."""
    return _PUNCTUATION.sub("", str(name)).casefold()


def _leaf(name: str) -> str:
    return _plain(name).rpartition(".")[2]
