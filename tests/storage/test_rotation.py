import pytest

from leakline.pipeline import key_rotation
from leakline.storage import spill_file
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from tests.cli.running import leakline
from tests.storage.world import (
    ALLERGY,
    JAZZ,
    LEAK,
    STORE,
    all_bytes,
    decrypted,
    facts_of,
    feed,
    opened,
    pairs,
    parts,
    read,
    row,
    run,
    sql,
    stored,
    turn,
)
from tests.traffic import SURGERY

BOTH = [("alice", "bob"), ("alice", "carol")]
LATER = read("carol", content=ALLERGY, number=60)


def rotate(state):
    with opened(state) as database:
        key_rotation.rotate_key(database)


def test_the_old_key_opens_nothing_afterwards_and_a_monitor_carries_on(state, watch):
    monitor = watch()
    feed(monitor, *LEAK)
    old_key = (state / "key").read_text().strip()
    old_values = [body[:40] for (body,) in sql(state, "SELECT body FROM records")]

    assert leakline("rotate-key", "--state", state).exit_code == 0

    with pytest.raises(StateError, match="another key"):
        opened(state, state__key=old_key)
    assert not [value for value in old_values if value in all_bytes(state)]
    feed(monitor, LATER)
    assert pairs(monitor.report()) == BOTH


def test_a_key_from_outside_replaces_the_file(state, watch, tmp_path):
    monitor = watch()
    feed(monitor, *LEAK)
    (tmp_path / "new").write_text("\ufeffa new secret\r\n", encoding="utf-8")

    leakline("rotate-key", "--state", state, "--new-key-file", tmp_path / "new")

    assert not (state / "key").exists()
    run(state, LATER, state__key="a new secret")
    assert pairs(stored(state, state__key="a new secret")) == BOTH
    with pytest.raises(StateError, match="key is missing"):
        monitor.submit(facts_of(LATER))


def test_a_key_that_is_set_outside_is_never_replaced_by_a_file(state, monkeypatch):
    run(state, *LEAK, state__key="secret")
    monkeypatch.setenv("LEAKLINE_STATE_KEY", "secret")
    refused = leakline("rotate-key", "--state", state)
    assert (refused.exit_code, "--new-key-file" in refused.stderr) == (2, True)


def hashes_and_keys(state):
    """Every hash in the parts and in the database, and the keys of the parts."""
    found = {part.manifest.key for part in parts(state)}
    for part in parts(state):
        for name in part.manifest.sections:
            keys, numbers = part.reader.between(name, 0, 2**64 - 1)
            is_hash = numbers if name == "times" else keys
            found.update(is_hash.tolist(), numbers.tolist() if "dependents" in name else ())
    for table in ("waiting", "due", "outcomes", "outcome_pairs"):
        columns = {"outcomes": "unit, audience", "outcome_pairs": "pair"}.get(table, "unit")
        found.update(*sql(state, f"SELECT {columns} FROM {table}"))
    return found - {None}


def test_no_part_key_or_hash_outlives_a_rotation(state, monkeypatch):
    monkeypatch.setattr(spill_file, "_LARGEST_IN_MEMORY", 0)
    run(state, *LEAK, *turn(1, "alice", typed=JAZZ), *turn(2, "carol", answer=ALLERGY))
    before, files = hashes_and_keys(state), {*(state / "parts").iterdir()}
    rotate(state)
    after = hashes_and_keys(state)
    assert (len(after), after & before) == (len(before), set())
    assert files
    assert not any(path.exists() for path in files)


def test_what_follows_is_judged_as_if_there_had_been_no_rotation(state, tmp_path):
    """A repeat adds nothing, a late root takes a finding back, and `forget` finds all."""
    *children, root = turn(3, "dave", runs_as="erin")
    steps = [
        (*LEAK, *children, *turn(5, "carol", answer=SURGERY), read("dave", "m9", number=2)),
        (*LEAK, root, *turn(2, "frank", typed=SURGERY), row("m9", "alice", "Keeps bees")),
        turn(1, "carol", typed=SURGERY),
    ]
    for step in steps:
        assert run(state, *step) == run(tmp_path / "other", *step)
        rotate(state)
        assert pairs(stored(state)) == pairs(stored(tmp_path / "other"))
    assert ("frank", "carol") not in pairs(stored(state))
    assert leakline("forget", "alice", "--state", state).exit_code == 0
    assert "alice" not in decrypted(state)


def test_what_a_monitor_stores_during_a_rotation_is_kept(state, watch, monkeypatch):
    monitor, copy = watch(), key_rotation._copy_parts
    feed(monitor, *STORE)

    def copy_then_feed(*arguments):
        monkeypatch.undo()
        copy(*arguments)
        feed(monitor, row("m3", "dave", SURGERY))

    monkeypatch.setattr(key_rotation, "_copy_parts", copy_then_feed)
    rotate(state)
    feed(monitor, LATER, read("bob", content=SURGERY))
    assert pairs(monitor.report()) == [("alice", "carol"), ("dave", "bob")]


@pytest.mark.parametrize(
    "dying",
    [
        (key_rotation, "_copy_section"),
        (key_rotation, "_reencrypt_database"),
        (Database, "adopt_next_key"),
    ],
)
def test_a_crash_on_either_side_of_the_commit_leaves_a_key_that_works(state, monkeypatch, dying):
    def die(*_):
        raise KeyboardInterrupt

    run(state, *LEAK)
    with monkeypatch.context() as patch, opened(state) as database:
        patch.setattr(*dying, die)
        with pytest.raises(KeyboardInterrupt):
            key_rotation.rotate_key(database)

    run(state, LATER)
    assert pairs(stored(state)) == BOTH
