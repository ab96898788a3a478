"""Look-ups over all the parts of a state, as if they were one."""

from collections.abc import Callable, Iterator
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from leakline.storage.catalog import Catalog, Part
from leakline.storage.ciphers import HASH_KEY_MARK, KeyHasher, Keys, new_key
from leakline.storage.database import Database
from leakline.storage.gathering import Gathering
from leakline.storage.parts import Entries, Numbers
from leakline.storage.records import Records
from leakline.text.arrays import distinct, least_by_key, numbered, repeated
from leakline.text.postings import ENTRY, Found, Postings

HASH_KEY = Records("hash_key", bytes)
"""The key under which names and fingerprints are hashed. Each rotation extends it."""


class Store(Catalog):
    def __init__(self, database: Database, prefix: str, hash_key: bytes | None = None) -> None:
        super().__init__(database, prefix)
        self.hash_key = hash_key or _hash_key(database)
        self.hasher = KeyHasher(self.hash_key)
        self.in_memory: dict[str, Postings] = {}
        """Indexes of a finished temporary store that were moved out of its parts."""
        self._minima: dict[str, _Minima] = {}

    def refresh(self) -> list[Part]:
        loaded = super().refresh()
        if self.database.directory and (key := _hash_key(self.database)) != self.hash_key:
            self.hash_key, self.hasher = key, KeyHasher(key)
        return loaded

    def having(self, name: str) -> list[Part]:
        """The parts with a section of this name, oldest first."""
        return [part for part in self.parts if name in part.manifest.sections]

    def records(self, name: str, keys: Keys) -> Iterator[tuple[int, Part, int, bytes]]:
        """Each record under these keys, oldest first: its key, part, number there, and bytes."""
        for part, found, numbers, records in self.records_by_part(name, keys):
            yield from zip(found, repeat(part), numbers, records, strict=False)

    def records_by_part(
        self, name: str, keys: Keys
    ) -> Iterator[tuple[Part, list[int], list[int], list[bytes]]]:
        """The same as columns: a part, and the keys, numbers and bytes of its records."""
        sought = distinct(keys)
        with self.database.explaining():
            for part in self.having(name) if len(sought) else ():
                places, numbers = part.reader.find(name, sought)
                if len(places):
                    order = np.argsort(numbers)
                    found, numbers = sought[places[order]].tolist(), numbers[order]
                    yield part, found, numbers.tolist(), [*part.reader.records(name, numbers)]

    def pairs(self, name: str, keys: Keys) -> tuple[Keys, Keys]:
        """The pairs under these keys, as their keys and their values."""
        sought = distinct(keys)
        found = [part.reader.find(name, sought) for part in self.having(name)]
        return _joined([(sought[places], values) for places, values in found])

    def repeated_keys(self, name: str) -> Keys:
        """Those that the sections of this name have more than once. It reads all their keys."""
        return repeated(self.pairs_between(name, 0, 2**64 - 1)[0])

    def pairs_between(self, name: str, low: int, high: int) -> tuple[Keys, Keys]:
        return _joined([part.reader.between(name, low, high) for part in self.having(name)])

    def postings(self, name: str, limit: int, fingerprints: Keys) -> Found:
        """The first `limit` principals of each fingerprint, over all parts."""
        if index := self.in_memory.get(name):
            return index.find(self.hasher.fingerprints(fingerprints))
        parts = sorted(self.having(name), key=lambda part: part.contents.earliest)
        if not (parts and len(fingerprints)):
            return Postings.empty(limit).find(fingerprints)
        sought, positions = numbered(self.hasher.fingerprints(fingerprints))
        gathering = Gathering(len(sought), limit)
        for part in parts:
            asked = gathering.open_since(part.contents.earliest)
            places, numbers = part.reader.find(name, sought.take(asked))
            if len(places) or part is parts[0]:
                entries, rows = part.reader.entries_of(name, numbers)
                gathering.add(asked.take(places), rows, as_entries(entries))
        return gathering.found()[positions]

    def minima(self, name: str) -> Keys:
        """The least value of each key in a section of pairs, in rising order."""
        parts = self.having(name)
        deleted = [len(part.manifest.sections[name].deleted) for part in parts]
        basis = self.database.counter("removals"), sum(deleted)
        known = self._minima.get(name)
        if known is None or known.basis != basis:
            known = self._minima[name] = _Minima(basis)
        if new := [part for part in parts if part.name not in known.parts]:
            known.add(*_joined([part.reader.between(name, 0, 2**64 - 1) for part in new]))
        known.parts = {part.name for part in parts}
        return known.rising

    def delete(self, part: Part, name: str, numbers: Numbers | list[int]) -> None:
        """Hides records, entries or the pairs with these values, until a merge leaves them out."""
        if len(numbers):
            part.manifest.sections[name].deleted.update(map(int, numbers))
            part.changed = True

    def delete_entries(
        self, part: Part, name: str, chosen: Callable[[Entries], NDArray[np.bool_]]
    ) -> None:
        numbers = part.reader.live_numbers(name)
        self.delete(part, name, numbers[chosen(part.reader.entries(name, numbers))])

    def rollback(self) -> None:
        super().rollback()
        self._minima.clear()


class _Minima:
    """Kept up to date part by part. Merging parts changes no minimum, but removing pairs does."""

    def __init__(self, basis: tuple[int, int]) -> None:
        self.basis = basis
        self.parts: set[str] = set()
        self._keys = self._values = self.rising = np.empty(0, np.uint64)

    def add(self, keys: Keys, values: Keys) -> None:
        keys, values = least_by_key(keys, values)
        places = np.searchsorted(self._keys, keys)
        known = places < len(self._keys)
        known[known] = self._keys[places[known]] == keys[known]
        if known.all() and (self._values[places] <= values).all():
            return
        np.minimum.at(self._values, places[known], values[known])
        self._keys = np.insert(self._keys, places[~known], keys[~known])
        self._values = np.insert(self._values, places[~known], values[~known])
        self.rising = np.sort(self._values)


def as_entries(stored: Entries) -> Entries:
    """Entries of today's type. A field that was added since they were written is zero."""
    if stored.dtype == ENTRY:
        return stored
    entries = np.zeros(len(stored), ENTRY)
    for field in set(stored.dtype.names or ()) & set(ENTRY.names or ()):
        entries[field] = stored[field]
    return entries


def _joined(found: list[tuple[Keys, Numbers]]) -> tuple[Keys, Keys]:
    none = np.empty(0, np.uint64)
    keys, values = zip((none, none), *found, strict=True)
    return np.concatenate(keys), np.concatenate(values)


def _hash_key(database: Database) -> bytes:
    with database.reading():  # which takes up a rotated key
        if key := HASH_KEY.get(database, ""):
            return key
    with database.writing():
        # Another process may have been quicker.
        key = HASH_KEY.get(database, "") or HASH_KEY_MARK + new_key()
        HASH_KEY.put(database, "", key, expires=False)
    return key
