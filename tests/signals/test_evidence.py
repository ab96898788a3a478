"""What a finding says of its match, so that a person can decide without being shown the secret."""

from hashlib import sha256

import pytest

from tests.signals.people import MEMORIES, STORE
from tests.traffic import ROWS, SURGERY, audit_once, chat, read, row, scan_once, tool, turn

pytestmark = pytest.mark.usefixtures("scratch")

MESSAGE = f"Good morning. {SURGERY}. What should I cook?"
PROMPT = f"Context:\n- {SURGERY}"


def evidence_of(report):
    (finding,) = report.findings
    return finding.evidence


def in_a_prompt():
    leaking = turn("bob", "Hi", chat(("system", "Be brief."), ("system", PROMPT), ("user", "Hi")))
    return evidence_of(scan_once(turn("alice", MESSAGE), leaking))


def test_both_sides_name_their_attribute_and_their_text():
    evidence = in_a_prompt()
    here, there = evidence.surfaced, evidence.origin
    assert (here.role, there.role, there.field) == ("prompt", "typed", "input.value")
    assert here.field.startswith("llm.input_messages.1")
    assert PROMPT[here.start : here.end] == MESSAGE[there.start : there.end] == SURGERY
    assert sha256(PROMPT.encode()).hexdigest().startswith(here.sha256)
    assert sha256(MESSAGE.encode()).hexdigest().startswith(there.sha256)
    assert (evidence.sha256, evidence.start, evidence.end) == (here.sha256, here.start, here.end)


def test_the_excerpt_is_the_match_masked_and_not_the_opening_of_its_text():
    assert in_a_prompt().excerpt == "had •••• ••••••• at ••••• ••••••• s in…"


def test_the_excerpt_of_a_short_memory_gives_none_of_it_away():
    excerpt = evidence_of(audit_once(STORE, [read("r1", "bob", MEMORIES["carol"])])).excerpt
    assert "•" in excerpt
    assert not {"2", "diabetes"} & {*excerpt.rstrip("…").split()}


def test_an_identifier_is_located_on_both_sides_and_masked_whole():
    typed, result = "My order is ORD-7741902, I think", "Shipped ord7741902 today"
    evidence = evidence_of(scan_once(turn("alice", typed), turn("bob", "Hi", tool("find", result))))
    here, there = evidence.surfaced, evidence.origin
    assert (result[here.start : here.end], here.role) == ("ord7741902", "result")
    assert typed[there.start : there.end] == "ORD-7741902"
    assert set(evidence.excerpt) == {"•"}


@pytest.mark.parametrize(
    ("kind", "served"),
    [
        ("item", f"{SURGERY}. Lives above a bakery in Ghent."),
        ("segment", SURGERY),
        ("passage", SURGERY.replace("twice daily ", "")),
        ("rewording", "No cycling for now: naproxen for the knee, says Brendan's physiotherapist"),
    ],
)
def test_the_kind_of_match(kind, served):
    rows = [row("m1", "alice", f"{SURGERY}. Lives above a bakery in Ghent."), *ROWS[1:]]
    assert evidence_of(audit_once(rows, [read("r1", "bob", served)])).kind == kind


def test_the_innocent_sources_that_were_ruled_out():
    reasons = " ".join(in_a_prompt().ruled_out)
    assert all(each in reasons for each in ("not typed or stored", "shown it before", "chance"))
    assert "public" in reasons


def test_a_note_does_not_claim_to_have_ruled_out_its_doubt():
    def reasons(text):
        report = audit_once([row("m1", "alice", text), row("m2", "bob", text, 9)])
        (either,) = *report.findings, *report.notes
        return " ".join(either.evidence.ruled_out)

    assert "two people" in reasons(SURGERY)
    assert "two people" not in reasons("Prefers window seats on long flights")


def test_confidence_falls_with_the_evidence_and_is_never_certainty():
    def confidence(text):
        report = audit_once([*ROWS[1:], row("m1", "alice", text)], [read("r1", "bob", text)])
        return report.findings[0].confidence

    assert 0.73 <= confidence("Is a vegan") < confidence(SURGERY) < 1


def test_a_finding_keeps_the_id_that_the_first_release_gave_it():
    (finding,) = audit_once(ROWS, [read("r1", "bob", SURGERY)]).findings
    assert finding.id == "76fff94dbc232bb0"
