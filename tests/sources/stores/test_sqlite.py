import sqlite3
from contextlib import closing

import pytest

from leakline.model.errors import LeaklineError
from leakline.sources.stores import sqlite
from leakline.sources.stores.sqlite import Sqlite
from tests.sources.stores.mem0.world import snapshot


@pytest.fixture
def file(tmp_path):
    return tmp_path / "a b?#%.db"


@pytest.fixture
def app(file):
    with closing(sqlite3.connect(file, isolation_level=None, timeout=0)) as connection:
        connection.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (1), (2), (3), (4), (5)")
        yield connection


def numbers(rows):
    return [row["n"] for row in rows]


def test_the_application_can_write_between_any_two_rows(app, file, monkeypatch):
    monkeypatch.setattr(sqlite, "_BATCH_ROWS", 2)
    seen = []
    for row in Sqlite(file).rows("t"):
        app.executescript("BEGIN EXCLUSIVE; UPDATE t SET n = n; COMMIT")
        seen.append(row)
    assert numbers(seen) == [1, 2, 3, 4, 5]


def test_views_and_tables_without_rowids_are_read(app, file):
    app.executescript(
        "CREATE VIEW v AS SELECT n FROM t WHERE n > 3;"
        'CREATE TABLE "a`b" (n PRIMARY KEY) WITHOUT ROWID; INSERT INTO "a`b" VALUES (9)'
    )
    assert numbers(Sqlite(file).rows("v")) == [4, 5]
    assert numbers(Sqlite(file).rows("a`b")) == [9]


def test_a_write_ahead_log_is_read_live_and_none_is_left_beside_a_closed_file(app, file):
    app.executescript("PRAGMA journal_mode = WAL; INSERT INTO t VALUES (6)")
    assert numbers(Sqlite(file).rows("t"))[-1] == 6
    app.close()
    before = snapshot(file.parent)
    assert numbers(Sqlite(file).rows("t"))[-1] == 6
    assert snapshot(file.parent) == before


@pytest.mark.parametrize(
    "query",
    ["DELETE FROM t", "SELECT 1; DELETE FROM t", "VACUUM INTO '{}'", "ATTACH '{}' AS other"],
)
def test_a_query_cannot_write(app, file, query):
    before = snapshot(file.parent)
    with pytest.raises(LeaklineError):
        Sqlite(file).fetch(query.format(file.parent / "copy.db"))
    assert snapshot(file.parent) == before


def test_a_locked_database_is_an_error(app, file):
    app.execute("BEGIN EXCLUSIVE")
    assert sqlite.is_sqlite(file)
    with pytest.raises(LeaklineError, match="stayed locked"):
        Sqlite(file, timeout=0.01).tables()


def test_a_damaged_database_is_an_error(app, file):
    app.close()
    file.write_bytes(file.read_bytes()[:4096] + b"\xff" * 4096)
    with pytest.raises(LeaklineError, match="damaged"):
        list(Sqlite(file).rows("t"))


def test_an_endless_query_is_stopped(app, file):
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT max(n) FROM r"
    with pytest.raises(LeaklineError, match=r"store\.timeout"):
        Sqlite(file, timeout=0.01).fetch(endless)
