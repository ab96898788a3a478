"""Groups and aliases from a file or a query."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from leakline.config.loading import load_settings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.identities import with_identity_sources
from tests.traffic import ROWS, SURGERY, audit, read

pytestmark = pytest.mark.usefixtures("scratch")


def identity(**sources):
    overrides = {"identity": {"sources": sources, "access_groups": {"hr": ["cat"]}}}
    return with_identity_sources(load_settings(None, overrides)).identity


@pytest.mark.parametrize(
    "saved",
    [
        b"since,group,member\n2020,hr,ana\n2021,hr,7001\n",
        b"group,member\nhr,ana\nhr,7001\n",
        "User ID;Team\r\n ana ;hr\r\n7001.0;hr\r\n\r\n".encode("utf-16"),
        b'{"group": "hr", "members": ["ana", 7001]}\n',
    ],
)
def test_a_file_adds_to_the_table(saved):
    Path("groups").write_bytes(saved)
    assert identity(access_groups="groups").access_groups == {"hr": ("cat", "ana", "7001")}


def test_a_query_gives_aliases_to_a_run():
    with closing(sqlite3.connect("app.db")) as database:
        database.executescript("CREATE TABLE u (id, email); INSERT INTO u VALUES ('alice', 'a@x')")
    sources = {"aliases": "SELECT id, email FROM u", "database": "app.db"}
    reads = [read("r1", "a@x", SURGERY, item_id="m1")]
    assert audit(ROWS, reads).findings
    assert not audit(ROWS, reads, identity={"sources": sources}, state="state").findings


def test_a_path_is_relative_to_the_settings_file():
    Path("conf").mkdir()
    Path("conf/homes.csv").write_text("household,member\nh1,ana\n")
    Path("conf/leakline.toml").write_text('[identity.sources]\ngroups = "homes.csv"\n')
    settings = with_identity_sources(load_settings("conf/leakline.toml"))
    assert settings.identity.groups == {"h1": ("ana",)}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("group,member,user\nhr,ana,ben\n", "two columns"),
        ("hr,ana\nhr,ben\n", "headings"),
        ("group,member\n", "no rows"),
        ('{"group": "hr", "member": "ana"}\n{"group\n{"group": "hr", "member": "b"}\n', "groups:2"),
    ],
)
def test_a_source_that_cannot_be_read_whole_is_an_error(saved, cause):
    Path("groups").write_text(saved)
    with pytest.raises(LeaklineError, match=f"identity.sources.groups: .*{cause}"):
        identity(groups="groups")


def test_a_query_needs_a_database():
    with pytest.raises(LeaklineError, match=r"identity\.sources\.database"):
        identity(groups="select 1, 2")
