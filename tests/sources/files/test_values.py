from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pytest

from leakline.sources.files.values import as_id, parse_time

SECONDS = 1_772_357_400


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01T09:30:00Z",
        "2026-03-01 09:30",
        "2026-03-01T18:30:00+09:00",
        " 2026/3/1 9:30:00 UTC ",
        datetime(2026, 3, 1, 9, 30, tzinfo=UTC),
        SECONDS,
        float(SECONDS),
        SECONDS * 10**3,
        str(SECONDS * 10**6),
        SECONDS * 10**9,
        "1.7723574E+12",
    ],
    ids=str,
)
def test_spellings_of_one_time(time):
    assert parse_time(time) == SECONDS * 10**9


def test_nanoseconds_and_whole_days():
    assert parse_time("2026-03-01T09:30:00.000000007Z") == SECONDS * 10**9 + 7
    assert parse_time(date(2026, 3, 1)) == parse_time("2026-03-01T00:00Z")


@pytest.mark.parametrize("time", [None, "", " ", float("nan")])
def test_no_time(time):
    assert parse_time(time) is None


@pytest.mark.parametrize(
    ("time", "cause"),
    [
        ("01/02/2026", "ambiguous"),
        ("yesterday", "neither ISO 8601"),
        ("9999-01-01", "outside the years"),
        (float("inf"), "outside the years"),
        (10**400, "outside the years"),
        (True, "neither text nor a number"),
    ],
    ids=range(6),
)
def test_a_bad_time_names_its_cause(time, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(time)


def test_ids():
    assert set(map(as_id, [7001, 7001.0, " 7001 ", Decimal("7001.00"), b"7001"])) == {"7001"}
    assert set(map(as_id, [None, "", " ", float("nan"), [], {}])) == {None}
    assert [as_id("Alice"), as_id("007"), as_id(0)] == ["Alice", "007", "0"]


def test_a_numpy_integer_is_an_id():
    assert as_id(np.int64(5)) == "5"
