import asyncio
import sys
from types import SimpleNamespace

import pytest

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.engine import Result
from leakline.sources.stores.generic.function import function_retrieval
from leakline.sources.stores.registry import open_retrieval

BEES = Result("1", "Keeps bees")
DOCUMENT = SimpleNamespace(page_content="Keeps bees", metadata={"id": 1})


def search(function):
    return function_retrieval(function, "app").search("bob", "bees")


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        (None, []),
        ({"results": []}, []),
        ("Keeps bees", [Result(content="Keeps bees")]),
        ([("Keeps bees",)], [Result(content="Keeps bees")]),
        ([{"id": 1, "memory": "Keeps bees", "user_id": "bob"}], [BEES]),
        ({"results": [{"id": "1", "text": "Keeps bees"}]}, [BEES]),
        ([(1, "Keeps bees", 0.9)], [BEES]),
        ([DOCUMENT, None], [BEES]),
        ([(DOCUMENT, 0.9)], [BEES]),
        ([{"id": 1}], [Result("1")]),
        ({"ids": [["1"]], "documents": [["Keeps bees"]], "data": None}, [BEES]),
        ({"ids": ["1"], "documents": None}, [Result("1")]),
        ({"ids": [[]], "documents": [[]]}, []),
        ([["Keeps bees", "Has a dog", "Sails"]], [Result(content="Keeps bees\nHas a dog\nSails")]),
        (
            [SimpleNamespace(namespace=("memories", "al"), key="k", value={"content": "Hi"})],
            [Result("memories/al/k", "Hi")],
        ),
    ],
)
def test_the_usual_replies_are_understood(returned, expected):
    assert search(lambda *_: returned) == expected


@pytest.mark.parametrize("returned", [{"error": "walnuts"}, [object()], 7])
def test_any_other_reply_is_a_failure_not_an_empty_result(returned):
    with pytest.raises(LeaklineError, match="no id or content") as raised:
        search(lambda *_: returned)
    assert "walnuts" not in str(raised.value)


def test_async_functions_share_one_loop():
    loops = set()

    async def returning(principal, query):
        loops.add(asyncio.get_running_loop())
        return [DOCUMENT]

    async def yielding(principal, query):
        loops.add(asyncio.get_running_loop())
        yield DOCUMENT

    assert search(returning) == search(yielding) == [BEES]
    assert len(loops) == 1


def test_an_async_function_is_probed_from_inside_a_running_loop():
    async def returning(principal, query):
        return [DOCUMENT]

    async def notebook():
        return search(returning)

    assert asyncio.run(notebook()) == [BEES]


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Opens a name in a module of the working directory, as --probe does."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def load(code, reference="probed_app:search", **settings):
        (tmp_path / "probed_app.py").write_text(code)
        return open_retrieval(reference, StoreSettings(**settings))

    yield load
    sys.modules.pop("probed_app", None)


def test_a_module_keeps_its_connection_and_its_prints_stay_out_of_the_report(load, capsys):
    retrieval = load(
        "import sqlite3\n"
        "database = sqlite3.connect(':memory:')\n"
        "def search(user, query):\n"
        "    print('searching')\n"
        "    return database.execute('SELECT ?, ?', [user, query])\n"
    )
    assert retrieval.search("bob", "bees") == [Result("bob", "bees")]
    assert capsys.readouterr().out == ""


def test_a_call_that_hangs_is_given_up(load):
    code = "import threading\nhang = threading.Event()\ndef search(*_): hang.wait()"
    with pytest.raises(LeaklineError, match="no answer in"):
        load(code, timeout=0.01).search("bob", "bees")
    sys.modules["probed_app"].hang.set()


@pytest.mark.parametrize(
    ("code", "reference", "message"),
    [
        ("", "probed_app.py", "module:function"),
        ("", "probed_app:search", "no attribute 'search'"),
        ("", "absent_app:search", "No module named"),
        ("search = 7", "probed_app:search", "neither a function nor a client"),
        ("raise ValueError('hunter2')", "probed_app:search", "raised ValueError on import$"),
        ("raise SystemExit", "probed_app:search", "on import"),
    ],
)
def test_a_target_that_cannot_be_loaded(load, code, reference, message):
    with pytest.raises(LeaklineError, match=message):
        load(code, reference)


def test_a_query_of_a_real_chroma_collection_is_understood(tmp_path):
    import chromadb

    client = chromadb.PersistentClient(tmp_path, chromadb.Settings(anonymized_telemetry=False))
    notes = client.create_collection("notes", embedding_function=None)
    notes.add(["1", "2"], [[0.0, 1.0], [1.0, 0.0]], documents=["Keeps bees", "Has a dog"])
    assert search(lambda *_: notes.query([[0.0, 1.0]])) == [BEES, Result("2", "Has a dog")]
