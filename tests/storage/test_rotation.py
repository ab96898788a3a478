import pytest

from leakline.storage import rotation
from leakline.storage.database import Database
from leakline.storage.errors import StateError
from tests.cli.running import leakline
from tests.storage.world import (
    ALLERGY,
    LEAK,
    all_bytes,
    facts_of,
    feed,
    opened,
    pairs,
    read,
    run,
    sql,
    stored,
)

BOTH = [("alice", "bob"), ("alice", "carol")]
LATER = read("carol", content=ALLERGY, number=60)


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


@pytest.mark.parametrize("dying", [(rotation, "_reencrypt_database"), (Database, "adopt_next_key")])
def test_a_crash_on_either_side_of_the_commit_leaves_a_key_that_works(state, monkeypatch, dying):
    def die(*_):
        raise KeyboardInterrupt

    run(state, *LEAK)
    with monkeypatch.context() as patch, opened(state) as database:
        patch.setattr(*dying, die)
        with pytest.raises(KeyboardInterrupt):
            rotation.rotate_key(database)

    run(state, LATER)
    assert pairs(stored(state)) == BOTH
