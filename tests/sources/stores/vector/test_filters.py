import pytest

from leakline.config.settings import StoreSettings
from leakline.sources.stores.vector.filters import Filters

FILTERS = Filters(StoreSettings())


@pytest.mark.parametrize(
    ("given", "rewritten"),
    [
        ({"user_id": "al", "kind": "al"}, {"user_id": "o'b", "kind": "al"}),
        ({"$and": [{"userId": {"$eq": "al"}}]}, {"$and": [{"userId": {"$eq": "o'b"}}]}),
        ({"owner": {"$in": ["al", "public"]}}, {"owner": {"$in": ["o'b", "public"]}}),
        ('meta["user_id"] == "al" and n == 1', 'meta["user_id"] == "o\'b" and n == 1'),
        ("metadata.user_id = 'al' OR kind = 'al'", "metadata.user_id = 'o''b' OR kind = 'al'"),
    ],
)
def test_the_user_is_found_and_replaced(given, rewritten):
    assert FILTERS.principal(given) == "al"
    assert FILTERS.for_principal(given, "o'b") == rewritten


def test_a_number_stays_a_number():
    assert FILTERS.for_principal({"user_id": 7}, "12") == {"user_id": 12}
    assert FILTERS.for_principal("user_id == 7", "12") == "user_id == 12"


@pytest.mark.parametrize(
    "given",
    [None, {"user_id": {"$ne": "al"}}, {"user_id": {"$in": ["al", "bo"]}}, "user_id != 'al'"],
)
def test_a_filter_that_selects_no_one_user_names_nobody(given):
    assert FILTERS.principal(given) is None
