import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from leakline.text.arrays import numbered, sorted_with_order

KEYS = st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 9)).map(lambda k: np.array(k, np.uint64))
"""Small keys differ only in the bits that sorting borrows."""


@given(KEYS)
def test_the_order_is_that_of_a_stable_sort(keys):
    ordered, order = sorted_with_order(keys)
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()
    assert ordered.tolist() == sorted(keys.tolist())


@given(KEYS)
def test_keys_are_numbered_by_their_place_among_the_distinct_ones(keys):
    distinct, places = numbered(keys)
    assert distinct.tolist() == sorted(set(keys.tolist()))
    assert distinct[places].tolist() == keys.tolist()
