"""Sorting and grouping of NumPy arrays, several times as fast as `argsort` and `unique`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakline.text.letters import Indices, Keys, Mask


def sorted_with_order(keys: Keys) -> tuple[Keys, Indices]:
    """The keys in rising order, and where each was. Equal keys keep their order.

    NumPy sorts values far faster than it finds their order, so each key's position is put in place
    of its lowest bits. That is quick for hashes, whose other bits nearly always differ.
    """
    low_bits = np.uint64((1 << len(keys).bit_length()) - 1)
    packed = keys & ~low_bits
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= low_bits
    order = packed.view(np.intp)
    ordered = keys.take(order)
    if (ordered[1:] < ordered[:-1]).any():
        mended = np.argsort(ordered, kind="stable")
        return ordered.take(mended), order.take(mended)
    return ordered, order


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Each value once, in rising order."""
    values = np.sort(values)
    return values.compress(run_starts(values))


def repeated(values: NDArray[Any]) -> NDArray[Any]:
    """Each value that occurs more than once, in rising order."""
    values = np.sort(values)
    return distinct(values.compress(~run_starts(values)))


def numbered(keys: Keys) -> tuple[Keys, Indices]:
    """The distinct keys in rising order, and the place of each key among them."""
    ordered, order = sorted_with_order(keys)
    starts = run_starts(ordered)
    places = np.empty(len(keys), np.intp)
    places[order] = run_numbers(starts)
    return ordered.compress(starts), places


def first_places(keys: Keys) -> Indices:
    """Where each distinct key first is, in the order of the keys' values."""
    ordered, order = sorted_with_order(keys)
    return order.compress(run_starts(ordered))


def least_by_key(keys: Keys, values: Keys) -> tuple[Keys, Keys]:
    """The distinct keys in rising order, each with the least of the values beside it."""
    ordered, order = sorted_with_order(keys)
    leads = np.flatnonzero(run_starts(ordered))
    return ordered.take(leads), np.minimum.reduceat(values.take(order), leads)


def scalars(values: NDArray[Any]) -> Sequence[int]:
    """A view of integers or booleans, from which a few are far quicker to read than with NumPy."""
    return values.data


def ranges(first: Indices, count: Indices) -> Indices:
    """`count` consecutive numbers from each `first`, end to end."""
    rows: Indices = np.repeat(first - (np.cumsum(count) - count), count)
    rows += np.arange(len(rows))
    return rows


def run_starts(values: NDArray[np.integer]) -> Mask:
    """Where each run of equal values starts."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def run_numbers(starts: Mask) -> Indices:
    """The number of the run that each value is in, from 0, given where the runs start."""
    numbers = starts.astype(np.intp)
    numbers[:1] = 0
    return np.cumsum(numbers, out=numbers)


def find_runs(keys: Keys, sought: Keys) -> tuple[Indices, Indices]:
    """Where each sought key first is in `keys`, and how often. Both must be in rising order."""
    first = np.searchsorted(keys, sought)
    if not len(keys):
        return first, np.zeros(len(sought), np.intp)
    count = (keys.take(first, mode="clip") == sought).astype(np.intp)
    several = np.flatnonzero(keys.take(first + 1, mode="clip") == sought)
    count[several] = np.searchsorted(keys, sought.take(several), "right") - first.take(several)
    return first, count
