"""Runs the command line, in this process or in one of its own."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from leakline.cli import demo
from leakline.cli.app import app

COMMAND = [sys.executable, "-m", "leakline"]
TRACES, STORE, READS = (
    Path(demo.__file__).with_name(name)
    for name in ("traces.jsonl.gz", "memories.jsonl", "reads.jsonl")
)


def leakline(*args, **options):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False, **options)


def report_of(*args, **options):
    return json.loads(leakline(*args, "--format", "json", **options).stdout)


def process(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *args], text=True, check=False, timeout=120, **options)
