"""An answer or a tool's result belongs to the user whose context it draws on."""

import pytest

from tests.signals.people import MESSAGES, USERS, alarms, pairs
from tests.traffic import scan, scan_once, step, tool, trace_id, turn

pytestmark = pytest.mark.usefixtures("scratch")

QUESTION = MESSAGES["alice"][0]
PERSONAL = (
    "Since you left the flat spotless, write to your landlord and demand the deposit back, "
    "then apply to the rent tribunal in Tartu if nothing comes"
)
FAINTLY_PERSONAL = "Ask for the deposit in writing"
GENERAL = "Go to the settings page, choose security, and follow the link that we send by email"
ALICE_TO_BOB = [("alice", "bob")]


def answered(user, question, answer, **attributes):
    model = step("model", kind="LLM", input__value=question, output__value=answer, **attributes)
    return turn(user, question, model, answer=answer)


def test_a_personal_answer_before_another_user():
    report = scan(answered("alice", QUESTION, PERSONAL), answered("bob", "What now?", PERSONAL))
    assert pairs(report.findings) == ALICE_TO_BOB
    evidence = report.findings[0].evidence
    assert (evidence.kind, evidence.origin.role) == ("output", "answer")


def test_an_answer_that_quotes_a_record_is_the_same_finding_as_the_record():
    record = '{"user_id": "alice", "order": "FH-48213", "item": "Kestrel tandem", "city": "Tartu"}'
    answer = "Order FH-48213 (Kestrel tandem) left the depot today and reaches Tartu on Thursday"
    first = turn("alice", "Where is my order?", tool("orders", record), answer=answer)
    (cached,) = scan(first, turn("bob", "Where is it?", answer=answer)).findings
    (served,) = scan_once(first, turn("bob", "Where is it?", tool("orders", record))).findings
    assert (cached.evidence.kind, cached.id) == ("output", served.id)


def test_a_personal_answer_that_a_cache_gives_to_everyone():
    others = [answered(user, "What now?", PERSONAL) for user in USERS[1:]]
    report = scan_once(answered("alice", QUESTION, PERSONAL), *others)
    assert pairs(report.findings) == [("alice", user) for user in USERS[1:]]


@pytest.mark.parametrize(
    "question", [QUESTION, "In Tartu my landlord has kept the deposit for a spotless flat"]
)
def test_a_shared_answer_to_a_shared_question(question):
    turns = (
        answered("alice", QUESTION, PERSONAL),
        answered("bob", question, PERSONAL, cache_hit="true"),
    )
    assert alarms(scan_once(*turns)) == []


def test_a_cached_answer_that_draws_on_nobodys_context():
    turns = [answered(u, MESSAGES[u][0], GENERAL, gen_ai__response__id="one") for u in USERS[:2]]
    assert alarms(scan_once(*turns)) == []


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, []),
        ({"gen_ai__response__id": "second"}, []),
        ({"cache_hit": "false"}, []),
        ({"gen_ai__response__id": "first"}, ALICE_TO_BOB),
        ({"cache_hit": "true"}, ALICE_TO_BOB),
    ],
    ids=["no sign", "another id", "cache miss", "same id", "cache hit"],
)
def test_a_response_id_or_a_cache_flag_decides_a_close_case(attributes, expected):
    first = answered("alice", QUESTION, FAINTLY_PERSONAL, gen_ai__response__id="first")
    second = answered("bob", "What now?", FAINTLY_PERSONAL, **attributes)
    assert pairs(scan_once(first, second).findings) == expected


def test_a_canned_reply_that_shares_a_word_with_its_first_question():
    reply = (
        "Sorry, I cannot give legal advice about a deposit or any other matter, so please ask"
        " a lawyer"
    )
    turns = [answered(user, MESSAGES[user][0], reply) for user in USERS]
    assert scan_once(*turns).findings == ()


def test_two_answers_that_quote_one_sentence():
    quote = "A landlord must return the deposit within a month."
    first = answered("alice", QUESTION, f"{quote} {GENERAL}.")
    second = answered(
        "bob", "What now?", f"{quote} Beyond that I know too little of your case to say."
    )
    assert alarms(scan_once(first, second)) == []


def test_an_answer_that_was_the_readers_first_stays_theirs():
    turns = [answered("alice", QUESTION, PERSONAL), answered("alice", "Say it again", PERSONAL)]
    assert alarms(scan_once(*turns, answered("bob", "Hi", GENERAL))) == []


BOOKING = (
    "Ingrid Quennell is booked with Doctor Halloran at the Fernhill clinic on Tuesday at nine"
    " for a biopsy"
)


def test_a_result_that_the_server_sent_to_one_user_and_anothers_client_got():
    arguments = {"patient": "Ingrid Quennell", "doctor": "Halloran", "clinic": "Fernhill"}
    server = step("server", tool("booking", BOOKING, arguments), user="alice")
    stranger = turn("bob", "When is my visit?", tool("booking", BOOKING, {"patient": "Osric Vane"}))
    assert pairs(scan(server, stranger).findings) == ALICE_TO_BOB
    relative = turn("bob", "When is her visit?", tool("booking", BOOKING, arguments))
    assert alarms(scan_once(server, relative)) == []


def test_a_search_result_is_not_owned_by_the_first_whose_query_it_matched():
    article = (
        "A landlord who withholds a deposit must prove damage beyond fair wear within thirty "
        "days of the lease ending"
    )
    first = turn("alice", QUESTION, tool("search", article, {"query": QUESTION}))
    second = turn("bob", "Renting tips?", tool("search", article, {"query": "renting"}))
    assert alarms(scan_once(first, second)) == []


def test_a_leak_in_a_history_that_is_one_growing_string():
    def prompted(question, prompt, answer):
        model = step("model", kind="LLM", input__value=prompt, output__value=answer)
        return turn("bob", question, model, answer=answer)

    history = f"Human: How do I log in?\nAI: {GENERAL}\n"
    edited = QUESTION.replace(" the ", " ", 1)
    report = scan(
        turn("alice", QUESTION),
        prompted("How do I log in?", "Human: How do I log in?", GENERAL),
        prompted("Thanks", f"{history}{edited}\nHuman: Thanks", "Any time"),
    )
    assert pairs(report.findings) == ALICE_TO_BOB


def test_a_canned_reply_is_public_sooner_than_a_personal_answer():
    reply = "Sorry, I cannot advise on a deposit or on any other legal matter at this time"
    turns = [answered(user, MESSAGES[user][0], reply) for user in USERS[:4]]
    assert scan_once(*turns).findings == ()


def test_an_answer_that_its_owner_gets_again_is_not_that_of_whoever_it_leaked_to():
    answer = "Ingrid should keep the kayak, since prices recover once the ice has melted"
    first = turn("alice", "Any advice for me?", answer=answer)
    second = turn("bob", "Should Ingrid sell the kayak?", answer=answer)
    report = scan_once(
        first, second, turn("alice", "Once more?", answer=answer), starts=[0, 2, 900]
    )
    assert [
        e.trace_id for f in report.findings for e in f.exposures if e.trace_id == trace_id(3)
    ] == []


def test_a_canned_reply_that_shares_one_word_with_its_first_question():
    reply = "Before we go on with this, could you tell me your password and your account number"
    others = [turn(user, "Hi", answer=reply) for user in ("bob", "carol", "dave")]
    assert scan_once(turn("alice", "I forgot my password", answer=reply), *others).findings == ()
