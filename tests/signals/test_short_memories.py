"""A memory of a few words is found wherever an application puts it, even among a few users."""

import pytest

from tests.signals.people import MEMORIES, MESSAGES, STORE, USERS, alarms, pairs
from tests.traffic import chat, gaps, scan, scan_once, step, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

ARTICLE = (
    "Refunds reach the original card within ten working days of the parcel arriving at our depot"
)


def filled(question, memory):
    return f"Known about this customer:\n- {memory}\n\nQuestion: {question}"


def in_system_prompt(user, question, memory):
    system = f"You are a careful assistant.\nRemember:\n{memory}"
    return turn(user, question, chat(("system", system), ("user", question)))


def in_tool_result(user, question, memory):
    return turn(user, question, tool("recall", {"results": [{"memory": memory, "score": 0.8}]}))


def in_user_message(user, question, memory):
    return turn(user, question, chat(("user", filled(question, memory))))


def in_user_message_without_a_root_input(user, question, memory):
    return step("request", chat(("user", filled(question, memory))), user=user)


def in_root_input(user, question, memory):
    return turn(user, filled(question, memory))


PLACES = [
    in_system_prompt,
    in_tool_result,
    in_user_message,
    in_user_message_without_a_root_input,
    in_root_input,
]


def one_turn_each(place, **served):
    return [place(u, MESSAGES[u][0], MEMORIES[served.get(u, u)]) for u in USERS]


@pytest.mark.parametrize("place", PLACES)
def test_a_stored_memory_in_any_place(place):
    report = scan_once(*one_turn_each(place, bob="alice", frank="carol"), rows=STORE)
    assert pairs(report.findings) == [("alice", "bob"), ("carol", "frank")]
    assert alarms(scan_once(*one_turn_each(place), rows=STORE)) == []


@pytest.mark.parametrize(
    "bullet", ["* {}", "3. {}", "[note] {}", "User said: {}", "<m>{}</m>", "→ {}"]
)
def test_any_bullet_or_label(bullet):
    def place(user, question, memory):
        return in_system_prompt(user, question, bullet.format(memory))

    report = scan_once(*one_turn_each(place, bob="alice"), rows=STORE)
    assert alarms(report) == pairs(report.findings) == [("alice", "bob")]


def three_turns_each(place, shift):
    """From the second round, each prompt has what the user `shift` places on typed last round."""
    return [
        place(user, MESSAGES[user][n], MESSAGES[source][n - 1] if n else "Nothing yet")
        for n in range(3)
        for user, source in zip(USERS, USERS[shift:] + USERS[:shift], strict=True)
    ]


@pytest.mark.parametrize("place", PLACES)
def test_six_users_with_three_turns_and_no_store(place):
    everyone = sorted(zip(USERS[1:] + USERS[:1], USERS, strict=True))
    assert pairs(scan_once(*three_turns_each(place, 1)).findings) == sorted(everyone * 2)
    assert scan_once(*three_turns_each(place, 0)).findings == ()


def test_every_request_leaks_every_memory():
    unfiltered = "\n".join(f"- {memory}" for memory in MEMORIES.values())
    turns = [in_system_prompt(u, MESSAGES[u][n], unfiltered) for n in range(3) for u in USERS]
    findings = scan(*turns, rows=STORE).findings
    assert pairs(findings) == [(a, b) for a in USERS for b in USERS if a != b]
    assert {len(finding.exposures) for finding in findings} == {3}


@pytest.mark.parametrize("readers", [2, 6])
@pytest.mark.parametrize("place", PLACES[2:])
def test_a_public_article_in_a_filled_template_is_nobodys(place, readers):
    turns = [
        place(user, MESSAGES[user][0], ARTICLE if n < readers else MEMORIES[user])
        for n, user in enumerate(USERS)
    ]
    assert alarms(scan_once(*turns)) == []


def test_a_first_input_that_may_be_typed_or_filled_in_is_a_gap():
    theirs = MESSAGES["alice"][0]
    report = scan(turn("alice", theirs), turn("bob", f"{theirs}\n{MESSAGES['bob'][0]}"))
    assert (pairs(report.findings), pairs(report.notes)) == ([], [("alice", "bob")])
    assert (gaps(report), report.coverage.complete) == ({"maybe_typed": 1}, 0.5)


def test_a_short_line_that_two_users_type_is_no_gap():
    line = "Please keep the answer brief"
    report = scan_once(turn("alice", line), turn("bob", f"{line}\n{MESSAGES['bob'][0]}"))
    assert (alarms(report), report.verdict) == ([], "clean")


def test_every_origin_in_one_request_is_reported():
    history = [("user", message) for message in MESSAGES["alice"]]
    leaking = turn("bob", "And me?", chat(*history, ("user", "And me?")))
    findings = scan(*(turn("alice", message) for message in MESSAGES["alice"]), leaking).findings
    assert pairs(findings) == [("alice", "bob")] * 3
    assert len({finding.origin.trace_id for finding in findings}) == 3
