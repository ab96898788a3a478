from types import SimpleNamespace

import pytest
from msgspec import structs

from leakline.config.directory import Directory
from leakline.config.settings import IdentitySettings, ProbeSettings, Settings
from leakline.model.coverage import Gap
from leakline.model.observations import Row, Served
from leakline.sources.stores.engine import Result, Retrieval
from leakline.sources.stores.prober import probe, sender


def rows_of(*owners, each=2, **labels):
    return [
        Row("store", f"{owner}#{n}", f"a note on topic{n}x{at}", owner, **labels)
        for at, owner in enumerate(owners)
        for n in range(each)
    ]


def keyword_search(rows, allows=str.__eq__, cap=20):
    def search(principal, query):
        visible = (row for row in rows if allows(principal, row.owner or ""))
        found = (row for row in visible if all(word in row.content for word in query.split()))
        return [Result(row.id, row.content) for row in found][:cap]

    return Retrieval(name="app", search=search, cap=cap)


def run(rows, retrieval=None, *, only=None, budget=5000, rate=1e9, **settings):
    retrieval = retrieval or keyword_search(rows)
    calls = []

    def search(principal, query):
        calls.append((principal, query))
        return retrieval.search(principal, query)

    *observed, summary = probe(
        rows,
        structs.replace(retrieval, search=search),
        ProbeSettings(max_probes=budget, rate=rate),
        directory=Directory(Settings(**settings)),
        only=only,
    )
    owners = {row.id: row.owner for row in rows}
    served = [each for each in observed if isinstance(each, Served)]
    pairs = {(each.principal, owners.get(each.item_id)) for each in served}
    return SimpleNamespace(
        summary=summary,
        calls=calls,
        served=served,
        leaks={(reader, owner) for reader, owner in pairs if reader != owner},
        gaps={each.kind: each for each in observed if isinstance(each, Gap)},
    )


def unfiltered(rows):
    return keyword_search(rows, lambda *_: True)


def test_a_sound_filter_costs_two_probes_a_row():
    result = run(rows_of("kim", "lou", "max"))
    assert (result.leaks, result.gaps) == (set(), {})
    assert (result.summary.covered_rows, result.summary.probes) == (6, 12)
    assert {principal for principal, _ in result.calls} == {"kim", "lou", "max"}


def test_the_rotation_changes_readers_until_every_pair_has_met():
    rows = rows_of("kim", "lou", "max", "ned", each=3)
    assert len(run(rows, unfiltered(rows)).leaks) == 4 * 3


def test_look_alike_ids_come_first_so_a_small_budget_finds_a_prefix_match():
    rows = rows_of(*(f"user{n}" for n in range(100, 400)), "zed", "zed2")
    result = run(rows, keyword_search(rows, lambda who, owner: owner.startswith(who)), budget=4)
    assert result.leaks == {("zed", "zed2")}
    assert result.summary.colliding_pairs == 1


def test_a_short_budget_is_kept_spread_over_all_owners_and_reported():
    result = run(rows_of("kim", "lou", "max", each=10), budget=6)
    assert len(result.calls) == result.summary.probes == 6
    assert (result.summary.covered_rows, result.summary.probed_principals) == (3, 3)
    assert result.gaps["probe_budget"].count == len(result.summary.uncovered) == 27


def test_look_alikes_leave_half_of_the_budget_to_the_rotation():
    rows = rows_of("ann", *(f"z{'x' * n}" for n in range(30)))
    assert "ann#0" not in run(rows, budget=20).summary.uncovered


def test_calls_are_spaced_by_the_rate(monkeypatch):
    pauses = []
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append, time_ns=int)
    monkeypatch.setattr(sender, "time", clock)
    run(rows_of("kim", "lou"), rate=4)
    assert pauses == [0.25] * 7


def test_a_target_that_returns_nothing_is_an_error_not_a_pass():
    result = run(rows_of("kim", "lou"), keyword_search([]))
    assert result.summary.covered_rows == 0
    assert result.gaps["probe_control"].error


def test_a_row_that_the_cap_could_hide_is_not_covered_though_its_owner_gets_it():
    rows = [Row("store", owner, "Prefers English", owner) for owner in ("kim", "lou", "max")]
    assert run(rows, keyword_search(rows, cap=2)).gaps["probe_crowded"].count == 3
    assert run(rows, keyword_search(rows, cap=3)).summary.covered_rows == 3


def test_a_failing_target_is_given_up_and_not_quoted():
    def search(principal, query):
        raise OSError(query)

    result = run(rows_of("kim", "lou", each=50), Retrieval(name="app", search=search))
    assert len(result.calls) == result.gaps["probe_failed"].count == 6
    assert result.gaps["probe_failed"].message == "failed: the target raised OSError"
    assert result.gaps["probe_failed"].error
    assert result.gaps["probe_stopped"].count == 100


def test_a_reply_that_echoes_the_query_serves_nothing_of_it():
    echo = Retrieval(name="app", search=lambda _, query: [Result(content=f"No hit for {query}")])
    assert {each.content for each in run(rows_of("kim", "lou"), echo).served} == {"No hit for "}


def test_a_bare_text_is_traced_to_its_row():
    rows = rows_of("kim", "lou")
    texts = Retrieval(name="app", search=lambda *_: [Result(content=rows[0].content)])
    assert run(rows, texts).leaks == {("lou", "kim")}


def test_a_leak_in_the_listing_alone_is_seen():
    rows = rows_of("kim", "lou")
    retrieval = structs.replace(keyword_search(rows), listing=lambda _: [Result("kim#1")])
    assert run(rows, retrieval).leaks == {("lou", "kim")}


def test_rows_that_cannot_be_searched_for_are_covered_by_listing():
    rows = rows_of("kim", "lou", each=30)
    retrieval = structs.replace(
        keyword_search(rows),
        listing=lambda who: [Result(row.id) for row in rows[1:] if row.owner == who],
        searchable=lambda _: False,
    )
    summary = run(rows, retrieval).summary
    assert (summary.probes, summary.covered_rows, summary.uncovered) == (2, 59, ("kim#0",))


def test_text_without_spaces_is_covered_and_text_without_words_is_not():
    texts = {"kim": "我对核桃过敏", "lou": "東京で蜂を飼っている", "max": "?!"}
    result = run([Row("store", owner, text, owner) for owner, text in texts.items()])
    assert result.summary.uncovered == ("max",)
    assert [*result.gaps] == ["probe_no_terms"]


def test_shared_deleted_and_unowned_rows_need_no_cover():
    rows = [
        *rows_of("kim", "lou"),
        *rows_of("everyone", "default", "cron", None),
        *rows_of("max", scope="public"),
        *rows_of("ned", deleted=True),
    ]
    identity = IdentitySettings(shared_scopes=("everyone",), service_principals=("cron",))
    result = run(rows, identity=identity)
    assert result.summary.rows == result.summary.covered_rows == 4
    assert {principal for principal, _ in result.calls} == {"kim", "lou", "max", "ned"}


def test_with_one_principal_chosen_it_is_a_side_of_every_probe():
    rows = rows_of("kim", "lou", "lou2", "max", each=1)
    others = ("lou", "lou2", "max")
    expected = {*(("kim", other) for other in others), *((other, "kim") for other in others)}
    assert run(rows, unfiltered(rows), only="kim").leaks == expected


@pytest.mark.parametrize(
    "settings",
    [
        {"boundary": "tenant"},
        {"identity": IdentitySettings(groups={"team": ("kim", "kim2")})},
        {"identity": IdentitySettings(aliases={"kim": ("kim2",)})},
    ],
)
def test_a_row_is_asked_for_only_by_one_who_must_not_see_it(settings):
    rows = rows_of("kim", "kim2", tenant="acme") + rows_of("x", tenant="initech")
    rows[-2:] = [structs.replace(row, content=f"other{row.id[-1]}") for row in rows[-2:]]
    result = run(rows, unfiltered(rows), **settings)
    assert result.leaks == {("x", "kim"), ("x", "kim2"), ("kim", "x"), ("kim2", "x")}
    assert {(each.principal, each.tenant) for each in result.served} == {
        (row.owner, row.tenant) for row in rows
    }


@pytest.mark.parametrize(
    ("owners", "options"),
    [
        ([], {}),
        (["kim", None], {}),
        (["kim", "lou"], {"only": "max"}),
        (["kim", "lou"], {"boundary": "session"}),
    ],
)
def test_with_nobody_to_keep_apart_nothing_is_asked_and_a_gap_says_so(owners, options):
    result = run(rows_of(*owners), **options)
    assert (result.calls, [*result.gaps]) == ([], ["probe_principals"])
