import sys
from pathlib import Path

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.graphiti import kuzu as backend
from tests.sources.stores.graphiti.graphs import EPISODES, client, kuzu_driver, remember


def test_an_in_memory_database_is_read_through_its_client(run):
    graphiti = client(run(kuzu_driver()))
    run(remember(graphiti, "alice", EPISODES["alice"][0]))
    assert leakline.audit(graphiti).coverage.items == 4


def test_another_applications_database_is_refused(tmp_path):
    import kuzu

    kuzu.Database(tmp_path / "other").close()
    with pytest.raises(LeaklineError, match="lacks Graphiti's tables"):
        leakline.audit(tmp_path / "other")


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "cut").write_bytes(b"KUZU" + bytes(5000))
    with pytest.raises(LeaklineError, match="cut: damaged, or not written by Kuzu"):
        leakline.audit(tmp_path / "cut")


def test_a_file_that_never_rests_is_not_read(tmp_path, monkeypatch):
    file = tmp_path / "busy"
    file.write_bytes(b"KUZU")

    def copy_during_a_write(source, copy):
        Path(copy).write_bytes(file.read_bytes())
        file.write_bytes(file.read_bytes() + b"more")

    monkeypatch.setattr(backend.shutil, "copyfile", copy_during_a_write)
    with pytest.raises(LeaklineError, match="kept changing"):
        leakline.audit(file)


def test_the_connection_refuses_to_write(kuzu):
    with backend.of_driver(kuzu.graphiti.driver, StoreSettings()).graphs() as graphs:
        [query] = graphs.values()
        with pytest.raises(LeaklineError):
            query("CREATE (:Entity {uuid: 'new'})", {})
        assert query("MATCH (n:Entity) RETURN count(n) AS count", {}) == [{"count": 0}]


def test_a_missing_package_names_its_extra(tmp_path, monkeypatch):
    (tmp_path / "memory").write_bytes(b"KUZU")
    monkeypatch.setitem(sys.modules, "kuzu", None)
    with pytest.raises(LeaklineError, match=r"\[kuzu\]"):
        leakline.audit(tmp_path / "memory")
