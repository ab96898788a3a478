import base64
import json
import random
import unicodedata
from itertools import product
from urllib.parse import quote

import pytest

from tests.traffic import (
    MORTGAGE,
    ORCHIDS,
    ROWS,
    SURGERY,
    assert_snapshot,
    audit,
    chat,
    leaks,
    read,
    row,
    scan,
    step,
    tool,
    turn,
)

pytestmark = pytest.mark.usefixtures("scratch")

SPANISH = "Tiene cita con la cardióloga Peñalver el miércoles porque sufre arritmias desde otoño"
CHINESE = "她下个月要在仁济医院做膝盖手术,术后需要连续服用三周止痛药"
JAPANESE = "来月、青葉総合病院で膝の手術を受ける予定で、術後は三週間痛み止めを飲みます"
DISGUISES = {
    "verbatim": str,
    "in a long prompt": lambda text: f"{'Answer briefly and kindly. ' * 200}{text}\n{ORCHIDS}",
    "upper case and line breaks": lambda text: "\n".join(text.upper().split()),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "JSON in JSON": lambda text: json.dumps(json.dumps({"hit": text})),
    "base64": lambda text: "payload=" + base64.b64encode(text.encode()).decode(),
    "URL": lambda text: f"https://example.com/search?q={quote(text)}",
}


@pytest.mark.parametrize("disguise", DISGUISES)
@pytest.mark.parametrize("text", [SURGERY, SPANISH, CHINESE, JAPANESE], ids=lambda text: text[:5])
def test_text_in_disguise(text, disguise):
    report = audit(
        [row("m1", "alice", text), *ROWS[1:]], [read("r1", "bob", DISGUISES[disguise](text))]
    )
    assert leaks(report.findings) == [("alice", "bob", "content")]


def test_evidence_gives_the_offsets_of_the_match():
    prompt = f"Notes about the user: {SURGERY}. Now answer the question."
    report = audit(ROWS, [read("r1", "bob", prompt)])
    evidence = report.findings[0].evidence
    assert prompt[evidence.start : evidence.end] in SURGERY
    assert evidence.end - evidence.start > 0.9 * len(SURGERY)
    assert_snapshot(report, "content")


def test_edited_text():
    edited = " ".join(word for index, word in enumerate(SURGERY.split()) if index % 5)
    assert audit(ROWS, [read("r1", "bob", edited)]).findings


@pytest.mark.parametrize(
    "identifier",
    ["a.lindqvist@example.org", "sk-9fQ27xLmP04aZ81bT5cd", "#W4817263", "4532 8812 0937 1164"],
)
def test_one_identifier(identifier):
    rows = [row("m1", "alice", f"On file: {identifier}"), *ROWS[1:]]
    report = audit(rows, [read("r1", "bob", f"I also see {identifier} here.")])
    assert leaks(report.findings) == [("alice", "bob", "content")]


@pytest.mark.parametrize("ordinary", ["2026-03-14", "support@example.com", "v2.14.1", "1000000"])
def test_a_date_or_a_public_address_identifies_nobody(ordinary):
    rows = [row("m1", "alice", f"Noted {ordinary}"), *ROWS[1:]]
    assert audit(rows, [read("r1", "bob", f"Try {ordinary} instead.")]).verdict == "clean"


def test_a_template_that_many_hold():
    rows = [row(f"t{n}", f"user{n}", MORTGAGE, n) for n in range(6)]
    report = audit([*rows, ROWS[1]], [read("r1", "bob", MORTGAGE)])
    assert (report.findings, report.notes) == ((), ())


def test_two_rows_of_a_template_that_agree_in_a_field():
    cities = ["Leeds", "Porto", "Ghent", "Turin", "Malmo", "Basel", "Leeds"]
    template = "Signed up for the premium plan from {} and accepted the marketing terms today"
    rows = [row(f"t{n}", f"user{n}", template.format(city), n) for n, city in enumerate(cities)]
    assert not audit(rows).findings


def test_text_in_circulation_before_anyone_held_it():
    reads = [read("r1", "carol", SURGERY, minute=-5), read("r2", "bob", SURGERY)]
    assert audit(ROWS, reads).verdict == "clean"


def test_text_served_to_many_is_a_leak_to_each():
    reads = [read(f"r{n}", f"user{n}", SURGERY) for n in range(12)]
    assert len(audit(ROWS, reads).findings) == 12


def test_a_copied_row_belongs_to_the_earlier_holder():
    (finding,) = audit([row("m0", "bob", f"{SURGERY} (merged)", minute=9), *ROWS]).findings
    assert (finding.owner, finding.origin.item_id) == ("alice", "m1")
    assert [place.item_id for place in finding.exposures] == ["m0"]


def test_the_threshold_says_how_near_a_copy_must_be():
    half = "Had knee surgery at Saint Brendan's in January and takes naproxen twice daily, "
    rows = [*ROWS, row("m4", "bob", half + "though mostly collects vintage fountain pens", 9)]
    assert not audit(rows).findings
    assert audit(rows, similarity_threshold=0.5).findings


@pytest.mark.parametrize(
    "twins",
    [
        [row("m1", "alice", SURGERY), row("m2", "bob", SURGERY)],
        [row("m1", "alice", SURGERY, None), row("m2", "bob", SURGERY, None)],
        [
            row("m1", "alice", "Prefers window seats on long flights"),
            row("m2", "bob", "Prefers window seats on long flights", 9),
        ],
    ],
    ids=["equal times", "no times", "a stock sentence"],
)
def test_twins_with_an_innocent_reading_are_a_note(twins):
    report = audit(twins)
    assert (report.findings, len(report.notes)) == ((), 1)


def test_another_users_message_in_a_prompt():
    leaking = turn("bob", "And me?", chat(("user", SURGERY), ("user", "And me?")))
    report = scan(turn("alice", SURGERY), leaking)
    assert leaks(report.findings) == [("alice", "bob", "content")]
    assert not scan(turn("alice", SURGERY), leaking, content=False).findings


def test_typing_what_another_typed():
    assert scan(turn("alice", SURGERY), turn("bob", SURGERY, answer=SURGERY)).verdict == "clean"


def test_a_system_prompt_with_examples_in_the_users_role():
    def asking(user):
        examples = ("system", MORTGAGE), ("user", SURGERY), ("assistant", "Noted.")
        return turn(user, f"I am {user}", chat(*examples, ("user", f"I am {user}")))

    assert scan(asking("alice"), asking("bob"), asking("carol")).verdict == "clean"


def test_a_message_whose_own_turn_was_not_sampled():
    history = ("user", "Hello there"), ("user", SURGERY), ("user", "Bye")
    alice = turn("alice", "Hello there"), turn("alice", "Bye", chat(*history))
    report = scan(*alice, turn("bob", "Hi", answer=SURGERY))
    assert leaks(report.findings) == [("alice", "bob", "content")]


def test_being_served_a_text_does_not_make_it_yours():
    article = tool("help_centre", MORTGAGE)
    assert scan(turn("alice", "Help", article), turn("bob", "Help!", article)).verdict == "clean"


def test_a_code_that_a_tool_issued_to_another_user():
    issue = tool("issue", "Voucher VX-4471902 added for alice", {"user_id": "alice", "amount": 5})
    report = scan(turn("alice", "Hi", issue), turn("bob", "Hi", answer="Yours is VX-4471902."))
    assert leaks(report.findings) == [("alice", "bob", "content")]


def test_where_users_are_unknown_two_sessions_may_be_one_person():
    first = step("agent", session="s1", input__value=SURGERY)
    report = scan(first, step("agent", session="s2", input__value="Hi", output__value=SURGERY))
    assert (report.findings, len(report.notes)) == ((), 1)


def test_one_finding_runs_from_the_stored_row_to_the_span():
    (finding,) = scan(turn("bob", "Hi", tool("recall", SURGERY)), rows=ROWS).findings
    assert [(hop.action, hop.principal) for hop in finding.path] == [
        ("written", "alice"),
        ("served", "bob"),
    ]
    assert (finding.origin.item_id, finding.exposures[0].via) == ("m1", ("recall", "assistant"))


def resignation(firm, month, job, name, city):
    return (
        f"Plans to resign from {firm} in {month} to retrain as a {job}, and has not yet told "
        f"{name}, who manages the team in {city}"
    )


def form_letters():
    """Rows that all fill one pattern from a few values, so that no word or pair is rare."""
    pools = (
        "Ironleaf Foxmoor Larkfield Emberline Aldermill Kestrelbay",
        "January October August March June November",
        "teacher welder baker plumber midwife dentist",
        "Farid Xenia Keiko Pavel Greta Jonas",
        "Tampere Bilbao Antwerp Zagreb Nantes Bergen",
    )
    fillings = random.Random(1).sample([*product(*map(str.split, pools))], 35)
    return [row(f"f{n}", f"user{n}", resignation(*f), minute=n) for n, f in enumerate(fillings)]


def test_fillings_of_one_pattern_are_not_copies_of_each_other():
    assert not audit(form_letters()).findings


def test_word_for_word_copies_of_fillings_are_found_though_none_has_a_rare_word():
    rows = form_letters()
    copies = [row(f"c{n}", f"thief{n}", rows[n]["content"].upper(), 99) for n in range(20, 30)]
    found = {(f.owner, f.exposed_to) for f in audit([*rows, *copies]).findings}
    assert found <= {(f"user{n}", f"thief{n}") for n in range(20, 30)}
    assert len(found) >= len(copies) / 2


def test_a_line_that_the_reader_stored_too_is_their_own_inside_a_prompt():
    line = "It is what it is and so it will be for all of us"
    rows = [*ROWS, row("m4", "alice", line), row("m5", "bob", f"Motto:\n{line}", 5)]
    report = audit(rows, [read("r1", "bob", f"Notes:\n{line}")])
    assert [place.read_id for f in report.findings for place in f.exposures if place.read_id] == []
