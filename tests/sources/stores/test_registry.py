import shutil
from pathlib import Path

import pytest

from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.registry import open_retrieval, open_store
from tests.sources.stores.serving import serving

SETTINGS = StoreSettings()
ENGRAM = Path(__file__).parents[3] / "examples/gallery/engram/leaky.db"


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.db", "no such file"), ("", "not a store"), ("x" * 300, "too long")]
)
def test_a_path_that_is_no_store(tmp_path, name, cause):
    with pytest.raises(LeaklineError, match=cause):
        open_store(str(tmp_path / name), SETTINGS)


def test_a_server_of_no_known_engine():
    with serving(lambda _: (200, {"hello": "world"})) as url:
        with pytest.raises(LeaklineError, match="not a store"):
            open_store(url, SETTINGS)
        with pytest.raises(LeaklineError, match="not a server"):
            open_retrieval(url, SETTINGS)


def test_another_package_adds_an_engine(tmp_path, monkeypatch):
    (tmp_path / "shelf_engine.py").write_text(
        "from leakline.sources.stores.engine import Engine\n"
        "class Shelf(Engine):\n"
        "    def open(self, target, settings):\n"
        "        return 'a shelf' if target.startswith('shelf://') else None\n"
        "ENGINE = Shelf()\n"
    )
    (about := tmp_path / "shelf-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: shelf\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[leakline.stores]\nshelf = shelf_engine:ENGINE\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert open_store("shelf://top", SETTINGS) == "a shelf"

    (about / "entry_points.txt").write_text("[leakline.stores]\nshelf = shelf_engine:ABSENT\n")
    with pytest.raises(LeaklineError, match="plug-in 'shelf' cannot be loaded"):
        open_store("shelf://top", SETTINGS)


@pytest.mark.parametrize(
    ("target", "setting"),
    [
        *(("rows.jsonl", setting) for setting in ("table", "query")),
        *(("graph.kuzu", setting) for setting in ("table", "query")),
        *(("engram", setting) for setting in ("table", "query")),
        ("qdrant", "query"),
        ("falkor://127.0.0.1:1", "query"),
        ("bolt://127.0.0.1:1", "query"),
    ],
)
def test_a_choice_of_rows_that_cannot_apply_is_refused(tmp_path, monkeypatch, target, setting):
    monkeypatch.chdir(tmp_path)
    Path("rows.jsonl").write_text('{"user_id": "alice", "content": "Keeps bees"}\n')
    Path("graph.kuzu").write_bytes(b"KUZU")
    Path("qdrant/collection").mkdir(parents=True)
    Path("qdrant/meta.json").write_text("{}")
    Path("engram").mkdir()
    shutil.copy(ENGRAM, "engram/engram.db")
    assert open_store(target, SETTINGS).name
    with pytest.raises(LeaklineError, match=rf"store\.{setting} \(--{setting}\) does not apply"):
        open_store(target, StoreSettings(**{setting: "notes"}))


@pytest.mark.parametrize("status", [502, 503, 504])
@pytest.mark.parametrize("opener", [open_store, open_retrieval])
def test_a_server_that_is_down_behind_a_gateway_is_not_called_unknown(opener, status):
    with (
        serving(lambda _: (status, {}, {"retry-after": "0"})) as url,
        pytest.raises(LeaklineError, match=f"HTTP {status}"),
    ):
        opener(url, SETTINGS)
