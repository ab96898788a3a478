import sqlite3
import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.registry import open_store
from tests.sources.stores.mem0.world import MEMORIES, OWNED, snapshot


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def app(request, tmp_path):
    """A database with a table of notes and one of something else."""
    if request.param == "sqlite":
        target, place = str(tmp_path / "app.db"), tmp_path
        connection = sqlite3.connect(target, isolation_level=None)
    else:
        import psycopg

        target = place = request.getfixturevalue("postgres")
        connection = psycopg.connect(target, autocommit=True)
    with closing(connection):
        run = connection.execute
        run("CREATE TABLE plans AS SELECT 1 AS id, 20 AS price")
        run("CREATE TABLE notes (id int, user_id text, body text, created_at timestamp)")
        for number, (user, text) in enumerate(sorted(OWNED)):
            run(f"INSERT INTO notes VALUES ({number}, '{user}', '{text}', '2026-03-01 00:00')")
        yield SimpleNamespace(target=target, run=run, snapshot=lambda: snapshot(place))


def read(app, **settings):
    return list(open_store(app.target, StoreSettings(**settings)).read())


def test_the_table_and_its_columns_are_guessed(app):
    rows = read(app)
    assert {(row.owner, row.content) for row in rows} == OWNED
    assert (rows[0].id, rows[0].time) == ("0", 1772323200 * 10**9)


def test_audit_tells_a_sound_filter_from_a_broken_one_and_changes_nothing(app):
    def sound(user, query):
        return app.run(f"SELECT id, body FROM notes WHERE user_id = '{user}'").fetchall()

    def broken(user, query):
        return app.run("SELECT id, body FROM notes").fetchall()

    before = app.snapshot()
    report = leakline.audit(app.target, probe=sound)
    assert (report.verdict, report.coverage.probes[0].covered_rows) == ("clean", len(OWNED))
    assert {f.owner for f in leakline.audit(app.target, probe=broken).findings} == set(MEMORIES)
    assert app.snapshot() == before


def test_two_likely_tables_need_a_choice(app):
    app.run("CREATE TABLE drafts AS SELECT * FROM notes WHERE user_id = 'bob'")
    with pytest.raises(LeaklineError, match=r"several tables.*drafts \(id, .*notes \(id, "):
        read(app)
    assert {row.owner for row in read(app, table="Drafts")} == {"bob"}


def test_a_query_and_a_mapping(app):
    query = "SELECT user_id AS who, body FROM notes WHERE body LIKE '%bees%';"
    [row] = read(app, query=query, columns={"principal_id": "who"})
    assert row.owner == "alice"


def test_the_owner_may_be_in_a_json_column(app):
    app.run("CREATE TABLE chunks (id text, document text, cmetadata json)")
    app.run("""INSERT INTO chunks VALUES ('c1', 'Hi', '{"user_id": 7, "scope": "team"}')""")
    [row] = read(app, table="chunks")
    assert (row.owner, row.content, row.scope) == ("7", "Hi", "team")


def test_null_and_binary_contents_keep_their_rows(app):
    blob = "decode('{}', 'hex')" if "://" in app.target else "x'{}'"
    app.run("CREATE TABLE files (user_id text, content bytea)")
    for value in ("NULL", blob.format("4869"), blob.format("89ff00")):
        app.run(f"INSERT INTO files VALUES ('alice', {value})")
    *rows, binary, empty = read(app, table="files")
    assert [row.content for row in rows] == [None, "Hi", None]
    assert (binary.kind, binary.count, empty.count) == ("binary_content", 1, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": "note"}, "no table 'note'. The tables are: notes, plans"),
        ({"table": "plans"}, "no column holds principal_id.*id, price"),
        ({"table": "notes", "columns": {"content": "txt"}}, "no column 'txt'.*user_id, body"),
        ({"query": "SELECT * FROM note"}, "note"),
    ],
)
def test_what_is_missing_is_named_beside_what_is_there(app, settings, message):
    with pytest.raises(LeaklineError, match=message):
        read(app, **settings)


def test_a_spreadsheets_count_of_days_is_not_taken_for_1970(tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as connection:
        connection.execute(
            "CREATE TABLE notes AS SELECT 1 AS id, 'ana' AS user_id, 'Hi' AS body, 46082.4 AS ts"
        )
    row, gap = open_store(str(tmp_path / "app.db"), StoreSettings()).read()
    assert row.time is None
    assert "count of days" in gap.message


def test_binary_uuids_and_julian_days_read_as_a_log_would_spell_them(tmp_path):
    user = uuid.UUID("23d3c588-d782-4b96-8d06-c568ccc74ced")
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as connection:
        connection.execute(
            "CREATE TABLE notes AS SELECT ? AS id, ? AS user_id, 'Hi' AS body,"
            " julianday('2026-03-01 00:00:07') AS created_at",
            [b"sixteen-letters!", user.bytes],
        )
    [row] = open_store(str(tmp_path / "app.db"), StoreSettings()).read()
    assert (row.id, row.owner, row.time) == ("sixteen-letters!", str(user), 1772323207 * 10**9)
