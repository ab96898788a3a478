"""URLs, periods, resuming and failures, which work alike for every backend."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leakline
from leakline.model.errors import LeaklineError
from leakline.sources.backends.address import Address
from leakline.sources.backends.backend import Window
from leakline.sources.backends.bookmark import Bookmark, plan
from leakline.sources.files.values import parse_moment
from tests.cli.running import leakline as command
from tests.server.serving import Server, eventually
from tests.sources.backends.stand_ins import Jaeger, Langfuse, StandIn
from tests.sources.backends.traffic import (
    LEAK,
    MINUTE,
    SECOND,
    ago,
    innocent,
    leaking,
    otlp_json,
    pairs,
    record,
)


@pytest.mark.parametrize(
    ("url", "server", "project"),
    [
        ("phoenix+https://host/shop", "https://host", "shop"),
        (
            "mlflow+http://host:5000/prefix/%2FShared%2Fa%20b",
            "http://host:5000/prefix",
            "/Shared/a b",
        ),
        ("tempo+https://me:pw@host/tempo/", "https://me:pw@host/tempo", ""),
        ("langfuse+https://host", "https://host", ""),
    ],
)
def test_the_last_part_of_the_path_is_the_project(url, server, project):
    assert Address.parse(url) == Address(url.replace("me:pw@", ""), server, project)


@pytest.mark.parametrize(
    ("url", "options", "cause"),
    [
        ("{}/shop", {}, r"say which backend this is, as in phoenix\+https"),
        ("phoenix+{}", {}, "end the URL with /PROJECT"),
        ("phoenix+{}/shop?api_key=hunter2", {}, r"expected phoenix\+https://HOST/PROJECT"),
        ("jaeger+{}/shop", {}, "say how far back to read"),
        ("phoenix+{}/shop", {"since": "7"}, "--since: expected an age such as"),
        ("phoenix+{}/shop", {"since": "1h", "until": "2h"}, "earlier than --until"),
        ("phoenix+{}/shop", {"engine": "spark"}, "only by the local engine"),
        (__file__, {"since": "1h"}, "files are read whole"),
    ],
)
def test_mistakes_are_explained_before_anything_is_asked(start, url, options, cause):
    server = start(StandIn)
    with pytest.raises(LeaklineError, match=cause) as error:
        leakline.scan(url.format(server.origin), **options)
    assert "hunter2" not in str(error.value)
    assert server.requests == []


def test_ages_and_times():
    now = 1_772_357_400 * SECOND
    assert parse_moment("90m", now) == parse_moment("1.5 h", now) == now - 90 * MINUTE
    assert parse_moment("1w", now) == parse_moment("7d", now)
    assert parse_moment("2026-03-01T10:30+01:00", 0) == parse_moment("2026-03-01 09:30", 0) == now


def test_a_backend_that_is_down_is_an_error_alone_and_a_gap_beside_a_file(start, tmp_path):
    backend = start(Langfuse)
    backend.credentials, backend.trouble = {}, lambda *_: (502, {})
    url = backend.url.replace("://", "://me:hunter2@")
    alone = command("scan", url)
    assert (alone.exit_code, alone.stdout) == (2, "")
    assert "HTTP 502" in alone.stderr

    (file := tmp_path / "traces").write_text(json.dumps(otlp_json(record(innocent(2), ago(5)))))
    beside = command("scan", url, file, "--format", "json")
    assert (beside.exit_code, json.loads(beside.stdout)["coverage"]["traces"]) == (2, 2)
    assert "hunter2" not in alone.output + beside.output


@pytest.mark.parametrize("answer", [b"<html>Sign in</html>", b"[]", b'{"data": 3}'])
def test_some_other_server_is_never_clean(start, answer):
    backend = start(Langfuse)
    backend.trouble = lambda *_: (200, answer)
    with pytest.raises(LeaklineError, match=r"JSON|not that of this kind of backend"):
        leakline.scan(backend.url)


def test_a_cursor_that_leads_back_ends_the_reading(start):
    backend = start(Langfuse)
    backend.add(record(innocent(10), ago(5)))
    backend.trouble = lambda path, query: backend.answer(path, query | {"cursor": None})
    assert any("same page twice" in gap.message for gap in leakline.scan(backend.url).coverage.gaps)


def test_retry_after_is_waited_out(start, monkeypatch):
    backend, waits = start(Langfuse), []
    monkeypatch.setattr(time, "sleep", waits.append)
    backend.add(record(leaking(12), ago(5)))
    backend.trouble = lambda *_: len(backend.requests) == 3 and (429, {}, {"Retry-After": "60"})
    report = leakline.scan(backend.url)
    assert (waits, pairs(report), report.coverage.complete) == ([60], LEAK, 1)


def test_a_leak_is_found_from_what_an_earlier_run_read(start, tmp_path):
    backend = start(Langfuse)
    *earlier, last = leaking(4)
    backend.add(record(earlier, ago(100)))
    assert leakline.scan(backend.url, state=tmp_path).verdict == "clean"
    assert leakline.scan(backend.url, state=tmp_path).verdict == "unchecked"  # nothing new
    backend.add(record([last], ago(1)))
    assert pairs(leakline.scan(backend.url, state=tmp_path)) == LEAK


def test_progress_is_reported_and_an_interrupted_run_moves_no_bookmark(start, tmp_path):
    backend = start(Langfuse)
    backend.add(record(leaking(101), ago(100)))

    def interrupt(records):
        assert records == 200
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        leakline.scan(backend.url, state=tmp_path, progress=interrupt)
    assert pairs(leakline.scan(backend.url, state=tmp_path)) == LEAK


def test_the_state_is_not_clean_while_a_period_is_missing(start, tmp_path):
    backend = start(Langfuse)
    backend.add(record(innocent(12), ago(100)))
    backend.trouble = lambda _, query: "cursor" in query and (502, {})
    assert command("scan", backend.url, "--state", tmp_path).exit_code == 2
    stored = command("report", "--state", tmp_path)
    assert stored.exit_code != 0
    assert "an earlier run did not get them" in " ".join(stored.stdout.split())
    backend.trouble = lambda *_: None
    assert command("scan", backend.url, "--state", tmp_path).exit_code == 0
    assert command("report", "--state", tmp_path).exit_code == 0


def test_an_earlier_since_reads_only_the_earlier_part(start, tmp_path):
    backend = start(Langfuse)
    backend.add(record(innocent(3), ago(150), step=60 * MINUTE))
    assert leakline.scan(backend.url, since="1h", state=tmp_path).coverage.traces == 1
    assert leakline.scan(backend.url, since="3h", state=tmp_path).coverage.traces == 2


windows = st.builds(lambda a, b: Window(min(a, b), max(a, b)), *[st.integers(0, 40)] * 2)


@given(windows, st.lists(windows, max_size=3), windows, st.integers(0, 5))
def test_whatever_was_wanted_or_missed_is_read_now_or_kept_for_later(read, holes, wanted, overlap):
    def times(*windows):
        return {time for window in windows for time in range(window.since, window.until)}

    now, later = plan(Bookmark(read, tuple(holes)), wanted, overlap)
    span = Window(min(read.since, wanted.since), max(read.until, wanted.until))
    assert times(*now, *later) >= times(*holes) | (times(span) - times(read))
    assert all(time < wanted.until for time in times(*now))
    assert sum(window.until - window.since for window in now) == len(times(*now))


def test_serve_polls_through_an_outage_and_a_restart(start, tmp_path):
    backend = start(Jaeger)
    *earlier, last = leaking(4)
    backend.add(record(earlier, ago(170), step=60 * MINUTE))
    arguments = ("--poll", backend.url, "--since", "3h", "--state", tmp_path)

    def report():
        return server.client.get("/api/report").json()

    def gaps():
        return {gap["kind"] for gap in report()["coverage"]["gaps"]}

    with Server(*arguments, backend_poll_interval=0.1) as server:
        eventually(lambda: report()["coverage"]["traces"] == 3 and not gaps())
        backend.trouble = lambda *_: (502, {})
        backend.add(record([last], ago(1)))
        eventually(lambda: "failed_page" in gaps())
        server.stop()
    backend.trouble = lambda *_: None
    backend.requests.clear()
    with Server(*arguments) as server:
        (finding,) = eventually(lambda: report()["findings"])
        assert {(finding["owner"], finding["exposed_to"])} == LEAK
        assert not gaps()
    assert len(backend.requests) == 2  # the services, and one search from the bookmark on


@pytest.mark.parametrize(
    ("kind", "user", "variables", "sent"),
    [
        ("phoenix", "", {"PHOENIX_API_KEY": "k"}, "Bearer k"),
        ("phoenix", "", {"PHOENIX_CLIENT_HEADERS": "a=b,Authorization=Bearer%20k"}, "Bearer k"),
        ("phoenix", "a:b@", {"PHOENIX_API_KEY": "k"}, "Basic YTpi"),
        ("mlflow", "", {"MLFLOW_TRACKING_TOKEN": "k"}, "Bearer k"),
        (
            "mlflow",
            "",
            {"MLFLOW_TRACKING_USERNAME": "a", "MLFLOW_TRACKING_PASSWORD": "b"},
            "Basic YTpi",
        ),
    ],
)
def test_credentials_of_phoenix_and_mlflow(start, monkeypatch, kind, user, variables, sent):
    server = start(StandIn)
    server.trouble = lambda *_: (403, {})
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(LeaklineError, match=f"403; check {kind.upper()}_"):
        leakline.scan(f"{kind}+{server.origin}/shop".replace("://", f"://{user}"))
    assert server.requests[0][3]["Authorization"] == sent
