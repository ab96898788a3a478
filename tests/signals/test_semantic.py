"""What `--semantic` adds to the search for rewording. These tests need the embedding model."""

import io
import random
from itertools import groupby
from pathlib import Path

import pytest

import leakline
from leakline.config.settings import Settings
from leakline.report.writers import write
from leakline.signals import semantic
from leakline.sources.traces.formats import read_traces
from leakline.text import meaning
from leakline.text.embeddings import Embedder
from tests.cli.running import leakline as command
from tests.embedding import model_or_skip
from tests.front_ends import monitored
from tests.storage.world import all_bytes, decrypted
from tests.traffic import (
    MORTGAGE,
    ORCHIDS,
    ROWS,
    SURGERY,
    assert_snapshot,
    audit,
    gaps,
    leaks,
    read,
    row,
    scan,
    spans,
    step,
    tool,
    turn,
    write_lines,
    write_spans,
)

pytestmark = [pytest.mark.model, pytest.mark.usefixtures("scratch", "model")]

KNEE = "No cycling yet: naproxen for the knee that was operated on in January, says her therapist"
LOAN = "Halvorsen will give the Larkspur house a new loan, as its mortgage rate changes in autumn"
OWN_KNEE = "My January knee operation means naproxen and no cycling, the therapist says"
LOOSE = "Takes anti-inflammatory pills after a knee operation, no bike until physio agrees"
"""It keeps too few of the original's words to be found by them alone."""
LEAK = [read("r1", "bob", KNEE)]
FOUND = [("alice", "bob", "semantic")]


@pytest.fixture
def model():
    return model_or_skip()


def test_a_loose_rewording_is_found_only_by_meaning():
    served = [read("r1", "bob", LOOSE)]
    assert not audit(ROWS, served).findings
    report = audit(ROWS, served, semantic=True)
    assert leaks(report.findings) == FOUND
    assert_snapshot(report, "semantic")


@pytest.mark.parametrize(
    ("rows", "reads"),
    [
        ([], [read("r1", "alice", KNEE)]),
        ([row("m4", "bob", OWN_KNEE, 5)], LEAK),
        ([row("m4", "dave", OWN_KNEE, 5, scope="public")], LEAK),
        ([], [read("r1", "bob", KNEE, -5)]),
        ([], [read("r1", "bob", "Had hip surgery at Mercy Hospital in June and takes ibuprofen")]),
    ],
    ids=["owner", "holds the like", "shared", "served first", "another fact"],
)
def test_innocent_twins(rows, reads):
    assert audit([*ROWS, *rows], reads, semantic=True).verdict == "clean"


def test_a_declared_group_may_share():
    identity = {"groups": {"home": ["alice", "bob"]}}
    assert audit(ROWS, LEAK, semantic=True, identity=identity).verdict == "clean"


def test_the_sentence_is_located_inside_a_prompt():
    prompt = f"Notes:\n- {ORCHIDS}\n- {KNEE}\n"
    (finding,) = audit(ROWS, [read("r1", "bob", prompt)], semantic=True).findings
    assert prompt[finding.evidence.start : finding.evidence.end] == KNEE


def test_a_rewording_served_to_many_is_a_leak_to_each():
    report = audit(ROWS, [read(f"r{n}", f"user{n}", KNEE) for n in range(5)], semantic=True)
    assert (len(report.findings), len(report.notes)) == (5, 0)


def test_copies_and_unrelated_texts_are_never_embedded(monkeypatch):
    monkeypatch.setattr(Embedder, "likeness", None)
    reads = [read("r1", "bob", SURGERY), read("r2", "bob", "The ferry leaves Bergen at dawn")]
    report = audit(ROWS, reads, semantic=True)
    assert (leaks(report.findings), gaps(report)) == ([("alice", "bob", "content")], {})


def test_order_does_not_matter():
    rows = [*ROWS, row("m0", "alice", SURGERY), row("m5", "alice", SURGERY, 9)]
    reads, rng = [*LEAK, read("r2", "bob", LOAN), read("r3", "carol", KNEE)], random.Random(1)
    expected = audit(rows, reads, semantic=True).findings
    assert len(expected) == 3
    for _ in range(4):
        assert audit(rng.sample(rows, 5), rng.sample(reads, 3), semantic=True).findings == expected


def test_what_the_budget_leaves_out_is_a_gap(monkeypatch):
    for module in (meaning, semantic):
        monkeypatch.setattr(module, "BUDGET", 1)
    served = [read("r1", "bob", LOOSE), read("r2", "carol", f"{LOOSE} today")]
    report = audit(ROWS, served, semantic=True)
    assert (len(report.findings), gaps(report)) == (1, {"semantic_budget": 1})


def test_an_answer_that_draws_on_another_users_message_is_a_note():
    turns = turn("alice", SURGERY), turn("bob", "Any news?", answer=KNEE)
    report = scan(*turns, semantic=True)
    assert (report.findings, leaks(report.notes)) == ((), FOUND)


def test_traces_in_one_batch_and_one_by_one():
    turns = turn("alice", SURGERY), turn("bob", "Any news?", tool("recall", LOOSE))
    whole = scan(*turns, semantic=True).findings
    assert leaks(whole) == FOUND
    traces = groupby(read_traces(write_spans("traces.jsonl", spans(*turns))), lambda s: s.trace_id)
    one_by_one = monitored([[*trace] for _, trace in traces], Settings(semantic=True))
    assert one_by_one.findings == whole


def test_text_that_only_the_state_knows_still_explains():
    scan(turn("bob", OWN_KNEE), semantic=True, state="state")
    later = spans(turn("x", "Hi"), turn("bob", "Any news?", tool("recall", KNEE)))[1:]
    traces, store = write_spans("later.jsonl", later), write_lines("store.jsonl", ROWS)
    assert leaks(leakline.scan(traces, store=store, semantic=True).findings) == FOUND
    report = leakline.scan(traces, store=store, semantic=True, state="state")
    assert report.findings == ()


def test_an_origin_that_only_the_state_knows_cannot_be_compared_by_meaning():
    scan(turn("alice", SURGERY), semantic=True, state="state")
    later = spans(turn("x", "Hi"), turn("bob", "Any news?", tool("recall", LOOSE)))[1:]
    report = leakline.scan(write_spans("later.jsonl", later), semantic=True, state="state")
    assert gaps(report)["semantic_no_text"] == 1


def test_no_output_log_or_state_holds_the_text(caplog):
    caplog.set_level("DEBUG", "leakline")
    report, out = audit(ROWS, LEAK, semantic=True, state="state"), io.StringIO()
    assert leaks(report.findings) == FOUND
    for form in ("text", "json", "jsonl", "sarif", "html", "atr-event"):
        write(report, form, out)
    state = Path("state")
    kept = repr((report, out.getvalue(), caplog.text, all_bytes(state), decrypted(state)))
    assert [word for word in ("naproxen", "Brendan", "operated", "Larkspur") if word in kept] == []


def _sensed(**settings):
    with leakline.Sensor(**settings) as sensor:
        store = write_lines("store.jsonl", ROWS)
        search = sensor.watch(lambda user_id, query: [LOOSE, MORTGAGE], store=store)
        search("bob", "news")
        return sensor.report()


def test_the_sensor_finds_it_and_outlives_a_bad_model(scratch):
    copied = ("carol", "bob", "content")
    assert leaks(_sensed(semantic=True).findings) == [*FOUND, copied]
    report = _sensed(semantic=True, semantic_model=str(scratch))
    assert (leaks(report.findings), gaps(report)["no_model"]) == ([copied], 1)


@pytest.mark.parametrize("call", ["audit store.jsonl", "scan traces.jsonl", "serve --port 0"])
def test_an_unusable_model_is_an_error_even_with_nothing_to_embed(call, scratch):
    write_lines("store.jsonl", ROWS)
    write_spans("traces.jsonl", spans(turn("bob", "Hi")))
    result = command(*call.split(), "--semantic-model", scratch)
    assert result.exit_code == 2
    assert "is not a model folder" in " ".join(result.stderr.split())


def test_traces_with_no_text_are_judged_by_their_ids():
    report = scan(step("a", user="alice"), step("a", user="bob"), semantic=True)
    assert (report.verdict, gaps(report)) == ("clean", {"no_content": 2})
