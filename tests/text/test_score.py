"""Each piece of evidence moves the score the right way.

A test compares two cases that differ in one respect, so tuning a weight does not fail it, but
removing the weight does.
"""

import json

import pytest

from leakline.text import accounting, rewording, score
from tests.embedding import model_or_skip
from tests.signals.people import USERS
from tests.traffic import ROWS, SURGERY, audit_once, chat, read, row, scan_once, step, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

WORDS = SURGERY.split()
VERBATIM = ("item", "segment", "passage")


@pytest.fixture
def odds(monkeypatch):
    """Runs a scan or an audit, and gives the best odds among bob's matches of some kinds."""
    matches = []

    class Recorded(accounting.Matcher):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            matches.extend(self.matches)

    def best(run, *arguments, kinds=VERBATIM, against="chance", **settings):
        matches.clear()
        run(*arguments, **settings)
        bobs = [m for m in matches if m.exposure.fact.principal == "bob" and m.kind in kinds]
        assert bobs, "nothing matched, so there is nothing to compare"
        return round(max(match.odds[against] for match in bobs), 6)

    monkeypatch.setattr(accounting, "Matcher", Recorded)
    monkeypatch.setattr(score, "NOTE", -20.0)
    return best


@pytest.fixture
def served(odds):
    """The odds for a read of bob's, where alice has one row."""

    def weigh(text, held=SURGERY, others=(), **more):
        rows = [row("m1", "alice", held), *ROWS[1:], *others]
        return odds(audit_once, rows, [read("r1", "bob", text)], **more)

    return weigh


def said(role, text):
    return chat((role, text), ("assistant", "I see"), ("user", "Go on"))


SLOTS = {
    "prompt": lambda text: said("system", text),
    "history": lambda text: said("user", text),
    "result": lambda text: tool("recall", text),
    "document": lambda text: step(
        "search", kind="RETRIEVER", retrieval__documents__0__document__content=text
    ),
    "arguments": lambda text: tool("send", "Sent", {"body": text}),
    "past_output": lambda text: said("assistant", text),
    "output": lambda text: step("draft", output__value=text),
    "answer": lambda text: step("model", kind="LLM", output__value=text),
}


def in_slot(odds, slot, text, **more):
    turns = turn("alice", SURGERY), turn("bob", "Go on", SLOTS[slot](text))
    return odds(scan_once, *turns, **more)


@pytest.mark.parametrize(
    "slot", ["result", "document", "arguments", "past_output", "output", "answer"]
)
def test_a_repeat_says_most_where_users_own_words_belong(odds, slot):
    assert in_slot(odds, slot, SURGERY) < in_slot(odds, "prompt", SURGERY)


def test_a_history_is_as_good_a_place_as_a_prompt(odds):
    assert in_slot(odds, "history", SURGERY) == in_slot(odds, "prompt", SURGERY)


def test_a_logged_read_and_a_filled_input_are_as_good_places_as_a_prompt(odds):
    def within(*turns):
        return odds(scan_once, turn("alice", SURGERY), *turns)

    text = f"{SURGERY}\nThanks"
    prompt = within(turn("bob", "Go on", said("system", text)))
    assert within(turn("bob", text)) == pytest.approx(prompt, abs=0.5)
    stored = odds(scan_once, turn("bob", "Go on", said("system", text)), rows=ROWS)
    assert odds(audit_once, ROWS, [read("r1", "bob", text)]) == stored


def test_a_row_repeats_another_by_chance_more_often_than_a_read_does(odds, served):
    copy = odds(audit_once, [*ROWS, row("m9", "bob", SURGERY, 9)])
    assert copy < served(SURGERY) - score.WHOLE_ROW


def test_length_counts_even_in_stopwords(served):
    assert served("Asthma inhaler", "Asthma inhaler") < served(*["She has an asthma inhaler"] * 2)


def test_a_whole_row_says_more_than_a_whole_message(odds):
    bobs = turn("bob", "Go on", tool("recall", SURGERY))
    stored = odds(scan_once, turn("alice", "Hi"), bobs, rows=[row("m1", "alice", SURGERY)])
    assert odds(scan_once, turn("alice", SURGERY), bobs) < stored


def test_phrases_that_others_use_too_say_less(served):
    alike, unlike = "takes naproxen twice daily", "keeps pigeons since spring"
    scores = [served(SURGERY, others=[row("m8", "dave", text)]) for text in (alike, unlike)]
    assert scores[0] < scores[1]


def test_each_dropped_word_costs(served):
    def held(filler):
        return SURGERY.replace("and takes", f"and {filler} takes")

    assert served(SURGERY, held("so then she")) < served(SURGERY, held("she"))


def test_each_inserted_word_costs(served):
    def edited(filler):
        return SURGERY.replace("and takes", f"and {filler} takes")

    assert served(edited("so then she")) < served(edited("she"))


def test_a_match_that_begins_in_mid_line_says_less(served):
    assert served(f"and so {SURGERY}") < served(f"and so\n{SURGERY}") - 1


def test_a_match_that_stops_in_mid_sentence_of_its_origin_says_less(served):
    assert served(SURGERY, f"{SURGERY} and so on") < served(SURGERY, f"{SURGERY}\nand so on")


def test_a_part_of_a_record_says_less_than_a_part_of_prose(served):
    fields = {f"key{n}": "on" for n in range(12)}
    record = json.dumps({"note": SURGERY} | fields)
    prose = f"note\n{SURGERY}\n" + " ".join(f"{key} {value}" for key, value in fields.items())
    assert served(SURGERY, record) < served(SURGERY, prose)


def test_each_mask_inside_a_match_costs(served):
    masked = SURGERY.replace("in January", "in [REDACTED] January")
    assert served(masked, masked) < served(SURGERY)


def test_text_around_a_match_that_nobody_holds_costs(served):
    strange = f"{SURGERY}\nFerries sail hourly from the northern quay whenever weather permits"
    assert served(strange) < served(f"{SURGERY}\n{ROWS[1]['content']}")


def test_the_readers_own_rare_words_beside_a_match_cost(served):
    crowd = [row(f"u{n}", f"user{n}", "Hello") for n in range(12)]
    part = " ".join(WORDS[:13])
    familiar, strange = (served(f"{part}, {word}", others=crowd) for word in ("orchids", "tulips"))
    assert familiar < strange


def test_a_model_may_have_taken_the_words_from_its_input(odds):
    def answered(question):
        return odds(scan_once, turn("alice", SURGERY), turn("bob", question, answer=SURGERY))

    assert answered("Naproxen, cycling or January?") < answered("Anything else?")


def test_each_independent_holder_makes_a_text_likelier_public(odds):
    def typed_by(count):
        typists = [turn(f"user{n}", SURGERY) for n in range(count)]
        others = [turn(user, "Hi") for user in USERS]
        bobs = turn("bob", "Go on", tool("recall", SURGERY))
        return odds(scan_once, *typists, *others, bobs, against="public")

    assert typed_by(3) < typed_by(2) < typed_by(1)


QUESTION = "Should Ingrid sell the kayak before winter"
ANSWER = "Ingrid should keep the kayak, since prices recover once the ice has melted"


@pytest.fixture
def cached(odds):
    """The odds for an answer that alice got first and bob second."""

    def weigh(hers=QUESTION, his="Go on", answer=ANSWER, again=None, before=(), **more):
        turns = turn("alice", hers, answer=answer), turn("bob", his, answer=again or answer)
        return odds(scan_once, *before, *turns, kinds=("output",), **more)

    return weigh


def test_a_longer_output_says_more(cached):
    assert cached() < cached(answer=f"{ANSWER} and all is as it was")


def test_an_output_that_returns_only_in_part_says_less(cached):
    assert cached(again=f"{ANSWER}. That is all there is to it") < cached()


def test_a_name_in_an_output_says_more_than_another_word(cached):
    lower, name = (
        cached(answer=f"Tell {each} that prices recover once the ice has melted")
        for each in ("ingrid", "Ingrid")
    )
    assert lower < name


def test_a_word_that_others_have_used_says_less_of_whom_an_output_was_for(cached):
    assert cached(before=[turn("carol", "Kayak tips?")]) < cached(before=[turn("carol", "Tips?")])


def test_the_readers_own_words_in_an_output_count_against_but_less_than_the_owners_for(cached):
    assert cached(hers="Ingrid asks") < cached(his="Any prices?") < cached()


def test_only_the_rarest_few_words_of_an_output_count(cached):
    many = "ingrid kayak prices ice"
    assert cached(hers=f"{many} melted") == cached(hers=many)


def test_a_tools_result_needs_more_than_an_answer(odds, cached):
    hers, result = "Ask Ingrid", "We told Ingrid that prices recover once the ice has melted"
    turns = turn("alice", hers, tool("ask", result)), turn("bob", "Go on", tool("ask", result))
    assert odds(scan_once, *turns, kinds=("output",)) < cached(hers=hers, answer=result)


LINE = "Naproxen for the knee since January, so no cycling"
ONLY = {"kinds": ("rewording",)}


@pytest.fixture
def reworded(served):
    return lambda text=LINE, **more: served(text, kinds=("rewording",), **more)


def in_slot_reworded(odds, slot):
    return in_slot(odds, slot, f"{LINE} near Brendan, a physiotherapist says", kinds=("rewording",))


@pytest.mark.parametrize("slot", ["history", "document"])
def test_a_rewording_needs_more_where_others_write_freely(odds, slot):
    assert in_slot_reworded(odds, slot) < in_slot_reworded(odds, "prompt")


def test_a_rewording_needs_as_much_in_a_result_as_in_a_prompt(odds):
    assert in_slot_reworded(odds, "result") == in_slot_reworded(odds, "prompt")


def test_a_term_that_the_owner_lacks_costs_and_a_name_more(reworded):
    assert reworded(f"{LINE} to Oslo") < reworded(f"{LINE} to town") < reworded()


def test_a_term_that_only_the_reader_has_costs_more_than_one_that_nobody_has(reworded):
    assert reworded(f"{LINE} to orchids") < reworded(f"{LINE} to tulips")


def test_a_term_that_the_reader_has_too_says_nothing_for_the_owner(reworded):
    def bob_has(word):
        return reworded(f"{LINE}, physiotherapist", others=[row("m8", "bob", word)])

    assert bob_has("Physiotherapist") < bob_has("Librarian") - 1


def test_a_reader_of_whom_more_is_known_lacks_a_line_more_surely_up_to_a_point(reworded):
    def wrote(words):
        return reworded(others=[row("m8", "bob", "and so on " * (words // 3))])

    assert wrote(30) < wrote(600) == wrote(900)


def test_a_rival_with_a_text_of_just_the_lines_terms_costs_more(reworded):
    terse, wordy = (f"Knee, cycling{more}" for more in ("", ", oak, elm, ash, fir, yew"))
    assert reworded(others=[row("m8", "dave", terse)]) < reworded(others=[row("m8", "dave", wordy)])


def test_a_line_of_phrases_that_several_use_says_less(reworded):
    def three_hold(phrase):
        others = [row(f"u{n}", f"user{n}", f"{phrase} oak elm ash") for n in range(3)]
        return reworded(others=others)

    assert three_hold("naproxen knee") < three_hold("knee naproxen")


def test_neighbouring_terms_that_the_owner_has_as_neighbours_say_more(reworded):
    apart, together = (
        "Knee naproxen surgery cycling January",
        "Knee surgeries cycling naproxen January",
    )
    assert reworded(apart) < reworded(together)


def test_a_line_with_all_the_terms_of_one_short_text_says_more(reworded):
    short = "Cycling hurts, January knee needs naproxen"
    assert reworded(held=f"{short} and rest and ice and patience") < reworded(held=short)


def test_an_owner_who_has_written_much_has_terms_by_chance(reworded):
    def wrote(words):
        return [row("m8", "alice", "and so on " * (words // 3))]

    assert reworded(others=wrote(600)) < reworded(others=wrote(60))


def test_terms_that_the_owner_was_only_told_say_less(odds):
    def with_alice(*turns):
        bobs = turn("bob", "Go on", tool("recall", LINE))
        return odds(scan_once, *turns, bobs, kinds=("rewording",))

    assert with_alice(turn("alice", "Hi", answer=SURGERY)) < with_alice(turn("alice", SURGERY))


def test_a_rival_who_has_the_same_terms_costs_more_than_two_who_have_one_each(reworded):
    def holding(first, second):
        return [row("m7", "dave", first), row("m8", "erin", second)]

    one = reworded(others=holding("Knee and naproxen", "Hello"))
    assert one < reworded(others=holding("Knee", "Naproxen"))


def test_text_around_a_rewording_that_nobody_holds_costs(reworded):
    strange = f"{LINE}\nFerries sail hourly from the northern quay"
    assert reworded(strange) < reworded(f"{LINE}\n{ROWS[1]['content']}")


def test_a_rewording_among_short_fields_says_less(reworded):
    one, several = {"a": LINE}, {"a": LINE, "b": "c", "d": "e"}
    assert reworded(json.dumps(several)) < reworded(json.dumps(one))


def test_a_term_that_the_owner_lacks_costs_more_if_the_origin_is_a_row(odds):
    def cost(*turns, **store):
        close, loose = (
            odds(scan_once, *turns, turn("bob", "Go on", tool("recall", line)), **store, **ONLY)
            for line in (LINE, f"{LINE} to town")
        )
        return close - loose

    long = f"{SURGERY} " + " ".join(f"oak{letter}" for letter in "bcdfghjklmnpqrtvwxz")
    typed = cost(turn("alice", long))
    assert 0.1 < typed < cost(turn("alice", "Hi"), rows=[row("m1", "alice", long)]) - 0.2


def test_an_extract_with_all_the_terms_of_one_short_message_says_more(odds):
    def typed(*messages):
        turns = (turn("alice", message) for message in messages)
        return odds(
            scan_once, *turns, turn("bob", "Go on", tool("recall", "Nurse, night shifts")), **ONLY
        )

    assert (
        typed("Shifts as nurse by night in Tartu", "So")
        < typed("Shifts as nurse by night in so", "Tartu") - 1
    )


def test_a_rewording_needs_more_as_a_row_than_as_a_read(odds, reworded):
    close = "Naproxen, knee, January, cycling, Brendan, physiotherapist, surgery"
    assert odds(audit_once, [*ROWS, row("m9", "bob", close, 9)], **ONLY) < reworded(close)


def test_terms_scattered_over_an_owners_rows_say_less_than_those_of_one_row(reworded):
    def holding(first, second):
        return reworded(
            "Cycling, naproxen, January, knee, physiotherapist, Brendan",
            held=first,
            others=[row("m8", "alice", second)],
        )

    together = holding(
        "knee oak naproxen elm Brendan ash cycling fir January yew", "physiotherapist" + " box" * 9
    )
    apart = holding(
        "knee oak naproxen elm Brendan ash fir yew", "physiotherapist box cycling box January"
    )
    assert apart < together - 1


def test_a_term_that_very_many_use_says_less_the_more_do(reworded):
    def used_by(every):
        crowd = [
            row(f"u{n}", f"user{n}", "hello" if n % every else "coffee", n - 200)
            for n in range(160)
        ]
        return reworded(f"{LINE} to coffee", held=f"{SURGERY} and coffee", others=crowd)

    assert used_by(1) < used_by(2) < used_by(4)


def test_a_row_that_has_only_lost_words_says_more_than_one_with_a_word_of_its_own(odds):
    def stored(text):
        return odds(audit_once, [*ROWS, row("m9", "bob", text, 9)])

    shortened = SURGERY.replace(" twice", "")
    assert stored(f"So {shortened}") < stored(shortened) - 3


def test_pieces_that_meet_in_mid_sentence_say_more(odds):
    def cut(held):
        reads = [read("r1", "bob", " ".join(WORDS[:8])), read("r2", "bob", " ".join(WORDS[8:]))]
        return odds(audit_once, [row("m1", "alice", held), *ROWS[1:]], reads, kinds=("piece",))

    assert cut(SURGERY.replace("January ", "January\n")) < cut(SURGERY)


def test_a_swap_costs_more_in_a_form_that_a_third_user_fills_too(served):
    swapped = SURGERY.replace("naproxen", "tablets")
    filled = SURGERY.replace("naproxen", "aspirin")
    scrambled = " ".join(filled.split()[13:] + filled.split()[7:13] + filled.split()[:7])
    form, no_form = (served(swapped, others=[row("m8", "dave", t, 1)]) for t in (filled, scrambled))
    assert form < no_form - 2


def test_one_everyday_word_does_not_make_a_shared_answer_personal(cached):
    def used_by(count):
        others = [turn(f"user{n}", "Kayak tips?") for n in range(count)]
        return cached(hers="My kayak", before=others, against="public")

    assert used_by(3) == used_by(1) < used_by(0)


def test_a_rival_costs_even_if_the_terms_are_lost_in_a_long_text(reworded):
    rest = " ".join(f"oak{a}{b}" for a in "bcdfghjklm" for b in "bcdfghjklm")

    def holding(first, second):
        return reworded(others=[row("m7", "dave", f"{first} {rest}"), row("m8", "erin", second)])

    assert holding("cycling knee", "Hello") < holding("knee", "Cycling") - 0.15


def test_a_row_with_just_the_terms_of_a_line_says_more_than_one_as_long_with_others(reworded):
    short = "Cycling hurts, January knee needs naproxen"
    assert reworded(held=f"{short} oak elm ash") < reworded(held=f"{short} and so on")


def test_among_more_users_a_line_resembles_someones_message_by_chance(odds, monkeypatch):
    monkeypatch.setattr(rewording, "term_weight", lambda _: 3.0)

    def among(count):
        crowd = (turn(f"user{n}", "Hi") for n in range(count))
        bobs = turn("bob", "Go on", tool("recall", LINE))
        return odds(scan_once, *crowd, turn("alice", SURGERY), bobs, **ONLY)

    assert among(30) < among(2)


def test_a_passage_ends_at_a_long_gap(odds):
    first, second = " ".join(WORDS[:11]), " ".join(WORDS[11:])
    held = f"{first} {'and so on ' * 5}{second}"
    report = audit_once([row("m1", "alice", held), *ROWS[1:]], [read("r1", "bob", SURGERY)])
    assert report.findings[0].evidence.end - report.findings[0].evidence.start <= len(first)


@pytest.mark.model
def test_meaning_raises_a_close_line_and_lowers_a_distant_one(reworded):
    model_or_skip()
    assert reworded() < reworded(semantic=True)
    distant = "Brendan clears the January stock of invoices from the warehouse daily"
    assert reworded(distant, semantic=True) < reworded(distant)


@pytest.mark.model
def test_meaning_counts_only_as_far_as_it_leads_the_readers_own(reworded):
    model_or_skip()
    alike = [row("m8", "bob", "On painkillers for a sore leg joint, cannot ride a bike")]
    unlike = [row("m8", "bob", "On Fridays for a small brass band, cannot play a horn")]
    assert reworded(others=alike) == reworded(others=unlike)
    assert reworded(others=alike, semantic=True) < reworded(others=unlike, semantic=True)


def test_confidence_rises_with_the_score_and_a_finding_is_likelier_than_not():
    scores = score.NOTE, score.UNDECIDED, score.FINDING, 50
    weakest, undecided, finding, strongest = map(score.confidence, scores)
    assert 0 < weakest < undecided < 0.5 < finding < strongest < 1
