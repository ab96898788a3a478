import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from leakline.text.postings import ENTRY, Postings

ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9), st.integers(2, 8)), max_size=40)
"""Key, time and principal."""


def index(rows):
    entries = np.array([(time, who, 0, 0, 0) for _, time, who in rows], ENTRY)
    keys = np.array([key for key, _, _ in rows], np.uint64)
    return Postings.of(3, keys, np.arange(len(rows)), entries)


def contents(postings):
    rows = postings.entries[postings.ranks]
    return [*zip(postings.keys.tolist(), rows["time"].tolist(), rows["who"].tolist(), strict=True)]


@given(ROWS)
def test_each_key_keeps_the_earliest_entries_of_its_first_principals(rows):
    expected = {}
    for key, time, who in sorted(rows):
        if len(holders := expected.setdefault(key, {})) < 3:
            holders.setdefault(who, time)
    kept = [(key, time, who) for key, holders in expected.items() for who, time in holders.items()]
    assert contents(index(rows)) == kept


@given(ROWS, ROWS)
def test_indexes_merge_as_if_made_at_once(first, second):
    kept = [*contents(index(second)), *contents(index(first))]
    assert contents(index(kept)) == contents(index(first + second))


@given(ROWS, st.lists(st.integers(0, 6)))
def test_keys_are_found_in_any_order_and_with_repeats(rows, keys):
    whole = index(rows)
    found = whole.find(np.array(keys, np.uint64))
    for position, key in enumerate(keys):
        entries = [(key, entry.time, entry.who) for entry in found.of(position)]
        assert entries == [row for row in contents(whole) if row[0] == key]
