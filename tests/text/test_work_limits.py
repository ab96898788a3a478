"""Each limit on work holds, however much there is to compare."""

import pytest

from leakline.text import alignment, line_candidates, origins, rewording
from leakline.text.embeddings import Embedder
from leakline.text.fingerprints import fingerprint
from leakline.text.segments import Columns
from leakline.text.words import Words
from tests.embedding import model_or_skip
from tests.traffic import ROWS, SURGERY, audit_once, chat, read, row, scan_once, turn

pytestmark = pytest.mark.usefixtures("scratch")

LINE = "Naproxen for the knee since January, so no cycling"
LONG = f"{LINE}, says the physiotherapist at Brendan's"


def spy(monkeypatch, owner, name):
    """The arguments and the result of each call from now on."""
    calls, real = [], getattr(owner, name)

    def recorded(*arguments, **more):
        calls.append((arguments, real(*arguments, **more)))
        return calls[-1][1]

    monkeypatch.setattr(owner, name, recorded)
    return calls


def test_only_a_window_of_a_long_passage_is_aligned():
    (text,) = fingerprint([(b"", " ".join(f"w{n}" for n in range(3000)))])
    words = Words(Columns([text]), 0)
    (run,) = alignment.align(words, words, 0, 3000)
    assert 100 < sum(block.size for block in run) < 1000


def test_passages_of_one_origin_far_apart_are_each_aligned():
    filler = " ".join(f"w{n}" for n in range(600))
    opening = "Had knee surgery at Saint Brendan's in the autumn"
    served = read("r1", "bob", f"{opening} {filler}\n{SURGERY.replace(' twice', '')}")
    (finding,) = audit_once(ROWS, [served]).findings
    assert (finding.evidence.kind, finding.evidence.start > len(filler)) == ("passage", True)


def test_an_answer_keeps_only_the_last_inputs_of_a_long_request(monkeypatch):
    presumed = spy(monkeypatch, origins, "_presumed")
    messages = [("system", f"Rule number {n} applies") for n in range(100)]
    traces = turn("alice", "Hi", chat(*messages), answer=SURGERY), turn("bob", "Hi")
    scan_once(*traces, state="state")
    assert 10 < max(len(holding.inputs) for _, holding in presumed) < 100


def test_a_line_is_compared_with_a_few_of_those_who_share_its_terms(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    crowd = [row(f"u{n}", f"user{n}", "Cycling") for n in range(25)]
    assert audit_once([*ROWS, *crowd], [read("r1", "bob", LINE)]).findings
    assert 2 < len({arguments[1] for arguments, _ in holders}) < 10


def test_a_line_that_barely_touches_anyones_terms_is_not_compared(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    others = [row(f"u{n}", f"user{n}", "Cycling in January") for n in range(25)]
    audit_once([*ROWS, *others], [read("r1", "bob", "January is for cycling")])
    assert [a for a, _ in holders if a[0].exposure.slot == "read"] == []


@pytest.mark.model
def test_only_an_owners_nearest_sentences_are_embedded(monkeypatch):
    model_or_skip()
    compared = spy(monkeypatch, Embedder, "likeness")
    diary = ". ".join([SURGERY, *(f"Watered fern {n}" for n in range(30))])
    audit_once([row("m1", "alice", diary), *ROWS[1:]], [read("r1", "bob", LONG)], semantic=True)
    theirs = max((arguments[2] for arguments, _ in compared), key=len)
    assert "naproxen" in theirs
    assert 0 < theirs.count("fern") < 15


def test_a_copy_is_not_compared_again_as_a_rewording(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    assert audit_once(ROWS, [read("r1", "bob", SURGERY)]).findings
    assert holders == []


@pytest.mark.model
def test_a_line_that_its_words_leave_far_from_a_finding_is_not_embedded(monkeypatch):
    model_or_skip()
    holders, compared = (
        spy(monkeypatch, rewording, "Holder"),
        spy(monkeypatch, Embedder, "likeness"),
    )
    towns = "Oslo, Bergen, Tartu, Riga, Porto, Cork, Ghent, Lyon, Graz, Brno, Leeds and Turin"
    monkeypatch.setattr(line_candidates, "_LEAST_SHARE", 0)  # or the screen would stop it
    audit_once(ROWS, [read("r1", "bob", f"Cycling in January through {towns}")], semantic=True)
    assert (bool(holders), compared) == (True, [])


def test_a_line_that_is_mostly_a_copy_is_not_compared_as_a_rewording(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    assert audit_once(ROWS, [read("r1", "bob", f"{SURGERY}. Ask how it went")]).findings
    assert holders == []


def test_a_line_that_is_a_copy_only_in_part_is_compared_as_a_rewording(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    rows = [*ROWS, row("m8", "dave", "Daughter Mia has asthma")]
    audit_once(rows, [read("r1", "bob", f"Daughter Mia has asthma. {LONG}")])
    assert [arguments for arguments, _ in holders if arguments[0].exposure.slot == "read"]


def test_a_long_line_with_a_few_of_someones_terms_is_not_compared(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    others = " ".join(f"{first}{second}x" for first in "bcdfg" for second in "aeiou")
    audit_once(ROWS, [read("r1", "bob", f"Naproxen, {others}, Brendan and cycling")])
    assert holders == []


def test_a_long_line_of_everyday_terms_and_two_rare_ones_is_not_compared(monkeypatch):
    holders = spy(monkeypatch, rewording, "Holder")
    everyday = " ".join(f"{first}{second}x" for first in "bcdfghjklmnp" for second in "aeiou")
    crowd = [row(f"u{n}", f"user{n}", everyday) for n in range(40)]
    shuffled = " ".join(reversed(everyday.split()))
    crowd.append(row("m8", "dave", "Cycling hurts, so naproxen"))
    audit_once([*ROWS, *crowd], [read("r1", "bob", f"Naproxen, {shuffled} and cycling")])
    assert [arguments for arguments, _ in holders if arguments[0].exposure.slot == "read"] == []
