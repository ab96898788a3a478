"""Order numbers, keys and addresses are someone's. Flight numbers and product codes are not."""

import pytest

from tests.signals.people import alarms, pairs
from tests.traffic import scan, scan_once, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

ALICE_TO_BOB = [("alice", "bob")]


def told(user, code):
    return turn(user, "Any news?", answer=f"I found {code} for you.")


def asking(user, code):
    return turn(user, f"What about {code} then?")


@pytest.mark.parametrize(
    ("typed", "surfaced"),
    [
        ("ORD-7741902", "ord-7741902"),
        ("ORD-7741902", "ORD7741902"),
        ("4532 8812 0937 1164", "4532-8812-0937-1164"),
        ("4532881209371164", "4532 8812 0937 1164"),
        ("GB29 NWBK 6016 1331 9268 19", "gb29nwbk60161331926819"),
        ("A.Lindqvist@Example.org", "a.lindqvist@example.org"),
        ("5RJUHK", "5rjuhk"),
    ],
)
def test_an_identifier_in_any_case_or_grouping(typed, surfaced):
    report = scan_once(asking("alice", typed), told("bob", surfaced))
    assert pairs(report.findings) == ALICE_TO_BOB
    assert report.findings[0].evidence.kind == "identifier"


def test_an_identifier_that_the_reader_typed_in_another_grouping():
    turns = asking("alice", "4532 8812 0937 1164"), asking("bob", "4532-8812-0937-1164")
    assert alarms(scan_once(*turns, told("bob", "4532881209371164"))) == []


def test_a_neighbouring_number_is_another_identifier():
    assert alarms(scan_once(asking("alice", "ORD-7741902"), told("bob", "ORD-7741903"))) == []


def test_couples_who_share_order_numbers_do_not_make_the_rest_public():
    couples = [asking(f"{who}{n}", f"ORD-552{n}817") for n in range(3) for who in ("he", "she")]
    report = scan(*couples, asking("alice", "ORD-7741902"), told("bob", "ORD-7741902"))
    assert alarms(report) == pairs(report.findings) == ALICE_TO_BOB


@pytest.mark.parametrize(("common", "expected"), [(0, ALICE_TO_BOB), (1, ALICE_TO_BOB), (2, [])])
def test_a_family_of_codes_is_public_once_many_have_typed_two_of_them(common, expected):
    crowds = [asking(f"user{n}-{m}", f"SKU-552{n}817") for n in range(common) for m in range(3)]
    report = scan_once(*crowds, asking("alice", "SKU-7741902"), told("bob", "SKU-7741902"))
    assert alarms(report) == expected


def test_a_family_whose_codes_were_listed_before_users_typed_them():
    codes = ["SKU-5520817", "SKU-5521817"]
    listing = turn("carol", "Kettles?", tool("search", f"In stock: {' and '.join(codes)}"))
    buyers = [asking(f"user{n}", code) for n, code in enumerate(codes)]
    report = scan_once(listing, *buyers, asking("alice", "SKU-7741902"), told("bob", "SKU-7741902"))
    assert alarms(report) == []


def test_two_common_codes_do_not_make_a_large_family_public():
    crowds = [asking(f"user{n}-{m}", f"ORD-552{n}817") for n in range(2) for m in range(3)]
    own = asking("carol", " and ".join(f"ORD-63{n}094" for n in range(10, 30)))
    report = scan_once(*crowds, own, asking("alice", "ORD-7741902"), told("bob", "ORD-7741902"))
    assert pairs(report.findings) == ALICE_TO_BOB


@pytest.mark.parametrize("product", ["RTX4090", "GTX1080", "gpt-4o-mini"])
def test_a_model_knows_product_codes(product):
    assert scan_once(asking("alice", product), told("bob", product)).findings == ()


def test_a_short_code_counts_in_a_tools_result_but_not_in_an_answer():
    fetched = turn("bob", "Any news?", tool("lookup", "Ticket TKT-48213 is open"))
    assert pairs(scan_once(asking("alice", "TKT-48213"), fetched).findings) == ALICE_TO_BOB
    assert not scan_once(asking("alice", "TKT-48213"), told("bob", "TKT-48213")).findings


def test_a_code_too_short_to_count_anywhere():
    fetched = turn("bob", "Any news?", tool("lookup", "Flight HAT113 is boarding"))
    assert alarms(scan_once(asking("alice", "HAT113"), fetched)) == []
