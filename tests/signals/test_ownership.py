"""Cases in which whose text it is, or whether it is anyone's, is easy to get wrong."""

import json

import pytest

from tests.traffic import ROWS, SURGERY, audit, chat, gaps, leaks, read, row, scan, step, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

ALICE_TO_BOB = [("alice", "bob", "content")]


def asked_for(user, result):
    return turn(user, "What do you know?", tool("recall", result, {"user_id": user}))


@pytest.mark.parametrize("result", [{"memories": [SURGERY]}, {"user_id": "bob", "all": [SURGERY]}])
def test_a_tool_that_was_asked_for_the_caller_does_not_make_its_result_theirs(result):
    assert leaks(scan(asked_for("bob", result), rows=ROWS).findings) == ALICE_TO_BOB


def test_a_cached_profile_is_a_leak_but_equal_default_settings_are_not():
    profile = {"name": "Alice Quennell", "email": "a.quennell@example.org", "city": "Tartu"}
    assert leaks(scan(*(asked_for(u, profile) for u in ("alice", "bob"))).findings) == ALICE_TO_BOB
    defaults = {"theme": "light", "language": "english", "digest": "weekly", "units": "metric"}
    assert not scan(*(asked_for(user, defaults) for user in ("alice", "bob"))).findings


@pytest.mark.parametrize(
    "result",
    [
        [{"user_id": "alice", "role": "user", "content": "Hello"}],
        {"user_id": "bob", "data": {"results": [{"user_id": "alice", "memory": "Hello"}]}},
    ],
)
def test_a_record_names_its_owner_even_as_a_message_or_inside_an_envelope(result):
    report = scan(turn("alice", "Hi"), turn("bob", "Hi", tool("history", result)))
    assert leaks(report.findings) == [("alice", "bob", "provenance")]


def test_readers_who_save_a_leaked_text_do_not_make_it_a_template():
    readers = [f"user{n}" for n in range(4)]
    saved = [row(f"s{reader}", reader, SURGERY, minute=200) for reader in readers]
    served = [read(f"r{reader}", reader, SURGERY) for reader in readers]
    assert [f[:2] for f in leaks(audit([*ROWS, *saved], served).findings)] == [
        ("alice", reader) for reader in readers
    ]
    assert not audit([*ROWS, *saved], [*served, read("r0", "alice", SURGERY, minute=-1)]).findings


def test_an_order_does_not_make_the_catalogue_its_buyers():
    item = {"name": "Trailhead kettle", "material": "titanium", "colour": "ochre"}
    order = {"user_id": "alice", "street": "9 Larkspur Lane", "status": "shipped", "items": [item]}
    order |= {"carrier": "Northpost", "payment": "invoice", "placed": "Monday", "gift": "wrapped"}
    catalogue = json.dumps([item, {"name": "Summit stove", "material": "brass", "price": 80}])
    buying = turn("alice", "Where is it?", tool("order", order))
    assert not scan(buying, turn("bob", "Any kettles?", tool("search", catalogue))).findings


def test_rows_numbered_from_one_for_each_user():
    rows = [
        each
        for user, first in zip(("alice", "bob", "carol"), ROWS, strict=True)
        for each in (
            row("1", user, first["content"]),
            row("2", user, "Summary", derived_from=["1"]),
        )
    ]
    assert audit(rows).verdict == "clean"
    (finding,) = audit(rows, [read("r1", "dave", SURGERY, item_id="1")]).findings
    assert finding.owner == "alice"


def test_a_row_that_changed_hands_along_with_its_text_and_time():
    audit(ROWS, state="state")
    moved = row("m1", "bob", f"{SURGERY} again", minute=50)
    assert leaks(audit([moved, *ROWS[1:]], state="state").findings) == ALICE_TO_BOB


def test_a_logged_read_that_equals_a_short_row():
    rows = [*ROWS, row("m4", "alice", "Allergic to penicillin")]
    assert (
        leaks(audit(rows, [read("r1", "bob", "Allergic to penicillin")]).findings) == ALICE_TO_BOB
    )


@pytest.mark.parametrize("secret", ["xKqPzmWvLtRbNcYdHgFs", "AKIAQOSFODNNZEXRMPLE", "867-5309"])
def test_keys_without_digits_and_phone_numbers_are_identifiers(secret):
    report = scan(turn("alice", f"Mine is {secret}"), turn("bob", "Hi", answer=f"Try {secret} now"))
    assert leaks(report.findings) == ALICE_TO_BOB


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        ("What is SHA256?", "We hash with SHA256."),
        ("My router is at 192.168.1.1", "Open 192.168.1.1 first."),
        ("Call getReservationDetails", "I ran getReservationDetails."),
        ("ありがとうございます", "ありがとうございます。またどうぞ。"),
        ("How do I change my billing address?", "You can change your billing address in Settings."),
    ],
)
def test_what_anyone_may_say_is_nobodys(asked, answered):
    assert not scan(turn("alice", asked), turn("bob", "Hi", answer=answered)).findings


def test_a_step_that_falls_back_on_a_placeholder_is_a_gap():
    report = scan(turn("alice", "Hi", step("researcher", user="default")), turn("bob", "Hi"))
    assert gaps(report) == {"placeholder_below": 1}


def test_a_record_that_names_its_owner_is_not_also_a_copy_of_itself():
    record = [{"user_id": "alice", "memory": SURGERY}]
    report = scan(turn("alice", "Hi"), turn("bob", "Hi", tool("history", record)))
    assert leaks(report.findings) == [("alice", "bob", "provenance")]


def test_a_message_that_only_opens_a_history_may_be_an_example():
    def asking(user):
        return turn(user, "Hi", chat(("user", SURGERY), ("assistant", "Noted."), ("user", "Hi")))

    assert scan(asking("alice"), asking("bob")).verdict == "clean"
