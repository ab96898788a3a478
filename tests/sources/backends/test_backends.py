"""What every backend must do, against stand-ins. test_servers.py runs Phoenix and MLflow."""

import msgspec
import pytest

import leakline
from leakline.model.errors import LeaklineError
from leakline.model.time import iso
from tests.sources.backends import stand_ins
from tests.sources.backends.stand_ins import KEY, ClickHouse, Jaeger, Langfuse, LangSmith, Tempo
from tests.sources.backends.traffic import LEAK, MINUTE, ago, innocent, leaking, pairs, record

KINDS = [Langfuse, stand_ins.Langfuse3, LangSmith, stand_ins.LangSmith1, Jaeger, Tempo, ClickHouse]


def kinds(report):
    return {gap.kind for gap in report.coverage.gaps}


@pytest.mark.parametrize("kind", KINDS)
def test_a_leak_across_pages_is_found_and_then_only_what_is_new_is_read(start, kind, tmp_path):
    backend = start(kind)
    backend.add(record(leaking(25), ago(5)))
    first = leakline.scan(backend.url, since="30d", state=tmp_path)
    assert (pairs(first), first.coverage.traces, first.coverage.complete) == (LEAK, 25, 1)
    assert KEY.encode() not in msgspec.json.encode(first)

    backend.add(record(innocent(3), ago(7)))  # late: they started before the last run ended
    second = leakline.scan(backend.url, state=tmp_path)
    assert (second.verdict, second.coverage.traces) == ("clean", 3)


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_period_is_read(start, kind):
    backend, first = start(kind), ago(600)
    backend.add(record(innocent(10), first, step=60 * MINUTE))
    period = {"since": iso(first + 90 * MINUTE), "until": iso(first + 330 * MINUTE)}
    assert leakline.scan(backend.url, **period).coverage.traces == 4


@pytest.mark.parametrize("kind", KINDS)
def test_a_failed_page_is_a_gap_that_the_next_run_fetches(start, kind, tmp_path):
    backend = start(kind)
    backend.add(record(leaking(25), ago(355), step=14 * MINUTE))
    leakline.scan(backend.url, since="6h")
    last = len(backend.requests) * 3 // 4
    backend.requests.clear()
    backend.trouble = lambda *_: len(backend.requests) > last and (502, {})
    first = leakline.scan(backend.url, since="6h", state=tmp_path)
    assert "failed_page" in kinds(first)
    assert first.verdict != "clean"
    assert first.coverage.complete < 1

    backend.trouble = lambda *_: None
    second = leakline.scan(backend.url, since="1m", state=tmp_path)
    assert (pairs(second), kinds(second)) == (LEAK, set())


@pytest.mark.parametrize("kind", [Jaeger, Tempo, ClickHouse])
def test_a_search_that_cannot_be_narrowed_below_its_cap_is_a_gap(start, kind, tmp_path):
    backend = start(kind)
    backend.add(record(innocent(12), ago(100), step=0))
    for _ in range(2):
        report = leakline.scan(backend.url, since="2h", state=tmp_path)
        assert "capped_search" in kinds(report)
        assert report.coverage.complete == 0


@pytest.mark.parametrize(
    ("kind", "named"),
    [
        (Langfuse, "LANGFUSE_SECRET_KEY"),
        (LangSmith, "LANGSMITH_API_KEY"),
        (Tempo, "backend.headers"),
        (ClickHouse, "CLICKHOUSE_PASSWORD"),
    ],
)
def test_refused_credentials_name_their_variable(start, kind, named):
    backend = start(kind)
    backend.credentials = {"Authorization": "something else"}
    with pytest.raises(LeaklineError, match=f"HTTP 401; check .*{named}") as error:
        leakline.scan(backend.url, since="1h")
    assert KEY not in str(error.value)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (Langfuse, "another project's key"),
        (LangSmith, "no such project"),
        (Jaeger, "no such service"),
        (ClickHouse, "no table typo.otel_traces"),
    ],
)
def test_a_misspelt_project_is_an_error(start, kind, cause):
    backend = start(kind)
    with pytest.raises(LeaklineError, match=cause):
        leakline.scan(f"{kind.kind}+{backend.origin}/typo", since="1h")


@pytest.mark.parametrize("kind", [Langfuse, Jaeger, Tempo])
def test_some_backends_need_no_project(start, kind):
    backend = start(kind)
    backend.add(record(leaking(3), ago(5)))
    assert pairs(leakline.scan(f"{kind.kind}+{backend.origin}", since="1h")) == LEAK


def test_a_table_name_stays_a_name_and_queries_cannot_write(start):
    backend = start(ClickHouse)
    with pytest.raises(LeaklineError, match="no table"):
        leakline.scan(f"{backend.url}.otel_traces%20WHERE%201")
    assert {method for method, *_ in backend.requests} == {"GET"}


def test_langfuse_is_asked_again_for_metadata_that_it_cut(start):
    backend = start(Langfuse)
    backend.metadata = {"user_id": "u" * 300}
    backend.add(record([("", "Hello", "Be brief.")], ago(5)))
    assert kinds(leakline.scan(backend.url)) == {"one_principal"}
    assert "user_id" in backend.requests[-1][2]["expandMetadata"].split(",")


def test_a_trace_that_tempo_gives_in_part_is_a_gap(start):
    backend = start(Tempo)
    backend.add(record(innocent(2), ago(5)))
    backend.trouble = lambda path, query: backend.answer(path, query) | {"status": "PARTIAL"}
    report = leakline.scan(backend.url, since="1h")
    assert (kinds(report), report.coverage.complete) == ({"partial_trace"}, 0)


def test_one_trace_that_tempo_refuses_does_not_hide_the_others(start):
    backend = start(Tempo)
    backend.add(spans := record(leaking(3), ago(5)))
    refused = f"{spans[2].context.trace_id:x}"
    backend.trouble = lambda path, _: path.endswith(refused) and (422, {})
    report = leakline.scan(backend.url, since="1h")
    assert (pairs(report), kinds(report)) == (LEAK, {"failed_page"})
