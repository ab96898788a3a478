"""The gallery on current releases. examples/gallery/run-pinned runs the releases with the bugs."""

import os
import runpy
from pathlib import Path
from unittest import mock

import pytest

GALLERY = Path(__file__).parents[3] / "examples/gallery"


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a script in this process, which has the engines imported already."""
    monkeypatch.syspath_prepend(GALLERY)

    def run(script):
        with mock.patch.dict(os.environ):
            runpy.run_path(str(GALLERY / f"{script}.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        ("engram_reused_session", "row 37 is labelled borealis but is in acme's session"),
        ("langgraph_shared_thread", "bob used alice's session"),
        ("langmem_partial_template", "unsubstituted template"),
        ("mem0_deleted_memory_returns", "alice was served the text of their own memory after"),
        ("mem0_agent_only_filter", "bob was served alice's"),
    ],
)
def test_a_misuse_is_caught_and_the_right_use_is_clean(run, script, finding):
    printed = run(script)
    assert printed.startswith("misuse: leak\n")
    assert finding in printed
    assert printed.endswith("right_use: clean\n")


@pytest.mark.parametrize("script", ["langgraph_prefix_match", "mem0_update_moves_row"])
def test_a_fixed_bug_is_silent(run, script):
    assert run(script).endswith(": clean\n")


@pytest.mark.postgres
def test_a_revoked_reader_on_pgvector(run, postgres, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres)
    assert run("pgvector_revoked_reader").splitlines() == [
        "misuse: leak",
        "  cat was served ana's document, whose access list leaves them out",
        "right_use: clean",
    ]
