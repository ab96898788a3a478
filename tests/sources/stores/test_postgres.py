import socket

import pytest

from leakline.model.errors import LeaklineError
from leakline.sources.stores.postgres import Postgres
from tests.sources.stores.mem0.world import snapshot


@pytest.fixture
def app(postgres):
    import psycopg

    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("CREATE TABLE t (n serial); INSERT INTO t SELECT generate_series(1, 3)")
        yield connection


@pytest.mark.postgres
def test_other_schemas_odd_names_and_driver_suffixes(app, postgres):
    app.execute('CREATE SCHEMA app; CREATE TABLE app."100% Notes" AS SELECT 1 AS "a""b"')
    database = Postgres(postgres.replace("://", "+psycopg://"))
    assert database.tables() == {"app.100% Notes": ('a"b',), "t": ("n",)}
    assert list(database.rows("app.100% Notes", ['a"b'])) == [{'a"b': 1}]


@pytest.mark.postgres
def test_no_transaction_is_open_while_rows_are_used(app, postgres):
    rows = Postgres(postgres).rows("t")
    next(rows)
    app.execute("BEGIN; LOCK t NOWAIT; COMMIT")
    assert list(rows) == [{"n": 2}, {"n": 3}]


@pytest.mark.postgres
@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t RETURNING n",
        "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM t",
        "SELECT nextval('t_n_seq')",
    ],
)
def test_a_query_cannot_write(app, postgres, query):
    before = snapshot(postgres)
    with pytest.raises(LeaklineError):
        Postgres(postgres).fetch(query)
    assert snapshot(postgres) == before


@pytest.mark.postgres
def test_rows_hidden_by_a_policy_are_an_error_not_a_smaller_store(app, postgres):
    app.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON t USING (n = 1)")
    with pytest.raises(LeaklineError, match="row-level security"):
        Postgres(f"{postgres}?options=-crole%3Dpg_read_all_data").rows("t")


@pytest.mark.postgres
@pytest.mark.parametrize(
    ("query", "cause"),
    [("SELECT pg_sleep(60)", r"store\.timeout"), ("SELECT 'walnuts'::text::int", "cannot be read")],
)
def test_a_failure_is_named_without_content(postgres, query, cause):
    with pytest.raises(LeaklineError, match=cause) as raised:
        Postgres(postgres, timeout=0.5).fetch(query)
    assert "walnuts" not in str(raised.value)


@pytest.mark.parametrize("password", ["hunter2", "hunter2%zz"])
def test_an_unreachable_server_is_named_without_its_password(password):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://ann:{password}@127.0.0.1:{closed.getsockname()[1]}/app"
        with pytest.raises(LeaklineError, match="cannot connect") as raised:
            Postgres(url).tables()
    assert "hunter2" not in str(raised.value)
