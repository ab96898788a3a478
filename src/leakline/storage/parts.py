"""The format of a part: an immutable file of named sections, each sorted by a 64-bit key.

Every section maps keys to numbers. What the numbers stand for depends on its kind:

- In a section of *pairs* they are the values themselves.
- In a section of *records* they number values that lie in compressed, encrypted blocks.
- In a section of *postings* they number the rows of an encrypted table of entries.

The file has no header. Its key and its layout are in a `Manifest`, which the catalog keeps.
"""

import mmap
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, pairwise
from operator import is_
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from leakline.storage.blocks import Block, blocks_of
from leakline.storage.ciphers import BLOCK, Keys, PartCipher, new_key
from leakline.storage.errors import DamagedPartError
from leakline.storage.packing import pack_each
from leakline.storage.spill_file import RESIDENT_BYTES, release_pages
from leakline.text.arrays import distinct, find_runs, ranges, run_starts, sorted_with_order

Numbers: TypeAlias = NDArray[np.integer]
Entries: TypeAlias = NDArray[np.void]

CHUNK_ROWS = 1 << 18
"""Keys are searched and merged a chunk at a time, which bounds the memory that either takes."""
_SCATTERED_COST = 8
"""Decrypting an entry by itself costs about as much as decrypting so many in a row."""
_LEAST_SHARED = 0.95
"""The share of a section's records that another must have too, to use the same blocks. It lists
the rest as deleted, which every look-up then pays for."""
_BLOCK_INDEX = np.dtype([("first_record", "<u8"), ("start", "<u8"), ("end", "<u8")])


class Extent(Struct, frozen=True, array_like=True):
    """Where an array is in the file."""

    position: int
    size: int
    checksum: int


class Chunk(Struct, frozen=True, array_like=True):
    """Consecutive keys with their numbers. No key is in two chunks."""

    first_key: int
    keys: Extent
    numbers: Extent


class Section(Struct, omit_defaults=True):
    kind: Literal["pairs", "records", "postings"]
    chunks: list[Chunk] = []
    count: int = 0
    """How many records or entries there are."""
    payload: Extent | None = None
    """The index of the records' blocks, or the table of entries."""
    fields: list[tuple[str, str]] = []
    """The name and NumPy type of each field of an entry."""
    limit: int = 0
    """How many principals the postings keep for a key."""
    deleted: set[int] = set()
    """Numbers that look-ups skip, and that the next merge leaves out."""

    @property
    def key_count(self) -> int:
        return sum(chunk.keys.size for chunk in self.chunks) // 8

    @property
    def size(self) -> int:
        """The bytes of its arrays."""
        return sum(extent.size for extent in self.extents)

    @property
    def extents(self) -> list[Extent]:
        chunks = (extent for chunk in self.chunks for extent in (chunk.keys, chunk.numbers))
        return [*filter(None, (*chunks, self.payload))]

    @property
    def number_type(self) -> np.dtype[np.integer]:
        return np.dtype("<u8" if self.kind == "pairs" else "<u4")


class Manifest(Struct):
    key: bytes
    size: int = 0
    sections: dict[str, Section] = {}


class PartWriter:
    def __init__(self, write: Callable[[bytes], None], *, is_temporary: bool = False) -> None:
        self._output = write
        self._is_temporary = is_temporary
        self.manifest = Manifest(new_key())
        self._cipher = PartCipher(self.manifest.key)
        self._written: list[tuple[Sequence[object], Section]] = []

    def add_pairs(self, name: str, keys: Keys, numbers: Numbers) -> None:
        if len(keys):
            self.add_keys(self.add_section(name, Section("pairs")), keys, numbers)

    def add_records(self, name: str, keys: Keys, records: Iterable[bytes]) -> None:
        if len(keys):
            section = self.add_section(name, Section("records"))
            self.write_blocks(section, blocks_of(records, quickly=self._is_temporary))
            self.add_keys(section, keys, np.arange(len(keys)))

    def add_values(self, name: str, keys: Keys, values: Sequence[object]) -> None:
        """Adds the values as records. A row is in several tables, but is packed only once."""
        for earlier, source in self._written:
            if (numbers := _places_among(earlier, values)) is not None:
                unused = np.delete(np.arange(source.count), numbers).tolist()
                section = Section("records", [], source.count, source.payload, deleted={*unused})
                self.add_keys(self.add_section(name, section), keys, numbers)
                return
        if values:
            self.add_records(name, keys, pack_each(values))
            self._written.append((values, self.manifest.sections[name]))

    def add_postings(
        self, name: str, limit: int, keys: Keys, numbers: Numbers, entries: Entries
    ) -> None:
        if len(keys):
            section = self.add_section(name, Section("postings", limit=limit))
            self.write_entries(section, entries)
            self.add_keys(section, keys, numbers)

    def copy(self, manifest: Manifest, data: bytes) -> None:
        """Writes a whole part as it is, in place of any section."""
        self._output(data)
        self.manifest = manifest

    def add_section(self, name: str, section: Section) -> Section:
        self.manifest.sections[name] = section
        return section

    def add_keys(self, section: Section, keys: Keys, numbers: Numbers) -> None:
        """The keys may be in any order, but must all be above those that were added before.

        The numbers of one key keep their order.
        """
        if (keys[1:] < keys[:-1]).any():
            keys, order = sorted_with_order(keys)
            numbers = numbers.take(order)
        numbers = numbers.astype(section.number_type, copy=False)
        cuts = np.searchsorted(keys, keys[::CHUNK_ROWS]).tolist()
        for start, end in pairwise(sorted({*cuts, len(keys)})):
            extents = self._write(keys[start:end]), self._write(numbers[start:end])
            section.chunks.append(Chunk(int(keys[start]), *extents))

    def write_blocks(self, section: Section, blocks: Iterable[Block]) -> None:
        index = []
        for block in blocks:
            start = self.manifest.size
            self._append(self._cipher.encrypt(start, block.compressed))
            index.append((section.count, start, self.manifest.size))
            section.count += block.size
        section.payload = self._write(np.array(index, _BLOCK_INDEX))

    def write_entries(self, section: Section, entries: Entries) -> None:
        section.count = len(entries)
        section.fields = [(name, entries.dtype[name].str) for name in entries.dtype.names or ()]
        position, rows = _padded(self.manifest.size), _as_bytes(entries)
        assert not rows.shape[1] % BLOCK
        section.payload = self._write(self._cipher.crypt_array(position, rows))

    def _write(self, array: NDArray[Any]) -> Extent:
        self._append(bytes(_padded(self.manifest.size) - self.manifest.size))
        data = array.tobytes()
        extent = Extent(self.manifest.size, len(data), zlib.crc32(data))
        self._append(data)
        return extent

    def _append(self, data: bytes) -> None:
        self._output(data)
        self.manifest.size += len(data)


class PartReader:
    def __init__(self, manifest: Manifest, data: bytes | mmap.mmap) -> None:
        if len(data) != manifest.size:
            raise DamagedPartError
        self.sections = manifest.sections
        self.data = data
        self._cipher = PartCipher(manifest.key)

    def find(self, name: str, sought: Keys) -> tuple[Numbers, Numbers]:
        """Each match of these sorted, distinct keys: its place in `sought`, and its number."""
        section = self.sections[name]
        firsts = np.array([chunk.first_key for chunk in section.chunks], np.uint64)
        bounds = pairwise([*np.searchsorted(sought, firsts).tolist(), len(sought)])
        places, numbers = [np.empty(0, np.intp)], [np.empty(0, section.number_type)]
        for chunk, (start, end) in zip(section.chunks, bounds, strict=False):
            if start < end:
                found, rows = _matches(self._array(chunk.keys, "<u8"), sought[start:end])
                places.append(found + start)
                numbers.append(self._array(chunk.numbers, section.number_type).take(rows))
                release_pages(self.data)
        return _without_deleted(section, np.concatenate(places), np.concatenate(numbers))

    def between(self, name: str, low: int, high: int) -> tuple[Keys, Numbers]:
        """The keys from `low` to `high` inclusive, in order, and their numbers."""
        section = self.sections[name]
        keys, numbers = [np.empty(0, np.uint64)], [np.empty(0, section.number_type)]
        for chunk, following in pairwise([*section.chunks, None]):
            if chunk and chunk.first_key <= high and not (following and following.first_key <= low):
                some = self._array(chunk.keys, "<u8")
                start = np.searchsorted(some, np.uint64(low))
                rows = slice(start, np.searchsorted(some, np.uint64(high), "right"))
                keys.append(some[rows])
                numbers.append(self._array(chunk.numbers, section.number_type)[rows])
        found = _without_deleted(section, np.concatenate(keys), np.concatenate(numbers))
        release_pages(self.data)
        return found

    def sample(self, name: str, step: int) -> Keys:
        """Every `step`th key."""
        chunks = self.sections[name].chunks
        keys = [self._array(chunk.keys, "<u8")[::step] for chunk in chunks]
        sample = np.concatenate([np.empty(0, np.uint64), *keys])
        release_pages(self.data)
        return sample

    def records(self, name: str, numbers: Numbers) -> Iterator[bytes]:
        """The records with these numbers, which must be in rising order."""
        return chain.from_iterable(
            block.records(some) for block, some in self.blocks(name, numbers)
        )

    def blocks(self, name: str, numbers: Numbers) -> Iterator[tuple[Block, list[int]]]:
        """Each block that has any of these rising numbers, and their places in it."""
        section = self.sections[name]
        index = self._array(section.payload, _BLOCK_INDEX)
        firsts = np.append(index["first_record"].astype(np.intp), section.count)
        blocks = np.searchsorted(firsts, numbers, "right") - 1
        places = (numbers - firsts[blocks]).tolist()
        leads = np.flatnonzero(run_starts(blocks))
        wanted = blocks[leads]
        sizes, bounds = (
            (firsts[wanted + 1] - firsts[wanted]).tolist(),
            [*leads.tolist(), len(places)],
        )
        for number, (_, start, end) in enumerate(index[wanted].tolist()):
            block = Block(sizes[number], self._cipher.decrypt(start, self.data[start:end]))
            yield block, places[bounds[number] : bounds[number + 1]]
            if number % 64 == 63:
                release_pages(self.data)
        release_pages(self.data)

    def live_numbers(self, name: str) -> Numbers:
        """The numbers of the records or entries that were not deleted."""
        section = self.sections[name]
        return np.delete(np.arange(section.count), [*section.deleted])

    def entries(self, name: str, numbers: Numbers) -> Entries:
        entries, places = self.entries_of(name, numbers)
        return entries.take(places)

    def entries_of(self, name: str, numbers: Numbers) -> tuple[Entries, NDArray[np.int32]]:
        """These entries, once each and in stored order, and where each number is among them."""
        section = self.sections[name]
        assert section.payload
        entry, position = np.dtype(section.fields, align=True), section.payload.position
        table = self._array(section.payload, np.uint8).reshape(-1, entry.itemsize)
        if _SCATTERED_COST * len(numbers) < section.count:
            used = distinct(numbers)
            rows = self._cipher.crypt_rows(position, used, table.take(used, axis=0))
            numbers = np.searchsorted(used, numbers)
        else:
            is_used = np.zeros(section.count, bool)
            is_used[numbers] = True
            rows = self._cipher.crypt_array(position, table).compress(is_used, axis=0)
            numbers = (is_used.astype(np.int32).cumsum(dtype=np.int32) - 1).take(numbers)
        release_pages(self.data)
        return rows.reshape(-1).view(entry), numbers.astype(np.int32)

    def pieces(self) -> Iterator[bytes]:
        """The whole file."""
        for start in range(0, len(self.data), 16 * RESIDENT_BYTES):
            yield self.data[start : start + 16 * RESIDENT_BYTES]
            release_pages(self.data)

    def verify(self) -> None:
        """Checks the arrays, which unlike the blocks are not authenticated when they are read."""
        for section in self.sections.values():
            for extent in section.extents:
                if zlib.crc32(self._array(extent, np.uint8).data) != extent.checksum:
                    raise DamagedPartError
                release_pages(self.data)

    def _array(self, extent: Extent | None, item_type: Any) -> NDArray[Any]:
        assert extent
        items = extent.size // np.dtype(item_type).itemsize
        return np.frombuffer(self.data, item_type, items, extent.position)


def _places_among(earlier: Sequence[object], values: Sequence[object]) -> Numbers | None:
    """Where each of these very objects is in `earlier`, if they are nearly all of those."""
    if not _LEAST_SHARED * len(earlier) <= len(values) <= len(earlier):
        return None
    if type(values[0]) is not type(earlier[0]):
        return None
    if all(map(is_, values, earlier)):
        return np.arange(len(values))
    places = dict(zip(map(id, earlier), count()))
    found = [places.pop(id(value), -1) for value in values]
    return None if -1 in found else np.array(found)


def _padded(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def _as_bytes(entries: Entries) -> NDArray[np.uint8]:
    return np.ascontiguousarray(entries).view(np.uint8).reshape(-1, entries.itemsize)


def _matches(keys: Keys, sought: Keys) -> tuple[Numbers, Numbers]:
    """The places in `sought` and in `keys` that are equal. The shorter is sought in the longer."""
    if len(keys) <= len(sought):
        places = np.searchsorted(sought, keys).clip(max=len(sought) - 1)
        rows = np.flatnonzero(sought[places] == keys)
        return places[rows], rows
    first, sizes = find_runs(keys, sought)
    places = np.flatnonzero(sizes)
    first, sizes = first.take(places), sizes.take(places)
    return np.repeat(places, sizes), ranges(first, sizes)


def _without_deleted(
    section: Section, keys: NDArray[Any], numbers: Numbers
) -> tuple[NDArray[Any], Numbers]:
    if not section.deleted:
        return keys, numbers
    live = ~np.isin(numbers, np.array([*section.deleted], numbers.dtype))
    return keys[live], numbers[live]
