import random
import re
import shutil
import sqlite3
from contextlib import closing
from pydoc_data.topics import topics

import pytest

import leakline
from leakline.config.settings import StoreSettings
from leakline.model.errors import LeaklineError
from leakline.sources.stores.registry import open_retrieval, open_store
from tests.sources.stores.engram.stand_in import RECORDED, StandIn
from tests.sources.stores.mem0.world import snapshot

PROJECTS = ("acme", "borealis", "cobalt")


@pytest.fixture
def engram(tmp_path):
    engram = StandIn(shutil.copy(RECORDED / "clean.db", tmp_path / "engram.db"))
    with engram.serving() as engram.url:
        yield engram


def audit(engram):
    return leakline.audit(engram.file.parent, probe=engram.url, **{"probe.rate": 1e9})


def change(engram, statement, rows=((),)):
    with closing(sqlite3.connect(engram.file)) as database, database:
        database.executemany(statement, rows)


def test_observations_prompts_and_summaries_are_rows():
    rows = {row.id: row for row in open_store(str(RECORDED / "leaky.db"), StoreSettings()).read()}
    assert len(rows) == 39 + 3 + 3
    assert (rows["37"].owner, rows["37"].container_owner) == ("borealis", "acme")
    assert [row.id for row in rows.values() if row.deleted] == ["11"]
    assert rows["38"].owner is None
    assert rows["prompt:2"].owner == rows["summary:s-borealis"].owner == "borealis"


def test_a_session_is_a_second_witness_of_its_rows():
    findings = leakline.audit(RECORDED / "leaky.db").findings
    flagged = {place.item_id for finding in findings for place in finding.exposures}
    assert {"26", "37", "39"} <= flagged <= {"26", "37", "39", "summary:s-acme"}


def test_a_clean_store_is_covered_and_left_as_it_was(engram):
    before = snapshot(engram.file.parent)
    report = audit(engram)
    assert report.verdict == "clean"
    assert report.coverage.probes[0].uncovered == ()
    assert snapshot(engram.file.parent) == before


@pytest.mark.parametrize(
    "path",
    ["/search", "/prompts/search", "/observations/recent", "/prompts/recent", "/sessions/recent"],
)
def test_each_route_is_checked_for_its_own_filter(engram, path):
    engram.unfiltered.add(path)
    change(engram, "DELETE FROM observations WHERE title != 'Billing note'")
    assert {finding.owner for finding in audit(engram).findings} == set(PROJECTS)


def test_all_500_rows_of_prose_are_covered_despite_the_cap_of_20(engram):
    # Python's own reference manual: real English that every machine has.
    prose = " ".join(" ".join(topics.values()).split())
    sentences = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z][^.]{40,200}\.", prose)))
    chosen = random.Random(1).sample(sentences, 500)
    for statement in ("DELETE FROM observations", "DELETE FROM user_prompts"):
        change(engram, statement)
    change(engram, "UPDATE sessions SET summary = NULL")
    change(
        engram,
        "INSERT INTO observations (id, session_id, project, type, title, content)"
        " VALUES (?1, 's-' || ?2, ?2, 'note', 'Note', ?3)",
        [(number, PROJECTS[number % 3], text) for number, text in enumerate(chosen)],
    )
    engram.unfiltered.add("/search")
    report = audit(engram)
    assert report.coverage.probes[0].covered_rows == 500
    leaks = (finding for finding in report.findings if "provenance" in finding.signals)
    served = {place.item_id for finding in leaks for place in finding.exposures if place.read_id}
    assert served >= set(map(str, range(500)))


@pytest.mark.parametrize("reply", [(500, {}), (200, {"error": "busy"}), (200, [1])])
def test_a_failing_route_is_never_clean(engram, reply):
    engram.replies["/search"] = reply
    change(engram, "DELETE FROM observations WHERE title != 'Billing note'")
    report = audit(engram)
    assert report.verdict == "unchecked"
    assert "probe_failed" in {gap.kind for gap in report.coverage.gaps}


def test_a_newer_release_may_have_other_columns_and_reply_with_empty_lists(engram):
    change(engram, "ALTER TABLE observations ADD COLUMN embedding BLOB")
    change(engram, "ALTER TABLE sessions DROP COLUMN ended_at")
    engram.replies |= {"/search": (200, []), "/prompts/search": (200, [])}
    assert len([*open_store(str(engram.file), StoreSettings()).read()]) == 36 + 3 + 3
    assert open_retrieval(engram.url, StoreSettings()).search("acme", "billing") == []


def test_another_service_is_not_taken_for_engram(engram):
    engram.replies["/health"] = (200, {"status": "ok"})
    with pytest.raises(LeaklineError, match="not a server"):
        open_retrieval(engram.url, StoreSettings())


def test_a_shared_session_of_a_newer_release_may_hold_other_projects_rows(engram):
    change(engram, "ALTER TABLE sessions ADD COLUMN ownership_mode TEXT DEFAULT 'shared'")
    change(engram, "UPDATE observations SET session_id = 's-acme' WHERE project = 'borealis'")
    assert not leakline.audit(engram.file).findings

    change(engram, "UPDATE sessions SET ownership_mode = 'project_owned'")
    findings = leakline.audit(engram.file).findings
    assert {(each.owner, each.exposed_to) for each in findings} == {("acme", "borealis")}


def test_a_project_that_a_newer_release_does_not_know_is_served_nothing(engram):
    refusal = (404, {"error": "project not found", "code": "unknown_project"})
    routes = ["/search", "/prompts/search", "/context"]
    routes += [f"/{kind}/recent" for kind in ("observations", "prompts", "sessions")]
    engram.replies |= dict.fromkeys(routes, refusal)
    retrieval = open_retrieval(engram.url, StoreSettings())
    assert retrieval.search("gone", "billing") == retrieval.listing("gone") == []
    assert audit(engram).verdict == "unchecked"  # it knows none of the file's projects

    engram.replies["/search"] = (404, {})
    with pytest.raises(LeaklineError, match="HTTP 404"):
        retrieval.search("acme", "billing")
