"""Probes of a program."""

import json
import shlex
import sys

import pytest

import leakline
from leakline import LeaklineError
from leakline.config.settings import StoreSettings
from leakline.sources.stores.registry import open_retrieval
from tests.sources.stores.vector.databases import NOTES
from tests.sources.stores.vector.reading import QUICKLY, pairs

PYTHON = f"exec:{shlex.quote(sys.executable)} -IS"


def search(command, principal="alice", query="bees", **settings):
    return open_retrieval(command, StoreSettings(**settings)).search(principal, query)


def test_a_command_tells_a_sound_filter_from_a_broken_one(scratch):
    notes = [*NOTES, {"id": 7, "text": "Collects maps", "user_id": "al"}]
    (scratch / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    sound, broken = (f"exec:grep {flags} -- {{principal}} notes.jsonl" for flags in ("-Fw", "-F"))
    assert leakline.audit("notes.jsonl", probe=sound, **QUICKLY).verdict == "clean"
    assert ("alice", "al") in pairs(leakline.audit("notes.jsonl", probe=broken, **QUICKLY))


def test_values_stay_text_in_arguments_and_on_standard_input(scratch):
    (scratch / "echo.py").write_text(
        "import json, sys; print(json.dumps([*sys.argv[1:], input()]))"
    )
    value = "a b; $(touch made) `touch made` '\" {query} *"
    *arguments, request = search(f"{PYTHON} echo.py {{principal}} --q={{query}}", value, "-x")
    assert [argument.content for argument in arguments] == [value, "--q=-x"]
    assert json.loads(request.content) == {"principal": value, "query": "-x"}
    assert not (scratch / "made").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("exec:", "expected a program"),
        ("exec:{principal}", "expected a program"),
        ("exec:./missing {query}", "no such program"),
        ("exec:echo 'open", "no closing quotation"),
        ("exec:sh -c 'echo {query}'", "whole argument"),
        ("exec:echo {principal}", "for an option"),
        ("exec:sh -c 'echo bees >&2; exit 3'", "sh exited with status 3$"),
    ],
)
def test_a_command_that_cannot_be_run_safely_or_fails_is_an_error(command, cause):
    with pytest.raises(LeaklineError, match=cause):
        search(command, principal="--help")


def test_a_command_that_hangs_is_stopped_with_its_children():
    with pytest.raises(LeaklineError, match=r"no answer in 0\.2 s"):
        search("exec:sh -c 'sleep 600; true'", timeout=0.2)
