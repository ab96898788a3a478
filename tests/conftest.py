"""Set-up for every test: no telemetry, no inherited settings, and the services that tests need."""

import os
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Third-party SDKs read these on import.
os.environ |= {
    "ANONYMIZED_TELEMETRY": "False",
    "GRAPHITI_TELEMETRY_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "MEM0_DIR": (_mem0_home := tempfile.TemporaryDirectory(prefix="leakline-mem0-")).name,
    "MEM0_TELEMETRY": "False",
    "XDG_CONFIG_HOME": _mem0_home.name,  # where `leakline erasure` keeps its signing key
}
for _name in [*os.environ]:
    if _name.startswith(("LEAKLINE_", "CSMG_")) and not _name.startswith("LEAKLINE_TEST_"):
        del os.environ[_name]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

NEEDS = ("postgres", "letta", "service", "browser", "spark", "model")
NO_SHARED = "../shared is absent"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where LEAKLINE_TEST_REQUIRE names a marker, skipping one of its tests is a failure."""
    report = yield
    required = os.environ.get("LEAKLINE_TEST_REQUIRE", "").split(",")
    is_required = any(item.get_closest_marker(n) for n in NEEDS if n in required)
    if report.skipped and is_required and NO_SHARED not in report.longrepr[-1]:
        report.outcome = "failed"
        report.longrepr = f"skipped although required: {report.longrepr[-1]}"
    return report


@pytest.fixture
def shared():
    """The folder of outside data and black-box checks, where it lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(NO_SHARED)
    return folder


@pytest.fixture
def postgres():
    """The URL of a new, empty database. Tests that use it carry the `postgres` marker."""
    server = os.environ.get("LEAKLINE_TEST_POSTGRES")
    if not server:
        pytest.skip("LEAKLINE_TEST_POSTGRES is not set")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{server.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty working directory, so that reports name files by short, fixed names."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
