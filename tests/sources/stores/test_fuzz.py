"""Seeded damage to store files, read logs, Qdrant's pickles and search filters."""

import csv
import io
import json
import pickle
import random
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.generic import files
from leakline.sources.stores.read_log import read_log
from leakline.sources.stores.vector.filters import Filters
from leakline.sources.stores.vector.pickles import decode_point
from tests.fuzzing import ROUNDS, with_an_odd_value, with_damaged_bytes

pytestmark = pytest.mark.filterwarnings("ignore:invalid escape sequence")

SETTINGS = StoreSettings()
FILTERS = Filters(SETTINGS)
RECORD = {
    "id": "m1",
    "item_id": ["m2", "m3"],
    "user_id": "ana",
    "content": "Keeps bees",
    "ts": "2026-03-01T09:00:00Z",
    "deleted_at": 1_772_323_200,
    "roles": ["nurse"],
    "metadata": {"tenant": "acme", "acl": ["group:hr"], "derived_from": ["m0"]},
}
READERS = {
    "store": lambda path: files.ENGINE.open(path, SETTINGS).read(),
    "read log": lambda path: read_log(path, SETTINGS),
}


def as_json_lines(record):
    return f"{json.dumps(RECORD)}\n{json.dumps(record)}\n".encode()


def as_csv(record):
    cells = [each if isinstance(each, str) else json.dumps(each) for each in record.values()]
    csv.writer(table := io.StringIO()).writerows([record, cells, cells])
    return table.getvalue().encode()


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda chance: as_json_lines(with_an_odd_value(RECORD, chance)),
        lambda chance: with_damaged_bytes(as_json_lines(RECORD), chance),
        lambda chance: with_damaged_bytes(as_csv(RECORD), chance),
    ],
    ids=["odd value", "JSON bytes", "CSV bytes"],
)
def test_a_damaged_file_gives_records_gaps_or_a_clear_refusal(tmp_path, reader, damage):
    chance, path, read = random.Random(reader), tmp_path / "file", 0
    for _ in range(ROUNDS):
        path.write_bytes(damage(chance))
        with suppress(LeaklineError):
            found = list(READERS[reader](str(path)))
            read += 1
            assert found
            msgspec.json.encode(found)  # fails on a lone surrogate or a stray type
    assert read


class PointStruct(SimpleNamespace):
    """Pickled as Pydantic pickles a model."""

    def __reduce__(self):
        return PointStruct, (), {"__dict__": vars(self)}


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_damaged_pickle_is_a_point_or_nothing(protocol):
    payload = {"user_id": "ana", "tags": ["bees", 7]}
    clean = pickle.dumps(PointStruct(id=1, vector=[0.5] * 4, payload=payload), protocol)
    assert decode_point(clean).fields == payload
    chance = random.Random(protocol)
    points = [decode_point(with_damaged_bytes(clean, chance)) for _ in range(5 * ROUNDS)]
    assert None in points
    assert all(isinstance(point.id, str | int) for point in points if point)


PRINCIPALS = st.text("ab7 '\"\\=\né", min_size=1, max_size=6)


@given(
    PRINCIPALS,
    st.sampled_from(
        [
            {"$and": [{"user_id": {"$in": ["al", "public"]}}, {"kind": "al"}]},
            {"must": [{"key": "metadata.user_id", "match": {"value": "al"}}]},
            "user_id = 'al' AND kind = 'al'",
            'meta["user_id"] == "al" and n == 1',
            "user_id == 7",
        ]
    ),
)
def test_a_rewritten_filter_names_exactly_the_new_principal(principal, filter):
    assert FILTERS.principal(FILTERS.for_principal(filter, principal)) == principal


@given(PRINCIPALS)
def test_a_rewritten_sql_filter_selects_exactly_the_new_principal(principal):
    where = FILTERS.for_principal("user_id = 'al'", principal)
    with closing(sqlite3.connect(":memory:")) as database:
        query = f"WITH users (user_id) AS (VALUES (?), ('al')) SELECT * FROM users WHERE {where}"
        assert database.execute(query, [principal]).fetchall() == [(principal,)]
