"""The real s3fs and botocore, against a stand-in for S3."""

import gzip
import json

import pytest

import leakline
from leakline.model.errors import LeaklineError
from leakline.sources.backends import buckets
from tests.sources.backends.stand_ins import S3
from tests.sources.backends.traffic import LEAK, ago, innocent, leaking, otlp_json, pairs, record


@pytest.fixture
def bucket(start, monkeypatch):
    server = start(S3)
    for name, value in {
        "ENDPOINT_URL": server.origin,
        "ACCESS_KEY_ID": "tester",
        "SECRET_ACCESS_KEY": "unused",
        "EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return server


def export(requests, minutes):
    content = json.dumps(otlp_json(record(requests, ago(minutes)))).encode()
    return gzip.compress(content), ago(minutes)


def test_files_under_a_prefix_are_read_once(bucket, tmp_path):
    *earlier, last = leaking(4)
    bucket.files = {"traces/a.gz": export(earlier, 100), "traces/b/c.gz": export([last], 2)}
    bucket.files |= {"traces/README": (b"Exports", ago(2)), "other/d": export(innocent(9), 2)}
    first = leakline.scan("s3://exports/traces", state=tmp_path)
    assert (pairs(first), first.coverage.traces) == (LEAK, 4)
    assert [gap.source for gap in first.coverage.gaps] == ["s3://exports/traces/README"]

    bucket.files["traces/e.gz"] = export(innocent(2), 3)
    assert leakline.scan("s3://exports/traces", state=tmp_path).coverage.traces == 2


def test_a_file_a_pattern_and_a_period(bucket):
    bucket.files = {"t/a.gz": export(innocent(2), 100), "t/b.json": export(innocent(3), 2)}
    assert leakline.scan("s3://exports/t/a.gz").coverage.traces == 2
    assert leakline.scan("s3://exports/t/*.json").coverage.traces == 3
    assert leakline.scan("s3://exports", since="1h").coverage.traces == 3


def test_a_file_that_is_refused_is_fetched_by_the_next_run(bucket, tmp_path):
    bucket.files = {"t/a": export(leaking(2), 100), "t/b": export(innocent(3), 90)}
    bucket.trouble = lambda path, _: path.endswith("/a") and (403, b"")
    first = leakline.scan("s3://exports/t", state=tmp_path)
    assert (first.coverage.traces, first.coverage.gaps[0].kind) == (3, "failed_page")
    bucket.trouble = lambda *_: None
    second = leakline.scan("s3://exports/t", state=tmp_path)
    assert (pairs(second), second.coverage.traces) == (LEAK, 2)


@pytest.mark.parametrize("url", ["s3://typo/traces", "s3://exports/typo"])
def test_nothing_there_is_an_error(bucket, url):
    with pytest.raises(LeaklineError, match=r"no files there|no such bucket"):
        leakline.scan(url)


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.setattr(buckets, "find_spec", lambda _: None)
    with pytest.raises(LeaklineError, match=r"\[gcs\]"):
        leakline.scan("gs://exports/traces")
