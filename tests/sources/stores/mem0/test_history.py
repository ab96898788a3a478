"""mem0's history.db, as the real `SQLiteManager` writes it."""

from datetime import UTC, datetime

import pytest
from mem0.memory.storage import SQLiteManager

import leakline
from leakline.config.settings import StoreSettings
from leakline.sources.stores.registry import open_store
from tests.traffic import leaks, row, write_lines

ID = "a5432fb9-9f53-4812-b4dd-3eccafdc7f2d"
PORTO, LEEDS = "Lives in Porto with two cats", "Lives in Leeds"


def now():
    return datetime.now(UTC).isoformat()


@pytest.fixture
def history(scratch):
    manager = SQLiteManager("history.db")
    manager.add_history(ID, None, PORTO, "ADD", created_at=now())
    yield manager
    manager.close()


def say(history, user, text):
    history.save_messages([{"role": "user", "content": text}], f"agent_id=bot&user_id={user}")


def rows():
    return [*open_store("history.db", StoreSettings()).read()]


def test_a_deleted_memory_keeps_its_text_and_takes_its_owner_from_the_messages(history):
    say(history, "bob", "I collect stamps")
    say(history, "alice", "I moved to Porto with my cats")
    history.add_history(ID, PORTO, None, "DELETE", updated_at=now(), is_deleted=1)
    assert [(each.owner, each.content, bool(each.deleted_at)) for each in rows()] == [
        ("alice", PORTO, True),
        ("bob", "I collect stamps", False),
        ("alice", "I moved to Porto with my cats", True),
    ]


def test_no_owner_is_guessed_where_two_users_said_it_at_once(history):
    say(history, "bob", "Porto is full of cats")
    say(history, "alice", "I moved to Porto with my cats")
    history.add_history(ID, PORTO, None, "DELETE", updated_at=now(), is_deleted=1)
    assert rows()[0].owner is None


@pytest.mark.parametrize(
    ("actor", "label", "expected"),
    [
        ("dev", "alice", [("dev", "alice", "relabel")]),
        (None, "dev", [("alice", "dev", "relabel")]),
        (None, "alice", []),
    ],
    ids=["overwritten", "moved", "updated by its owner"],
)
def test_who_overwrote_a_row(history, actor, label, expected):
    say(history, "alice", "I moved to Porto with my cats")
    history.add_history(ID, PORTO, LEEDS, "UPDATE", updated_at=now(), actor_id=actor)
    store = write_lines("rows.jsonl", [row(ID, label, LEEDS), row("2", "dev", "Plays the oboe")])
    assert leaks(leakline.audit([store, "history.db"]).findings) == expected
