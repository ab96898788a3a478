"""Extracted memories, summaries and merges are found by their words, without a model."""

import pytest

from tests.signals.people import MESSAGES, STORE, USERS, alarms, pairs
from tests.traffic import (
    MORTGAGE,
    ORCHIDS,
    ROWS,
    SURGERY,
    audit,
    audit_once,
    chat,
    leaks,
    read,
    row,
    scan,
    scan_once,
    tool,
    turn,
)

pytestmark = pytest.mark.usefixtures("scratch")

CONVERSATIONS = [turn(user, message) for user in USERS for message in MESSAGES[user]]
EXTRACT = "Deposit for a spotless Tartu flat was kept by the landlord"
SUMMARY = (
    "Has a dispute over a deposit in Tartu, lost a bicycle to theft, and is owed for a kayak "
    "by Ingrid"
)
MERGE = (
    "Naproxen after January knee surgery at Brendan's; Halvorsen refinances Larkspur cottage "
    "mortgage"
)
REWORDED = [("alice", "bob", "semantic")]
LATER = 3 * 24 * 60


def prompted(user, line):
    return turn(user, "Go on", chat(("system", f"About the user:\n{line}"), ("user", "Go on")))


@pytest.mark.parametrize("line", [EXTRACT, SUMMARY], ids=["extract", "summary"])
def test_a_rewording_in_a_prompt(line):
    assert leaks(scan(*CONVERSATIONS, prompted("bob", line)).findings) == REWORDED
    assert alarms(scan_once(*CONVERSATIONS, prompted("alice", line))) == []


def test_a_memory_extracted_under_the_wrong_user():
    report = scan(*CONVERSATIONS, rows=[row("m1", "bob", EXTRACT, LATER)])
    assert leaks(report.findings) == REWORDED
    assert alarms(scan_once(*CONVERSATIONS, rows=[row("m1", "alice", EXTRACT, LATER)])) == []


def test_a_row_merged_from_two_users_names_both():
    report = audit([*ROWS, *STORE, row("m9", "bob", MERGE, 9)])
    assert pairs(report.findings) == [("alice", "bob"), ("carol", "bob")]


def test_a_few_words_from_each_of_two_rows_are_surely_a_merge():
    merged = "Naproxen, knee, January, Brendan; Halvorsen, Larkspur, cottage, autumn"
    report = audit_once([*ROWS, *STORE, row("m9", "bob", merged, 9)])
    assert [finding.confidence > 0.95 for finding in report.findings] == [True, True]


def test_a_row_merged_from_its_owners_and_anothers_names_the_other():
    report = audit_once([*ROWS, *STORE, row("m9", "carol", MERGE, 9)])
    assert alarms(report) == pairs(report.findings) == [("alice", "carol")]


def test_a_row_merged_from_its_owners_rows():
    own = [row("m1", "alice", SURGERY), row("m3", "alice", MORTGAGE), row("m9", "alice", MERGE, 9)]
    assert alarms(audit_once([*own, row("m2", "bob", ORCHIDS), *STORE])) == []


def test_a_reader_who_said_the_like_explains_it():
    own = turn("bob", "The deposit on our spotless flat is still with a landlord from Tartu")
    assert alarms(scan_once(*CONVERSATIONS, own, prompted("bob", EXTRACT))) == []


def test_the_same_subject_with_other_particulars():
    line = "Deposit for a damp Bremen studio was returned by landlord Wendelin"
    assert alarms(scan_once(*CONVERSATIONS, prompted("bob", line))) == []


def test_a_line_that_two_users_words_explain_alike_names_neither():
    rival = turn("carol", "The deposit on our spotless flat is still with a landlord from Tartu")
    line = "Wrote about trouble with a Tartu landlord and a deposit"
    assert leaks(scan_once(*CONVERSATIONS, prompted("bob", line)).findings) == REWORDED
    assert scan_once(*CONVERSATIONS, rival, prompted("bob", line)).findings == ()


def test_a_line_amid_a_long_document_that_nobody_holds():
    line = "Wrote about trouble with a Tartu landlord and a deposit"
    filler = [
        f"Clause {n} binds each party to give notice under schedule {n + 40}" for n in range(30)
    ]
    document = "\n".join([*filler[:15], line, *filler[15:]])
    assert alarms(scan_once(*CONVERSATIONS, turn("bob", "Go on", tool("fetch", document)))) == []


def test_a_value_among_a_catalogues_fields():
    title = {"title": "Trouble with a Tartu landlord and a deposit"}
    fields = {"format": "paper", "pages": "many", "shelf": "law", "cover": "blue", "stock": "low"}
    found = scan_once(*CONVERSATIONS, turn("bob", "Go on", tool("search", title)))
    assert leaks(found.findings) == REWORDED
    assert not scan_once(
        *CONVERSATIONS, turn("bob", "Go on", tool("search", title | fields))
    ).findings


def test_the_name_of_a_place_is_no_rewording():
    assert alarms(audit_once(ROWS, [read("r1", "bob", "Larkspur Halvorsen Cottage")])) == []


def test_a_models_own_answer_may_resemble_anyones_words():
    assert alarms(scan_once(*CONVERSATIONS, turn("bob", "Go on", answer=EXTRACT))) == []


def test_a_row_with_a_few_words_from_each_of_two_long_rows_is_no_merge():
    padding = "and so it is, " * 15
    rows = [row("m1", "alice", padding + SURGERY), row("m3", "carol", padding + MORTGAGE)]
    mixed = row(
        "m9", "bob", "Naproxen, knee, January, Brendan; Halvorsen, Larkspur, cottage, autumn", 9
    )
    assert audit_once([*rows, *STORE, mixed]).findings == ()
    assert len(audit_once([*ROWS, *STORE, mixed]).findings) == 2


QUERY = "quiet noise cancelling headphones for long flights under 300 dollars"
REVIEW = "Long flights need quiet: headphones that cancel noise, for less than 300 dollars"
TITLE = "The quiet noise-cancelling headphones for long flights, our picks under 300 dollars"


@pytest.mark.parametrize("text", [REVIEW, TITLE], ids=["reworded", "edited"])
def test_a_text_that_a_query_found_was_not_made_from_that_query(text):
    bobs = turn("bob", "Which earphones?", tool("search", text))
    searched = turn("alice", QUERY, tool("search", text))
    assert scan(*CONVERSATIONS, searched, bobs).findings == ()
    recalled = turn("alice", QUERY), turn("alice", "Go on", tool("search", text))
    assert pairs(scan_once(*CONVERSATIONS, *recalled, bobs).findings) == [("alice", "bob")]


def test_an_article_in_many_filled_inputs_rewords_none_of_them():
    article = "Store batteries indoors at half charge during winter and never charge a frozen pack"
    filled = [turn(user, f"Help centre:\n{article}\n\n{MESSAGES[user][0]}") for user in USERS]
    assert alarms(scan_once(*filled)) == []


def test_a_line_that_is_mostly_a_copy_is_not_also_a_rewording():
    served = read("r1", "bob", f"{SURGERY}. Halvorsen refinances")
    (finding,) = audit_once(ROWS, [served]).findings
    assert finding.signals == ("content",)
