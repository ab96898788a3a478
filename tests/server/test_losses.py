"""What the server lost keeps the state from being clean, until someone acknowledges it."""

import gzip
import json

import pytest

from leakline.pipeline.data_loss import LossLog
from leakline.server import batch_size, bodies
from leakline.server.refusals import RefusalError
from leakline.storage.errors import StateError
from tests.cli.running import leakline
from tests.server.serving import BEARER, TOKEN, Server, judged, metrics
from tests.server.traffic import JSON, PROTOBUF, as_json, as_protobuf, send, trace

CLEAN = trace(1, "alice", owner="alice") + trace(2, "bob", owner="bob")
ACTS = {"X-Leakline": "1"}


def stored(state):
    result = leakline("report", "--state", state, "--format", "json")
    return result.exit_code, json.loads(result.stdout)


def of_kind(report, kind):
    return [gap for gap in report["coverage"]["gaps"] if gap["kind"] == kind]


def tiny_spans(count):
    """A protobuf request of `count` empty spans."""

    def field(tag, data):
        size, length = len(data), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([tag]) + length + bytes([size]) + data

    return field(0x0A, field(0x12, b"\x12\x00" * count))


@pytest.fixture
def state(tmp_path):
    return str(tmp_path / "state")


@pytest.fixture
def client(connect, state):
    client = connect(state={"dir": state})
    send(client, CLEAN)
    assert judged(client, 4)["verdict"] == "clean"
    return client


def test_a_refused_request_counts_in_every_reader_until_it_is_acknowledged(client, state, tmp_path):
    for _ in range(2):
        assert client.post("/v1/traces", content=b"?", headers=JSON).status_code == 400
    assert client.get("/api/report").json()["verdict"] == "unchecked"
    assert metrics(client)["open_losses"] == 1
    client.monitor.close()

    code, report = stored(state)
    [loss] = of_kind(report, "refused_request")
    assert (code, report["verdict"], report["coverage"]["complete"]) == (3, "unchecked", 0)
    assert (loss["count"], bool(loss["time"])) == (2, True)
    assert loss["remedy"].endswith(f"leakline acknowledge {loss['id']}")
    (tmp_path / "more.json").write_bytes(as_json(trace(3, "alice", owner="alice")))
    assert leakline("scan", tmp_path / "more.json", "--state", state).exit_code == 3

    assert leakline("acknowledge", loss["id"], "--state", state).exit_code == 0
    code, report = stored(state)
    assert (code, report["verdict"], report["coverage"]["complete"]) == (0, "clean", 1)
    assert [(gap["count"], gap["id"]) for gap in of_kind(report, "refused_request")] == [(2, None)]
    again = leakline("acknowledge", loss["id"], "--state", state)
    assert (again.exit_code, "no open gap" in again.stderr) == (2, True)


def test_a_damaged_span_can_be_acknowledged_and_counts_again_if_it_recurs(client):
    def damage():
        send(client, [CLEAN[0] | {"traceId": ""}])
        report = client.get("/api/report").json()
        assert report["verdict"] == "unchecked"
        return next(gap for gap in report["coverage"]["gaps"] if gap["error"])

    path = f"/api/gaps/{damage()['id']}/acknowledge"
    assert client.post(path, headers=ACTS).status_code == 204
    assert client.get("/api/report").json()["verdict"] == "clean"
    assert client.post(path, headers=ACTS).status_code == 404
    assert damage()["count"] == 1


def test_spans_that_were_accepted_and_not_yet_judged_are_unchecked(client, state):
    send(client, trace(3, "alice", owner="alice"))
    code, report = stored(state)
    assert (code, report["verdict"], len(of_kind(report, "unjudged"))) == (3, "unchecked", 1)
    judged(client, 6)
    assert stored(state)[0] == 0


def test_a_request_that_stalls_is_a_loss(client, monkeypatch):
    async def stalled(request):
        yield b"{"
        raise RefusalError("too_slow", "the request took too long to arrive")

    monkeypatch.setattr(bodies, "chunks", stalled)
    assert send(client, CLEAN).status_code == 408
    assert client.get("/api/report").json()["verdict"] == "unchecked"


def test_a_loss_is_kept_even_when_the_database_cannot_be_written(client, state, monkeypatch):
    def full(*_):
        raise StateError("the disk is full")

    with monkeypatch.context() as failing:
        failing.setattr(LossLog, "_add", full)
        client.post("/v1/traces", content=b"?", headers=JSON)
    code, report = stored(state)
    [loss] = of_kind(report, "not_stored")
    assert code == 3
    leakline("acknowledge", loss["id"], "--state", state)
    assert stored(state)[0] == 0


def test_strangers_and_empty_requests_are_shown_but_change_no_verdict(connect):
    client = connect(server={"token": TOKEN})
    assert send(client, CLEAN).status_code == 401
    client.headers.update(BEARER)
    assert send(client, []).status_code == 200
    assert metrics(client)["last_span_timestamp_seconds"] == 0
    send(client, CLEAN)
    report, figures = judged(client, 4), metrics(client)
    assert report["verdict"] == "clean"
    timed = {gap["kind"]: gap["count"] for gap in report["coverage"]["gaps"] if gap["time"]}
    assert timed == {"refused_request": 1, "empty_request": 1}
    assert figures["requests_refused_total unauthorized"] == figures["requests_empty_total"] == 1
    assert figures["last_span_timestamp_seconds"] > 0


@pytest.mark.parametrize(("kind", "encode"), [(JSON, as_json), (PROTOBUF, as_protobuf)])
def test_the_limit_on_spans_is_exact(connect, monkeypatch, kind, encode):
    client = connect()
    monkeypatch.setattr(batch_size, "MAX_RECORDS", 3)
    assert client.post("/v1/traces", content=encode(CLEAN[:3]), headers=kind).status_code == 200
    assert client.post("/v1/traces", content=encode(CLEAN), headers=kind).status_code == 413


def test_millions_of_tiny_spans_are_refused_over_http_and_grpc():
    grpc = pytest.importorskip("grpc")
    body = tiny_spans(2_000_000)
    with Server("--grpc-port", 0) as server, grpc.insecure_channel(server.grpc_address) as channel:
        headers = PROTOBUF | {"Content-Encoding": "gzip"}
        refused = server.client.post("/v1/traces", content=gzip.compress(body, 1), headers=headers)
        assert (refused.status_code, b"100,000 records" in refused.content) == (413, True)
        export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
        with pytest.raises(grpc.RpcError) as error:
            export(body, timeout=60)
        assert error.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert metrics(server.client)["requests_refused_total too_large"] == 2
