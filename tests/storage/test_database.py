import errno
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from leakline.storage import merging, schema, spill_file
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from tests.storage.world import (
    ALLERGY,
    LEAK,
    all_bytes,
    opened,
    pairs,
    read,
    row,
    run,
    settings_for,
    sql,
    stored,
)

NEXT = schema.VERSION + 1


def modes(directory):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()}


@pytest.mark.parametrize("exists", [False, True])
def test_the_directory_and_every_file_are_private(state, watch, exists):
    if exists:
        state.mkdir(mode=0o755)
    watch()  # keeps the write-ahead log open
    run(state, *LEAK)

    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    assert modes(state).keys() >= {"state.db", "state.db-wal", "key", "events.jsonl"}
    assert set(modes(state).values()) == {0o600}


def test_a_directory_with_other_files_keeps_its_mode(state):
    state.mkdir()
    state.chmod(0o755)
    (state / "notes.txt").touch()
    run(state, *LEAK)
    assert stat.S_IMODE(state.stat().st_mode) == 0o755


def test_commits_are_synced_to_a_write_ahead_log(state):
    with Database(settings_for(state).state) as database:
        assert database.execute("PRAGMA journal_mode") == [("wal",)]
        assert database.number("PRAGMA synchronous") == 2


def test_a_newer_format_is_refused_and_left_alone(state):
    run(state, *LEAK)
    sql(state, f"PRAGMA user_version = {NEXT}")
    before = all_bytes(state)

    with pytest.raises(StateError, match=rf"newer Leakline \(format {NEXT}.*upgrade"):
        run(state, *LEAK)
    assert all_bytes(state) == before


def test_an_older_format_is_migrated(state, monkeypatch):
    run(state, *LEAK)
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("CREATE TABLE later (x)",)))
    monkeypatch.setattr(schema, "VERSION", NEXT)

    assert pairs(stored(state)) == [("alice", "bob")]
    assert sql(state, "PRAGMA user_version") == [(NEXT,)]
    assert sql(state, "SELECT * FROM later") == []


def test_a_migration_that_fails_changes_nothing(state, monkeypatch):
    run(state, *LEAK)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, ("DELETE FROM records", "oops")))
        patch.setattr(schema, "VERSION", NEXT)
        with pytest.raises(StateError):
            opened(state)
    assert pairs(stored(state)) == [("alice", "bob")]


def test_another_program_s_database_is_refused(state):
    state.mkdir()
    sql(state, "CREATE TABLE orders (id)")
    with pytest.raises(StateError, match="belongs to another program"):
        run(state, *LEAK)
    assert sql(state, "SELECT name FROM sqlite_master") == [("orders",)]


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000]])
def test_a_damaged_file_is_named_and_never_replaced(state, damage):
    run(state, *LEAK)
    damaged = damage((state / "state.db").read_bytes())
    (state / "state.db").write_bytes(damaged)

    with pytest.raises(StateError, match="state: is damaged; restore it"):
        run(state, *LEAK)
    assert (state / "state.db").read_bytes() == damaged


@pytest.mark.parametrize("table", ["parts", "records"])
@pytest.mark.parametrize("body", ["randomblob(80)", "x''", "'text'"])
def test_an_altered_value_is_damage(state, table, body):
    run(state, *LEAK)
    sql(state, f"UPDATE {table} SET body = {body}")
    with pytest.raises(StateError, match="is damaged"):
        run(state, *LEAK)


def test_a_file_is_no_directory(state):
    state.touch()
    with pytest.raises(StateError, match="is not a directory"):
        run(state, *LEAK)


def test_a_given_key_is_not_written_and_no_other_opens_the_state(state):
    run(state, *LEAK, state__key="correct horse battery staple")

    assert b"correct horse" not in all_bytes(state)
    with pytest.raises(StateError, match="another key"):
        opened(state, state__key="wrong")
    with pytest.raises(StateError, match="key is missing"):
        opened(state)
    assert not (state / "key").exists()


def test_the_key_can_move_from_its_file_to_the_settings(state):
    run(state, *LEAK)
    key = (state / "key").read_text().strip()
    (state / "key").unlink()
    assert pairs(run(state, read("bob", "m1"), state__key=key)) == [("alice", "bob")]


def test_workers_that_start_together_agree_on_one_key(state):
    def lookup(_):
        with Database(settings_for(state).state) as database:
            return database.cipher.lookup("alice")

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lookup, range(8)))) == 1


def test_ids_that_are_not_valid_unicode_survive(state):
    run(state, row("m\udcff", "al\ud800ice", ALLERGY))
    run(state, read("bob", "m\udcff"))
    assert pairs(stored(state)) == [("al\ud800ice", "bob")]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"junk")])
def test_a_missing_or_shortened_part_is_damage(state, monkeypatch, damage):
    monkeypatch.setattr(spill_file, "_LARGEST_IN_MEMORY", 0)
    run(state, *LEAK)
    assert set(modes(state / "parts").values()) == {0o600}
    damage(next(state.glob("parts/*")))
    with pytest.raises(StateError, match="is damaged"):
        run(state, *LEAK)


def test_a_disk_that_fills_during_a_merge_loses_nothing(state, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill_file, "_LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr(merging._SectionMerger, "postings", fail)
    reports = [run(state, row(f"m{n}", "alice", f"{ALLERGY} {n}")) for n in range(4)]

    assert "the disk is full" in reports[-1].coverage.gaps[-1].message
    assert len([*state.glob("parts/*")]) == 4
    assert pairs(run(state, read("bob", "m0"))) == [("alice", "bob")]
