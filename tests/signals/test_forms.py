"""Texts that are alike because they fill one form, or because a scrubber masked them."""

import pytest

from tests.signals.people import STORE, alarms, pairs
from tests.traffic import SURGERY, audit_once, read, row

pytestmark = pytest.mark.usefixtures("scratch")

FORM = "Booked a table for {} guests at the {} restaurant and asked for a quiet corner near the {}"
FILLINGS = [
    ("two", "Lisbon", "window"),
    ("six", "Bergen", "piano"),
    ("nine", "Quito", "garden"),
    ("three", "Osaka", "bar"),
    ("ten", "Perth", "stove"),
    ("five", "Cork", "stairs"),
]
BOOKINGS = [row(f"b{n}", f"user{n}", FORM.format(*each), n) for n, each in enumerate(FILLINGS)]


@pytest.mark.parametrize("users", [3, 6])
@pytest.mark.parametrize("city", ["Turin", "Bergen"])
def test_a_form_that_agrees_with_anothers_in_one_field_at_most(city, users):
    served = read("r1", "bob", FORM.format("four", city, "door"))
    assert audit_once([*STORE, *BOOKINGS[:users]], [served]).findings == ()


def test_a_form_that_agrees_with_anothers_in_every_field():
    served = read("r1", "bob", FORM.format(*FILLINGS[1]))
    assert alarms(audit_once([*STORE, *BOOKINGS], [served])) == [("user1", "bob")]


def test_a_row_that_agrees_with_anothers_in_every_field():
    copy = row("b9", "bob", FORM.format(*FILLINGS[1]), 60)
    assert pairs(audit_once([*STORE, *BOOKINGS, copy]).findings) == [("user1", "bob")]


def test_a_copy_with_a_word_swapped_is_found_where_nobody_else_fills_its_form():
    served = read("r1", "bob", SURGERY.replace("naproxen", "tablets"))
    report = audit_once([*STORE, row("m1", "alice", SURGERY)], [served])
    assert pairs(report.findings) == [("alice", "bob")]


@pytest.mark.parametrize("mask", ["[REDACTED]", "<PERSON>"])
def test_texts_that_a_scrubber_made_equal(mask):
    text = f"Call {mask} on {mask} about {mask}"
    assert audit_once([*STORE, row("m1", "alice", text)], [read("r1", "bob", text)]).findings == ()


@pytest.mark.parametrize("mask", ["[REDACTED]", "<PERSON>", "****"])
def test_a_copy_whose_name_was_masked_on_the_way(mask):
    served = read("r1", "bob", SURGERY.replace("Saint Brendan's", mask))
    report = audit_once([*STORE, row("m1", "alice", SURGERY)], [served])
    assert pairs(report.findings) == [("alice", "bob")]


def test_a_line_that_swaps_words_in_a_form_that_several_fill_is_no_edited_copy():
    form = "Takes {} mg of {} every morning for {}, as Doctor {} prescribed last winter"
    fillings = [("20", "lisinopril", "angina", "Okafor"), ("5", "metformin", "gout", "Varga")]
    rows = [row(f"f{n}", f"user{n}", form.format(*each), n) for n, each in enumerate(fillings)]
    served = [read("r1", "bob", form.format("20", "lisinopril", "asthma", "Quill"))]
    assert audit_once([*STORE, *rows], served).findings == ()
