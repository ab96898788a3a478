import json
from pathlib import Path

import pytest

from tests.sources.stores.engram.stand_in import RECORDED, StandIn

CALLED = ("/search", "/prompts/", "/observations/recent", "/sessions/recent", "/context")
REPLIES = [
    reply
    for reply in json.loads(Path(__file__).with_name("replies.json").read_text())
    if reply["url"].startswith(CALLED)
]


def without_ranks(body):
    """BM25 scores differ in their last digits between builds of SQLite."""
    return [row | {"rank": None} for row in body] if isinstance(body, list) else body


@pytest.mark.parametrize("recorded", REPLIES, ids=lambda reply: reply["note"])
def test_it_answers_as_engram_did(recorded):
    leaky = recorded["note"] == "context after id reuse"
    status, body = StandIn(RECORDED / ("leaky.db" if leaky else "clean.db")).answer(recorded["url"])
    assert status == recorded["status"]
    if leaky:  # more rows were written after this reply
        assert recorded["body"]["context"].split("[")[0] in body["context"]
    else:
        assert without_ranks(body) == without_ranks(recorded["body"])
