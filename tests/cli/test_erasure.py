"""`leakline erasure` and `leakline verify`."""

import json
from pathlib import Path

import pytest

from tests.cli.running import leakline
from tests.traffic import ROWS, SURGERY, chat, row, spans, turn, write_lines, write_spans

OTHERS = ROWS[1:]
BETWEEN = "2026-03-02T10:30"
"""After the first trace, and before the second."""


@pytest.fixture(autouse=True)
def home(scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def erasure(rows, *turns, who="alice", more=()):
    """The first trace is one in which alice typed her text."""
    traces = write_spans("traces.jsonl", spans(turn("alice", SURGERY), *turns))
    store = write_lines("store.jsonl", rows)
    result = leakline("erasure", who, "--store", store, "--traces", traces, "--format=json", *more)
    assert "knee" not in result.output
    record = json.loads(result.stdout)
    return result.exit_code, {each["kind"]: each["count"] for each in record["remains"]}


def test_gone():
    assert erasure(OTHERS, turn("bob", "Hello")) == (0, {})


LATER = 3000


@pytest.mark.parametrize(
    ("left", "kind"),
    [
        (ROWS[0], "row"),
        (row("m1", "alice", SURGERY, deleted_at="2026-03-05"), "soft_deleted"),
        (row("c1", "bob", f"Summary of the week. {SURGERY}.", LATER), "copy"),
        (row("c1", "bob", SURGERY, None), "copy"),
        (row("c1", None, f"Summary of the week. {SURGERY}.", LATER), "copy"),
        (row("c1", "bob", SURGERY.replace("twice daily", "daily"), LATER, scope="public"), "copy"),
        (row("c1", "bob", "Minutes of the meeting", allowed_users=["alice"]), "access_list"),
        (row("c1", "bob", "Write to alice.w@example.test about the rota"), "mention"),
    ],
)
def test_what_remains(left, kind, monkeypatch):
    monkeypatch.setenv("LEAKLINE_IDENTITY_ALIASES", '{"alice": ["alice.w@example.test"]}')
    monkeypatch.setenv("LEAKLINE_IDENTITY_GROUPS", '{"home": ["alice", "bob"]}')
    assert erasure([*OTHERS, left]) == (1, {kind: 1})


def test_a_public_text_that_they_only_quoted_is_not_theirs():
    assert erasure([*OTHERS, row("faq", None, SURGERY)]) == (0, {})


def test_a_text_that_everyone_has_is_not_theirs():
    welcomes = [row(f"w{user}", user, SURGERY, None) for user in ("bob", "carol", "dev")]
    assert erasure(welcomes) == (0, {})
    assert erasure(welcomes[:1]) == (3, {"possible_copy": 1})


@pytest.mark.parametrize("reader", ["alice", "bob"])
def test_served_since(reader):
    later = turn(reader, "Hello", chat(("system", f"You know: {SURGERY}")), session="new")
    assert erasure(OTHERS, later, more=["--since", BETWEEN]) == (1, {"served": 1})
    assert erasure(OTHERS, later, more=["--since", "2026-03-03"]) == (0, {})


def test_what_they_give_again_is_not_served():
    again = turn("alice", SURGERY, chat(("user", SURGERY)), answer=f"Noted: {SURGERY}")
    assert erasure(OTHERS, again, more=["--since", BETWEEN]) == (0, {})


def test_cannot_tell():
    assert erasure(OTHERS, who="alcie") == (3, {})
    assert leakline("erasure", "alice", "--traces", "traces.jsonl").exit_code == 3
    Path("store.jsonl").write_text(Path("store.jsonl").read_text() + '{"id": "m9", "cont\n')
    damaged = leakline("erasure", "alice", "--traces", "traces.jsonl", "--store", "store.jsonl")
    assert damaged.exit_code == 3
    assert "store.jsonl:3" in damaged.stdout


def test_the_state_says_what_to_look_for_until_they_are_forgotten():
    leakline("audit", write_lines("a.jsonl", ROWS), "--state", "state")
    write_lines("a.jsonl", OTHERS)
    write_lines("b.jsonl", [row("s1", None, f"Digest: {SURGERY}", LATER)])
    command = "erasure", "alice", "--store", "a.jsonl", "--state", "state"
    assert leakline(*command).exit_code == 0
    assert "b.jsonl: 1 row with their data" in leakline(*command, "--store", "b.jsonl").stdout
    leakline("forget", "alice", "--state", "state")
    assert leakline(*command).exit_code == 3


@pytest.fixture
def record():
    leakline("erasure", "alice", "--store", write_lines("store.jsonl", ROWS))
    [path] = Path().glob("erasure-*.json")
    return path


def test_a_record_verifies_however_it_is_saved_again(record):
    fields = json.loads(record.read_text())
    record.write_text(json.dumps(fields, sort_keys=True, indent=8), encoding="utf-16")
    result = leakline("verify", record)
    assert (result.exit_code, "Some of alice's data remains" in result.stdout) == (0, True)
    assert Path("config/leakline/signing-key.pem").stat().st_mode & 0o077 == 0


def test_a_changed_record_does_not(record):
    text = record.read_text()
    record.write_text(text.replace('"verdict": "remains"', '"verdict": "gone"'))
    assert leakline("verify", record).exit_code == 1
    record.write_text(text.replace('"verdict"', '"verdict": "gone", "verdict"'))
    assert leakline("verify", record).exit_code == 2


def test_a_signature_counts_only_with_the_signers_key(record, monkeypatch):
    key = json.loads(record.read_text())["signature"]["public_key"]
    monkeypatch.setenv("XDG_CONFIG_HOME", "elsewhere")
    assert leakline("verify", record).exit_code == 3
    assert leakline("verify", record, "--public-key", key).exit_code == 0
    assert leakline("verify", record, "--public-key", "00" * 32).exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["alice"], "nothing to search"),
        (["default", "--store", "store.jsonl"], "placeholder"),
        (["alice", "--store", "store.jsonl", "--since", "soon"], "--since"),
        (["alice", "--store", "store.jsonl", "--signing-key", "store.jsonl"], "Ed25519"),
        (["alice", "--store", "store.jsonl", "--output", "store.jsonl"], "overwrite"),
    ],
)
def test_bad_input(arguments, cause):
    write_lines("store.jsonl", ROWS)
    result = leakline("erasure", *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)
