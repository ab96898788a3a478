"""Holds an input that is too large for memory in a temporary file, as encrypted partitions."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, compress, islice
from typing import Self

import numpy as np
from msgspec import Struct

from leakline.model.facts import Facts
from leakline.pipeline import batching
from leakline.pipeline.tracing import first_positions
from leakline.pipeline.units import count_facts, drop_repeats, each_fact, gathered, partition_key
from leakline.storage.ciphers import HASH_KEY_MARK, KeyHasher, Keys, PartCipher, new_key
from leakline.storage.errors import StateError, explained
from leakline.storage.packing import pack, unpack
from leakline.storage.spill_file import SpillFile, release_pages
from leakline.text.arrays import distinct, repeated


class Partition(Struct, frozen=True):
    """A batch of facts, packed by the process that read it."""

    packed: bytes
    position: int
    """How many spans came before it in the input, or any number that keeps that order."""
    keys: Keys
    """The hashes of its facts' partition keys."""

    @classmethod
    def of(cls, facts: Facts, position: int) -> Self:
        drop_repeats(facts)
        return cls(pack(facts), position, distinct(_partition_hashes(facts)))


def partitions(batches: Iterable[Facts], position: int = 0) -> Iterator[Partition]:
    """`position` is that of the first."""
    for facts in chain.from_iterable(map(_cut, batches)):
        partition, position = Partition.of(facts, position), position + len(facts.spans)
        del facts  # or two batches would be in memory while the next is read
        yield partition


def _cut(facts: Facts) -> Iterator[Facts]:
    """The first batch is read before it is known to need a spool, and is several times as large."""
    pieces = min(round(batching.weigh(facts) / batching.PARTITION_BYTES), count_facts(facts))
    if pieces < 2:
        yield facts
        return
    yield Facts(gaps=facts.gaps, probes=facts.probes)
    size, remaining = math.ceil(count_facts(facts) / pieces), each_fact(facts)
    while some := [*islice(remaining, size)]:
        yield gathered(some, facts.texts)


class Spooled(Struct, frozen=True):
    """A partition as it is read back."""

    whole: Facts
    """The units that no other partition has facts of, and the gaps."""
    divided: Facts
    """The rest."""
    positions: dict[str, int]
    """Where each trace begins in the input."""


class Spool:
    """The file has no name and its key is never written, so nothing outlasts the process."""

    def __init__(self, partitions: Iterable[Partition]) -> None:
        self._cipher = PartCipher(new_key())
        self._positions: list[int] = []
        self._offsets = [0]
        keys = []
        with closing(SpillFile(None)) as file:
            for partition in partitions:
                encrypted = self._cipher.encrypt(self._offsets[-1], partition.packed)
                with _explaining():
                    file.write(encrypted)
                self._offsets.append(self._offsets[-1] + len(encrypted))
                self._positions.append(partition.position)
                keys.append(partition.keys)
                del partition, encrypted  # to make room for the next
            with _explaining():
                self._data = file.finish()
        in_several = repeated(np.concatenate(keys))
        self._divided = [some[np.isin(some, in_several)] for some in keys]

    def numbers(self) -> list[int]:
        """Those of the partitions, in the order of the input."""
        return sorted(range(len(self._positions)), key=self._positions.__getitem__)

    def read(self, number: int) -> Spooled:
        start, end = self._offsets[number : number + 2]
        facts: Facts = unpack(self._cipher.decrypt(start, self._data[start:end]), Facts)
        release_pages(self._data)
        positions = first_positions(facts.spans, self._positions[number])
        if not len(self._divided[number]):
            return Spooled(facts, Facts(), positions)
        is_divided = np.isin(_partition_hashes(facts), self._divided[number])
        whole = gathered(compress(each_fact(facts), (~is_divided).tolist()))
        whole.texts, whole.gaps, whole.probes = facts.texts, facts.gaps, facts.probes
        rest = compress(each_fact(facts), is_divided.tolist())
        return Spooled(whole, gathered(rest, facts.texts), positions)


def _partition_hashes(facts: Facts) -> Keys:
    """Every process must hash alike. The hashes are never written, so the key is no secret."""
    return KeyHasher(HASH_KEY_MARK + bytes(64)).names(map(partition_key, each_fact(facts)))


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StateError(f"the temporary folder: {explained(error)}") from None
