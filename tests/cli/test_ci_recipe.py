"""The scan step of the workflow in docs/guides/gate-a-pull-request.md, run as GitHub runs it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.cli.inputs import request, traces
from tests.report.sarif_schema import validate_sarif

pytestmark = pytest.mark.usefixtures("scratch")

PAGE = Path(__file__).parents[2] / "docs/guides/gate-a-pull-request.md"


@pytest.mark.parametrize(
    ("spans", "code", "outputs"),
    [(request(1, "bob", runs_as="alice"), 1, "judged=true\n"), (request(1, None), 3, "")],
    ids=["leak", "unchecked"],
)
def test_the_job_fails_and_only_a_run_that_looked_is_uploaded(spans, code, outputs):
    [workflow] = re.findall(r"```yaml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    *_, scan, upload = YAML(typ="safe").load(workflow)["jobs"]["scan"]["steps"]
    Path("traces").mkdir()
    Path(traces(spans)).rename("traces/run.jsonl")
    Path("outputs").touch()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_OUTPUT": "outputs"}

    step = subprocess.run(["bash", "-ec", scan["run"]], env=environment, check=False)
    assert (step.returncode, Path("outputs").read_text()) == (code, outputs)
    log = json.loads(Path(upload["with"]["sarif_file"]).read_text())
    validate_sarif(log)
    assert len(log["runs"][0]["results"]) == (code == 1)
