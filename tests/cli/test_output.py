"""Where the report goes, and what happens when it cannot."""

import os
import resource
import stat
from pathlib import Path

import pytest

from leakline.cli import outcome
from tests.cli.inputs import leaking_audit, reads, row, store
from tests.cli.running import leakline, process

pytestmark = pytest.mark.usefixtures("scratch")

REPORT = Path("report")


def files():
    return {path.name for path in Path().iterdir()} - {"store.jsonl", "reads.jsonl"}


def test_a_report_file_is_private_even_where_it_replaces_a_public_one():
    REPORT.write_text("old")
    REPORT.chmod(0o644)
    result = leakline(*leaking_audit(), "--output", REPORT)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "1 finding." in result.stderr
    assert REPORT.read_text() == leakline(*leaking_audit()).stdout
    assert stat.S_IMODE(REPORT.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("store.jsonl", "would overwrite an input"),
        ("link", "would overwrite an input"),
        ("leakline.toml", "would overwrite an input"),
        (".", "is a folder"),
        ("absent/report", "there is no folder"),
    ],
)
def test_a_wrong_place_is_refused_and_nothing_changes(output, message):
    arguments = leaking_audit()
    Path("link").symlink_to("reads.jsonl")
    Path("leakline.toml").write_text("# settings")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = leakline(*arguments, "--output", output)
    assert result.exit_code == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_while_writing_keeps_the_old_report(monkeypatch):
    def interrupted(report, format, out, **options):
        out.write("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(outcome, "write", interrupted)
    REPORT.write_text("old")
    assert leakline(*leaking_audit(), "--output", REPORT).exit_code == 130
    assert (REPORT.read_text(), files()) == ("old", {"report"})


def test_running_out_of_room_keeps_the_old_report():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    REPORT.write_text("old")
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    arguments = *leaking_audit(), "--output", REPORT
    result = process(*arguments, preexec_fn=limit_file_size, env=environment)
    assert result.returncode == 2
    assert result.stderr == "leakline: report: cannot write: File too large\n"
    assert (REPORT.read_text(), files()) == ("old", {"report"})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output():
    with Path("/dev/full").open("w") as full:
        result = process(*leaking_audit(), stdout=full)
    assert result.returncode == 2
    assert result.stderr == "leakline: standard output: cannot write: No space left on device\n"


def test_a_closed_pipe_is_quiet_and_keeps_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    result = process(*leaking_audit(), stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")


def test_a_report_with_nowhere_to_go_is_an_error():
    result = process(*leaking_audit(), preexec_fn=lambda: os.close(1))
    assert result.returncode == 2
    assert result.stderr.startswith("leakline: standard output: cannot write")


def test_a_pipe_gets_utf_8_whatever_the_locale():
    arguments = "audit", store(row("m1", "山田")), "--reads", reads(("José", "m1"))
    result = process(*arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"}, encoding="utf-8")
    assert "José was served 山田's memory" in result.stdout
