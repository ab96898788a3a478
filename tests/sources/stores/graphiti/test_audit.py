"""What holds on every database under Graphiti."""

import json

from click.testing import CliRunner

import leakline
from leakline.cli.app import app as cli
from leakline.config.settings import StoreSettings
from leakline.sources.stores.graphiti import ENGINE, schema
from leakline.sources.stores.registry import open_store
from tests.sources.stores.graphiti.graphs import (
    EPISODES,
    Unfiltered,
    add_community,
    add_triplet,
    client,
    fill,
    remember,
)

SETTINGS = StoreSettings()


def pairs(report):
    return {(finding.owner, finding.exposed_to) for finding in report.findings}


def test_a_clean_store_is_covered_silent_and_unchanged(app, run):
    run(fill(app.graphiti))
    run(add_community(app.graphiti, "alice", "Ceramicists who gather on Thursdays"))
    before, embeddings = app.snapshot(), app.graphiti.embedder.calls

    report = leakline.audit(app.graphiti, probe=app.graphiti)
    assert (report.verdict, report.notes, report.coverage.gaps) == ("clean", (), ())
    assert report.coverage.probes[0].covered_rows == report.coverage.items == 15

    result = CliRunner().invoke(cli, ["audit", app.target, "--format", "json"])
    assert result.exit_code == 0
    assert json.loads(result.stdout)["coverage"]["items"] == 15
    assert (app.snapshot(), app.graphiti.embedder.calls) == (before, embeddings)


def test_a_search_that_loses_its_groups_is_found(app, run):
    # On FalkorDB such a search reads the driver's own graph, where triplets go.
    for group, sentences in EPISODES.items():
        run(add_triplet(app.graphiti, group, sentences[1]))
    before = app.snapshot()
    report = leakline.audit(app.target, probe=client(app.graphiti.driver, Unfiltered))
    assert pairs(report) == {("alice", "bob"), ("bob", "alice")}
    assert app.snapshot() == before


def test_a_fact_about_another_groups_entity_is_found_without_probes(app, run):
    theirs = run(add_triplet(app.graphiti, "alice", EPISODES["alice"][0])).nodes[0]
    assert not leakline.audit(app.target).findings
    run(add_triplet(app.graphiti, "bob", "Alice owes money to Halcyon", source=theirs))
    [finding] = leakline.audit(app.target).findings
    assert (finding.owner, finding.exposed_to, finding.signals) == ("alice", "bob", ("relabel",))
    assert f"entity {theirs.uuid}" in finding.message


def test_rows_are_the_same_by_page_by_address_and_by_client(app, run, monkeypatch):
    written = run(fill(app.graphiti))
    rows = list(ENGINE.schema(app.graphiti, SETTINGS).read())
    monkeypatch.setattr(schema, "_PAGE_ROWS", 1)
    assert list(open_store(app.target, SETTINGS).read()) == rows

    by_id = {row.id: row for row in rows}
    for group, results in written.items():
        for result in results:
            fact = by_id[result.edges[0].uuid]
            assert (fact.owner, fact.content) == (group, result.episode.content)
            assert fact.derived_from == (result.episode.uuid,)
            assert 0 < by_id[result.episode.uuid].time < fact.time


def test_rows_without_a_group_have_no_owner(app, run):
    run(remember(app.graphiti, None, "Someone forgot to pass a Group"))
    report = leakline.audit(app.target)
    assert report.verdict == "unchecked"
    assert "unowned_rows" in {gap.kind for gap in report.coverage.gaps}
