"""Real Phoenix and MLflow servers, which .ci/services starts."""

import json
import os
import subprocess
import uuid
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest

import leakline
from leakline.sources.backends import mlflow, phoenix
from leakline.sources.stores.http import HttpError, JsonClient
from tests.cli.running import leakline as command
from tests.cli.running import report_of
from tests.server.serving import eventually
from tests.sources.backends.traffic import LEAK, ago, innocent, leaking, otlp_protobuf, record

pytestmark = pytest.mark.service


def server(name):
    if not (url := os.environ.get(f"LEAKLINE_TEST_{name}")):
        pytest.skip(f"LEAKLINE_TEST_{name} is not set")
    return url


def send(url, spans, headers={}):  # noqa: B006 - never changed
    headers = headers | {"content-type": "application/x-protobuf"}
    options = {"headers": headers, "trust_env": False, "timeout": 120}
    httpx.post(f"{url}/v1/traces", content=otlp_protobuf(spans), **options).raise_for_status()


def scanned(url, state):
    """The pairs, the number of traces and the share judged in full."""
    report = report_of("scan", url, "--since", "1d", "--state", state)
    pairs = {(finding["owner"], finding["exposed_to"]) for finding in report["findings"]}
    return pairs, report["coverage"]["traces"], report["coverage"]["complete"]


def test_phoenix(tmp_path, monkeypatch):
    monkeypatch.setattr(phoenix, "PAGE", 40)  # it is slow to take spans in
    origin, project = server("PHOENIX"), f"shop {uuid.uuid4().hex}"
    url, count = f"phoenix+{origin}/{quote(project)}", phoenix.PAGE // 2 + 10

    def stored(spans):  # Phoenix answers before it has stored them
        reply = httpx.get(f"{origin}/v1/projects/{project}/spans?limit=1000", trust_env=False)
        return reply.is_success and len(reply.json()["data"]) == spans

    send(origin, record(leaking(count), ago(6), project=project))
    eventually(lambda: stored(2 * count), pause=0.5)
    assert scanned(url, tmp_path) == (LEAK, count, 1)

    send(origin, record(innocent(3), ago(2), project=project))
    eventually(lambda: stored(2 * count + 6), pause=0.5)
    assert scanned(url, tmp_path) == (set(), 3, 1)
    assert leakline.scan(url, until="1h").coverage.traces == 0


def test_mlflow(tmp_path, monkeypatch):
    origin, experiment = server("MLFLOW"), f"/Shared/shop {uuid.uuid4().hex}"
    url, count = f"mlflow+{origin}/{quote(experiment, safe='')}", mlflow.PAGE + 5
    subprocess.run(
        [server("MLFLOW_PYTHON"), Path(__file__).with_name("mlflow_app.py"), experiment],
        input=json.dumps(leaking(count)).encode(),
        env={
            "HOME": str(tmp_path),
            "MLFLOW_TRACKING_URI": origin,
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
        },
        cwd=tmp_path,
        check=True,
    )
    assert scanned(url, tmp_path / "state") == (LEAK, count, 1)

    path = "/api/2.0/mlflow/experiments/get-by-name"
    id = JsonClient(origin).get(path, {"experiment_name": experiment})["experiment"][
        "experiment_id"
    ]
    send(origin, record(innocent(3), ago(2)), {"x-mlflow-experiment-id": id})
    assert scanned(url, tmp_path / "state") == (set(), 3, 1)
    assert leakline.scan(url, until="1h").coverage.traces == 0

    # By its id, and as from a server without the batch route.
    get = JsonClient.get

    def without_batches(self, path, params):
        if path.endswith("batchGet"):
            raise HttpError("no such route", 404)
        return get(self, path, params)

    monkeypatch.setattr(JsonClient, "get", without_batches)
    assert scanned(f"mlflow+{origin}/{id}", tmp_path / "other") == (LEAK, count + 3, 1)


@pytest.mark.parametrize(("name", "what"), [("PHOENIX", "project"), ("MLFLOW", "experiment")])
def test_a_misspelt_project_is_an_error(name, what):
    result = command("scan", f"{name.lower()}+{server(name)}/typo")
    assert result.exit_code == 2
    assert f"has no such {what}" in result.stderr
