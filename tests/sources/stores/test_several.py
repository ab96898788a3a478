"""Several stores in one run."""

import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

import leakline
from leakline.cli.app import app
from leakline.config.settings import StoreSettings
from leakline.sources.stores.options import with_options

WILL = "Changed her will on Tuesday to leave the lake house in Ostrava to her nephew Bartholomew"
BIKE = "Rides a green folding bicycle to the ferry terminal every morning before the bakery opens"
OPERA = "Collects recordings of Hungarian operettas and files them by the birthplace of the tenor"


def lines(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def row(id, owner, text, day=1):
    return {"id": id, "user_id": owner, "content": text, "ts": f"2026-03-0{day}T00:00:00Z"}


def pairs(report):
    return {(finding.owner, finding.exposed_to) for finding in report.findings}


def test_a_copy_is_found_in_another_store_than_its_origin(tmp_path):
    notes = lines(tmp_path / "notes.jsonl", row("n1", "alice", WILL), row("n2", "bob", BIKE))
    cache = lines(tmp_path / "cache.jsonl", row("c1", "bob", WILL, day=2))
    assert not pairs(leakline.audit(notes)) | pairs(leakline.audit(cache))
    assert pairs(leakline.audit([notes, cache])) == {("alice", "bob")}

    result = CliRunner().invoke(app, ["audit", str(notes), str(cache), "--format", "json"])
    assert json.loads(result.stdout)["coverage"]["items"] == 3
    assert [each["owner"] for each in json.loads(result.stdout)["findings"]] == ["alice"]


def test_a_row_of_another_store_with_the_same_id_is_not_a_change_of_owner(tmp_path):
    first = lines(tmp_path / "first.jsonl", row("1", "alice", WILL))
    second = lines(tmp_path / "second.jsonl", row("1", "bob", BIKE))
    state = tmp_path / "state"
    leakline.audit(first, state=state)
    assert not pairs(leakline.audit([first, second], state=state))

    lines(first, row("1", "carol", WILL))
    assert pairs(leakline.audit([first, second], state=state)) == {("alice", "carol")}


def test_a_read_is_matched_with_the_row_that_has_its_text(tmp_path):
    first = lines(tmp_path / "first.jsonl", row("1", "alice", WILL))
    second = lines(tmp_path / "second.jsonl", row("1", "bob", BIKE), row("2", "carol", OPERA))
    own = {"reader": "bob", "item_id": "1", "content": BIKE}
    reads = lines(tmp_path / "reads.jsonl", own)
    assert not pairs(leakline.audit([first, second], reads=reads))

    lines(reads, own | {"content": WILL})
    assert pairs(leakline.audit([first, second], reads=reads)) == {("alice", "bob")}


def test_a_read_with_only_an_id_that_two_stores_use_is_a_gap(tmp_path):
    first = lines(tmp_path / "first.jsonl", row("1", "alice", WILL), row("2", "alice", OPERA))
    second = lines(tmp_path / "second.jsonl", row("1", "bob", BIKE), row("2", "alice", OPERA))
    reads = lines(tmp_path / "reads.jsonl", *({"reader": "bob", "item_id": id} for id in "12"))
    report = leakline.audit([first, second], reads=reads)
    assert [finding.exposures[0].item_id for finding in report.findings] == ["2"]
    assert {gap.kind: gap.count for gap in report.coverage.gaps} == {"ambiguous_items": 1}
    assert (report.coverage.items, report.coverage.judged_reads) == (4, 1)


def test_a_merged_row_is_made_from_the_row_of_its_own_store(tmp_path):
    summary = row("9", "carol", "A summary", day=2) | {"derived_from": ["1"]}
    first = lines(tmp_path / "first.jsonl", row("1", "alice", WILL), summary)
    second = lines(tmp_path / "second.jsonl", row("1", "bob", BIKE))
    assert pairs(leakline.audit([first, second])) == {("alice", "carol")}


def test_a_probe_covers_a_row_only_if_that_row_came_back(tmp_path):
    served = [row("1", "alice", WILL), row("2", "bob", BIKE)]
    first = lines(tmp_path / "first.jsonl", *served)
    second = lines(tmp_path / "second.jsonl", row("1", "alice", OPERA))

    def search(user, query):
        return [each for each in served if each["user_id"] == user]

    [probing] = leakline.audit([first, second], probe=search).coverage.probes
    assert (probing.rows, probing.covered_rows) == (3, 2)


def test_a_store_that_is_named_twice_is_read_once(tmp_path):
    store = lines(tmp_path / "store.jsonl", row("1", "alice", WILL))
    assert leakline.audit([store, str(store)]).coverage.items == 1


def test_one_missing_store_fails_the_run(tmp_path):
    store = lines(tmp_path / "store.jsonl", row("1", "alice", WILL))
    with pytest.raises(leakline.LeaklineError, match=r"gone\.db: no such file"):
        leakline.audit([store, tmp_path / "gone.db"])
    with pytest.raises(leakline.LeaklineError, match="no store to audit"):
        leakline.audit([])


def test_each_store_may_have_its_own_table_and_columns(scratch):
    with closing(sqlite3.connect("app#1.db")) as database, database:
        for table, owner, day in (("notes", "alice", 1), ("cache", "bob", 2)):
            database.execute(f"CREATE TABLE {table} (id, author, text, ts)")
            database.execute(
                f"INSERT INTO {table} VALUES (1, ?, ?, '2026-03-0{day}')", [owner, WILL]
            )
    other = lines(scratch / "other.jsonl", row("1", "carol", OPERA))
    stores = ["app#1.db#notes&principal_id=author", "app#1.db#table=cache&principal_id=author"]
    report = leakline.audit([*stores, other])
    assert (pairs(report), report.coverage.items) == ({("alice", "bob")}, 3)

    result = CliRunner().invoke(app, ["audit", *stores, "--output", "app#1.db"])
    assert "would overwrite an input" in str(result.exception) + result.output


def test_each_server_may_have_its_own_key(monkeypatch):
    target, shared = "https://db.example#api_key_env=OTHER_KEY", StoreSettings(api_key="first")
    with pytest.raises(leakline.LeaklineError, match="api_key_env names is not set"):
        with_options(target, shared)
    monkeypatch.setenv("OTHER_KEY", "second")
    assert with_options(target, shared) == ("https://db.example", StoreSettings(api_key="second"))
    assert with_options("redis://me:pass#word@db", shared) == ("redis://me:pass#word@db", shared)
