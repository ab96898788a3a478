"""The state is not a second leak."""

import logging
from hashlib import sha256

import pytest

from leakline.pipeline.intake import Intake
from tests.storage.world import (
    ALLERGY,
    KEY,
    LEAK,
    all_bytes,
    decrypted,
    facts_of,
    read,
    row,
    rules,
    run,
    settings_for,
    turn,
)

SECRETS = (
    *LEAK,
    row("m3", "alice", KEY),
    read("carol", "m3", KEY, number=2),
    *turn(1, "dave", typed=f"{KEY[::-1]} is my key"),
    *turn(2, "erin", answer=f"{KEY[::-1]} is my key", runs_as="dave"),
)
PIECES = (KEY[-8:], KEY[:8], KEY[::-1][:8], "allergic", "Is allerg", "walnuts", "saxophone")


@pytest.mark.parametrize("semantic", [False, True])
def test_no_content_is_kept_or_sent_even_under_the_key(state, watch, webhook, caplog, semantic):
    caplog.set_level(logging.DEBUG)
    webhook.status = 500
    monitor = watch(alerts__webhook=webhook.url)
    intake = Intake(settings_for(None, semantic=semantic), rules())  # then texts are kept whole
    for observation in SECRETS:
        intake.add(observation)
    monitor.submit(intake.take())

    report = monitor.report()
    while_open = all_bytes(state)
    monitor.close()

    assert len(report.findings) == 3
    assert any(finding.evidence.excerpt for finding in report.findings)
    assert webhook.requests
    kept = repr((while_open, all_bytes(state), decrypted(state), webhook.bodies, caplog.text))
    assert [piece for piece in PIECES if piece in kept] == []


def test_a_run_keeps_no_content(state):
    assert len(run(state, *SECRETS).findings) == 3
    kept = repr((all_bytes(state), decrypted(state)))
    assert [piece for piece in PIECES if piece in kept] == []


def test_without_the_key_a_guess_cannot_be_checked(state):
    run(state, *SECRETS)
    digest = sha256(ALLERGY.encode()).digest()
    text = facts_of(LEAK[0]).texts[digest]

    database = (state / "state.db").read_bytes()

    for guess in (digest, digest.hex().encode(), text.words[:9], b"alice", b"s-bob"):
        assert guess not in database
