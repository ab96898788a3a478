"""A leaked conversation names its owner, and not everyone who said one of its lines."""

import pytest

from tests.signals.people import MESSAGES, USERS, pairs
from tests.traffic import chat, scan, turn

pytestmark = pytest.mark.usefixtures("scratch")

STOCK = "Please book a taxi from the airport to the central station tonight"


def owners_named(alices):
    """Carol types the stock line first. Bob is then shown it, after two of alice's messages."""
    history = [("user", text) for text in (*MESSAGES["alice"][:2], STOCK, "Go on")]
    report = scan(
        *(turn(user, MESSAGES[user][2]) for user in USERS),
        turn("carol", STOCK),
        *(turn("alice", text) for text in alices),
        turn("bob", "Go on", chat(*history)),
    )
    return sorted({owner for owner, _ in pairs(report.findings)})


def test_a_line_that_the_owner_said_too_does_not_name_its_first_speaker():
    assert owners_named([*MESSAGES["alice"][:2], STOCK]) == ["alice"]


def test_a_line_that_the_owner_never_said_names_its_own_speaker():
    assert owners_named(MESSAGES["alice"][:2]) == ["alice", "carol"]
