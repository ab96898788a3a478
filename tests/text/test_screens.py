"""The screens that rule candidates out in bulk only save time: without them, no report changes."""

import math
import random
from itertools import product

import numpy as np
import pytest

from leakline.text import line_candidates, output_candidates, outputs
from leakline.text.candidates import CandidateBatch
from tests.signals.test_outputs import answered
from tests.traffic import SURGERY, audit_once, read, row, scan_once, turn

pytestmark = pytest.mark.usefixtures("scratch")

WORDS = ["".join(letters) for letters in product("bdfgklmprt", "aiou", "lmnr", "kptz")]
FILLERS = ("the", "of", "and", "to", "with", "for")


def test_answers_that_barely_draw_on_a_question(monkeypatch):
    """Each is repeated to several users, one of whom has used its words too."""
    chance, turns, starts = random.Random(0), [], []
    for case, start in enumerate(range(0, 150_000, 1000)):
        rare = WORDS[4 * case :][: chance.randint(1, 4)]
        rare = [chance.choice([word, word.title()]) for word in rare]
        answer = " ".join([*chance.choices(FILLERS, k=chance.randint(5, 8)), *rare])
        owner, *readers = (f"user-{number}" for number in chance.sample(range(30), 4))
        turns.append(turn(owner, " or ".join(rare), answer=answer))
        longer = f"{answer}. {' '.join(chance.choices(FILLERS, k=chance.randint(1, 60)))}"
        shown = chance.choice([[answer], [longer], [answer, longer]])
        turns.append(turn(readers[-1], " and ".join(rare[: chance.randint(0, 4)]) or "Hi"))
        hit = chance.choice(["true", "false"])
        turns += (answered(user, "Well?", chance.choice(shown), cache_hit=hit) for user in readers)
        starts += range(start, start + 500, 100)
    screened = scan_once(*turns, starts=starts)

    monkeypatch.setattr(outputs, "MOST_DRAWN", math.inf)
    monkeypatch.setattr(output_candidates, "_most_drawn", lambda *_: math.inf)
    assert_same(screened, scan_once(*turns, starts=starts))


def test_rows_and_reads_with_a_few_rare_words_of_two_owners(monkeypatch):
    chance, rows, reads = random.Random(0), [], []
    for case in range(16):
        words = WORDS[40 * case :][:40]
        rows += (row(f"{case}-{n}", f"owner-{case}-{n}", " ".join(words[n:12:2])) for n in (0, 1))
        kept = [word for n in (0, 1) for word in chance.sample(words[n:12:2], chance.randint(2, 6))]
        text = " ".join([*kept, *words[12 : chance.choice([12, 16, 40])]])
        rows.append(row(str(case), f"writer-{case}", text, minute=200))
        reads.append(read(None, f"reader-{case}", text, minute=300))
    screened = audit_once(rows, reads)

    monkeypatch.setattr(line_candidates, "_has_votes", lambda *args: np.ones(len(args[2]), bool))
    assert_same(screened, audit_once(rows, reads))


def assert_same(screened, unscreened):
    assert screened.findings
    assert (screened.findings, screened.notes) == (unscreened.findings, unscreened.notes)


@pytest.mark.parametrize(("least", "expected"), [(2, [0, 1]), (2.2, [1]), (3, [1]), (4, [])])
def test_a_line_needs_enough_votes_from_one_principal(least, expected):
    line_of, who = np.array([[0, 0, 0, 1, 1, 1, 2, 2], [5, 6, 5, 6, 6, 6, 5, 6]])
    has_votes = line_candidates._has_votes(line_of, who, np.full(3, least))
    assert np.flatnonzero(has_votes).tolist() == expected


def test_an_edited_copy_that_is_served_at_the_time_of_its_origin():
    edited = SURGERY.replace(" twice ", " ")
    report = audit_once(
        [row("m1", "alice", SURGERY)], [read(None, "bob", edited, minute=0)], clock_tolerance=0
    )
    assert [(f.exposed_to, f.evidence.kind) for f in report.findings] == [("bob", "passage")]


def test_an_identifier_that_its_reader_types_between_two_showings(monkeypatch):
    turns = (
        turn("alice", "My policy is QX-7731-9054-KD"),
        turn("bob", "Hello", answer="See QX-7731-9054-KD"),
        turn("bob", "What is QX-7731-9054-KD?"),
        turn("bob", "Once more", answer="See QX-7731-9054-KD"),
    )
    screened = scan_once(*turns)

    monkeypatch.setattr(CandidateBatch, "_not_the_readers", lambda _, numbers: numbers)
    assert_same(screened, scan_once(*turns))
