"""A history that is one growing string costs about as much as its new text."""

import random

import pytest

import leakline
from leakline.api import sources
from leakline.config.settings import Settings
from leakline.pipeline.intake import Intake
from leakline.rules.loading import load_rules
from leakline.sources.traces.transcripts import sections
from tests.traffic import SURGERY, chat, leaks, spans, step, turn, write_spans

pytestmark = pytest.mark.usefixtures("scratch")


def talk(turns):
    chance = random.Random(1)

    def say():
        return " ".join("".join(chance.choices("aeiobdgklmnprst", k=6)) for _ in range(20)) + "."

    return [(say(), say()) for _ in range(turns)]


def transcript(turns):
    return "".join(f"Human: {question}\nAI: {answer}\n" for question, answer in turns)


def requests(user, turns):
    for number, (question, answer) in enumerate(turns):
        prompt = f"{transcript(turns[:number])}Human: {question}\nAI:"
        yield turn(user, question, step("model", chat(("user", prompt))), answer=answer)


def test_sections_stay_as_turns_are_added_and_dropped():
    turns = talk(80)
    whole = sections(transcript(turns))
    assert "".join(text for _, text in whole) == transcript(turns)
    window = [text for _, text in sections(transcript(turns[10:60]))]
    assert len(window) > 4
    assert set(window[1:-1]) < {text for _, text in whole}


@pytest.mark.parametrize("labels", [("Title", "Text"), ("Note", "Note"), ("1", "2")])
def test_other_long_texts_stay_whole(labels):
    count = 7 if labels[0] == "Title" else 40
    text = "".join(f"{labels[0]}: {a * 3}\n{labels[1]}: {b * 3}\n" for a, b in talk(count))
    assert sections(text) == [(0, text)]


def test_four_times_the_turns_give_about_four_times_the_text_to_compare():
    def compared(turns):
        path = write_spans("t.jsonl", spans(*requests("bob", talk(turns))))
        facts = Intake(Settings(), load_rules(())).take_all(sources.traces_in([path], [path]))
        return sum(text.length for text in facts.texts.values())

    assert compared(120) < 5 * compared(30)


def test_a_leak_deep_in_a_transcript_is_found_and_located():
    turns = talk(60)
    prompt = transcript([*turns[:40], (SURGERY, "Noted."), *turns[40:]])
    leak = turn("bob", "Hello", step("model", chat(("user", prompt))))
    report = leakline.scan(write_spans("t.jsonl", spans(turn("alice", SURGERY), leak)))
    assert leaks(report.findings) == [("alice", "bob", "content")]
    place = report.findings[0].evidence.surfaced
    section = prompt[int(place.field.split("[")[1].removesuffix(":]")) :]
    assert section[place.start : place.end] in f"Human: {SURGERY}"


def test_a_transcript_that_two_users_paste_is_no_finding():
    pasted = chat(("user", transcript(talk(60))))
    traffic = spans(*(step("model", pasted, user=user) for user in ("alice", "bob")))
    assert not leakline.scan(write_spans("t.jsonl", traffic)).findings
