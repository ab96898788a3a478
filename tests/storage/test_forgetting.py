from hashlib import sha256

from msgspec import structs

from leakline.alerts import quarantine
from leakline.alerts.triage import Triage
from leakline.config.settings import Settings
from leakline.model.facts import Text
from leakline.pipeline.erasure import forget
from tests.storage.world import (
    ALLERGY,
    JAZZ,
    LEAK,
    all_bytes,
    decrypted,
    events,
    facts_of,
    feed,
    opened,
    pairs,
    read,
    records,
    row,
    run,
    settings_for,
    sql,
    stored,
    turn,
)

EVERYTHING = (
    *LEAK,
    row("m3", "carol", "Keeps bees"),
    read("bob", "m3", number=2),
    read("alice", "m2", number=3),
    *turn(1, "alice", typed="My flat is above the bakery"),
    *turn(2, "dave", runs_as="alice"),
    *turn(3, "erin", runs_as="frank"),
)


def erase(state, principal, **overrides):
    with opened(state) as database:
        return forget(database, settings_for(state, **overrides), principal)


def test_nothing_names_them_afterwards_even_under_the_key(state, webhook):
    webhook.status = 500  # so that alerts wait in the outbox
    report = run(state, *EVERYTHING, alerts__webhook=webhook.url)
    with opened(state) as database:
        for finding in report.findings:
            Triage(database, Settings()).decide(finding.id, "confirmed", "")
    assert "alice" in decrypted(state)

    gone = erase(state, "alice")

    assert (gone.facts, gone.findings) == (8, 3)
    assert "alice" not in decrypted(state)
    assert b"alice" not in all_bytes(state)
    assert pairs(stored(state)) == [("carol", "bob"), ("frank", "erin")]
    assert len(events(state, "finding.opened")) == 2
    assert sql(state, "SELECT count(*) FROM outbox") == [(2,)]


def test_the_sealed_bytes_are_gone_from_the_files_while_a_monitor_runs(state, watch):
    feed(watch(), *LEAK[:1], *turn(1, "alice", runs_as="bob"))
    query = "SELECT data AS body FROM parts UNION SELECT body FROM records WHERE kind IN (?, ?, ?)"
    openings = [body[:40] for (body,) in sql(state, query, "findings", "graphs", "trees")]
    assert len(openings) == 6

    erase(state, "alice")

    assert not [opening for opening in openings if opening in all_bytes(state)]


def test_their_fingerprints_go_even_from_the_reads_of_others(state):
    run(state, *LEAK, row("m4", "alice", JAZZ))
    erase(state, "alice")
    digests = {text.digest for text in records(state, "table.texts", Text)}
    assert sha256(ALLERGY.encode()).digest() not in digests
    assert sha256(JAZZ.encode()).digest() in digests  # bob holds it too


def test_their_records_go_from_the_traces_of_others(state):
    tool, *rest = turn(1, "bob")
    record = {"output.value": '{"user_id": "alice", "note": "walnuts"}'}
    run(state, structs.replace(tool, attributes=tool.attributes | record), *rest)
    assert "alice" in decrypted(state)

    erase(state, "alice")

    assert "alice" not in decrypted(state)
    assert len(records(state, "facts.spans")) == 3


def test_a_quarantine_stays_for_the_findings_of_others(state):
    run(state, *EVERYTHING)
    erase(state, "alice")
    with opened(state) as database:
        forensics = quarantine.forensics(database, "s-bob")
    assert (forensics.quarantine.principals, forensics.items) == (("bob", "carol"), ("m3",))


def test_a_running_monitor_forgets_too(state, watch):
    monitor = watch()
    feed(monitor, *EVERYTHING)
    erase(state, "alice")

    feed(monitor, read("erin", "m1", ALLERGY, number=9), read("erin", "m2", number=10))

    assert pairs(monitor.report()) == [("bob", "erin"), ("carol", "bob"), ("frank", "erin")]
    assert "alice" not in decrypted(state)


def test_aliases_go_too_but_a_session_with_the_same_id_does_not(state):
    run(state, *turn(1, "a.smith"), *turn(2, "bob"))
    assert erase(state, "s-bob-2").facts == 0
    assert erase(state, "alice", identity__aliases={"alice": ["a.smith"]}).facts == 3


def test_an_answer_that_others_got_too_stays_known(state):
    run(state, *turn(1, "alice", answer=JAZZ), *turn(2, "bob", answer=JAZZ))
    erase(state, "alice")
    digests = {text.digest for text in records(state, "table.texts", Text)}
    assert sha256(JAZZ.encode()).digest() in digests


def test_facts_that_are_not_judged_yet_go_too(state, watch):
    monitor = watch()
    monitor.submit(facts_of(*EVERYTHING))
    erase(state, "alice")
    assert "alice" not in decrypted(state)
    assert pairs(monitor.report()) == [("carol", "bob"), ("frank", "erin")]
