"""A table finds what bisection finds."""

import numpy as np
import pytest

from leakline.text import key_table
from leakline.text.key_table import KeyTable


@pytest.mark.parametrize("size", [0, 1, 2, 500])
@pytest.mark.parametrize("highest", [100, 2**64 - 1], ids=["crowded", "spread"])
def test_each_key_is_found_with_all_its_rows(monkeypatch, size, highest):
    monkeypatch.setattr(key_table, "_ROWS_AT_ONCE", 7)
    chance = np.random.default_rng(size)
    known, unknown = chance.integers(0, highest, (2, size), np.uint64)
    keys = np.sort(np.repeat(known, chance.integers(1, 12, size)))
    sought = np.concatenate([known, unknown, np.array([0, 2**64 - 1], np.uint64)])

    first, count = KeyTable(keys).find(sought)

    expected = keys.searchsorted(sought)
    assert count.tolist() == (keys.searchsorted(sought, "right") - expected).tolist()
    assert first[count > 0].tolist() == expected[count > 0].tolist()
