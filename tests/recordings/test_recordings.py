"""Each stack's recordings, read with no settings. `make recordings` renews them."""

import gzip
import json
import re

import pytest

import leakline
from tests.recordings.renew import HERE, STACKS, VERSIONS


@pytest.mark.parametrize("stack", STACKS)
def test_the_clean_run_is_clean_and_judged_in_full(stack):
    report = leakline.scan(HERE / f"data/{stack}.clean.gz")
    coverage = report.coverage
    assert (report.verdict, coverage.complete, coverage.gaps) == ("clean", 1, ())
    assert (coverage.traces, coverage.principals) == (8, 4)


@pytest.mark.parametrize("stack", STACKS)
def test_both_bugs_of_the_leaking_run_are_found(stack):
    report = leakline.scan(HERE / f"data/{stack}.leaking.gz")
    pairs = {(finding.owner, finding.exposed_to) for finding in report.findings}
    assert pairs == {("alice", "bob"), ("carol", "dave")}


def test_recordings_hold_no_path_of_the_machine_that_made_them():
    for path in HERE.glob("data/*.gz"):
        assert not re.search(rb"/(tmp|home|root|Users)/", gzip.decompress(path.read_bytes())), path


@pytest.mark.parametrize("stack", STACKS)
def test_the_manual_gives_the_versions_that_were_recorded(stack):
    lines = (HERE.parents[1] / "docs/reference/traces.md").read_text("utf-8").splitlines()
    rows = [set(re.findall(r"\d[\w.]+", line)) for line in lines if line.startswith("- ")]
    versions = set(json.loads(VERSIONS.read_bytes())[stack].values())
    assert any(versions <= row for row in rows)
