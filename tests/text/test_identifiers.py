import pytest

from leakline.text.fingerprints import fingerprint
from leakline.text.identifiers import classify


@pytest.mark.parametrize(
    ("identifier", "lookalike"),
    [
        ("a.lindqvist@example.org", "billing@example.org"),
        ("20263141", "20260314"),
        ("SHX4096", "RSA4096"),
        ("867-5309", "800-1200"),
        ("order_48213.pdf", "report_2022.pdf"),
        ("7741902", "1234567"),
        ("WH-1734XM5", "WH-1000XM5"),
        ("5rjuhk", "3nights"),
        ("xKqPzmWvLtRbNcYdHgFs", "getReservationDetails"),
    ],
)
def test_an_identifier_and_an_everyday_token_of_the_same_shape(identifier, lookalike):
    assert classify(identifier) is not None
    assert classify(lookalike) is None


def test_each_digit_adds_entropy_and_each_letter_more():
    entropies = [classify(code).entropy for code in ("7741902", "77419028", "7741902K")]
    assert entropies[0] < entropies[1] < entropies[2]


def test_a_schemes_prefix_adds_no_entropy_but_makes_a_family():
    first, second, other = map(classify, ("ORD-7741902", "ORD-5520817", "INVOICE-7741902"))
    assert first.entropy == other.entropy
    assert first.family == second.family != other.family


def test_the_entropy_of_a_very_long_key_fits_the_byte_that_stores_it():
    assert classify("7f3a9c" * 30).entropy < 256


@pytest.mark.parametrize(
    ("long_enough", "short"), [("X7K29Q", "X7K29"), ("481 726 395", "48 17 26 3")]
)
def test_a_token_or_a_grouped_number_must_be_long_enough(long_enough, short):
    kept, dropped = fingerprint([(b"", long_enough), (b"", short)])
    assert (bool(kept.identifiers), bool(dropped.identifiers)) == (True, False)
