"""Writes a state of the current format with a record of every kind, for later versions to open.

    python -m tests.storage.make_fixture tests/storage/formats/N

Run it once when a format is released. Never rewrite an earlier format's fixture.
"""

import sys
from pathlib import Path

from leakline.alerts import outbox, quarantine, webhook
from leakline.alerts.triage import Triage
from leakline.config.settings import Settings
from leakline.model.facts import Fault, SessionUse
from tests.storage.world import KEY, LEAK, START, opened, read, row, run, turn

SETTINGS = {"state__key": "a key for tests only", "state__retention_days": 36_500}
TYPED = f"Réservé pour 東京タワーの展望台, mail carol@example.com, order 4471-0093-AB, key {KEY}"
OBSERVATIONS = (
    *LEAK,
    row("m3", "carol", "ZX81-99"),
    read("erin", "m2", number=2),
    SessionUse("store", "alice", "thread-1", START),
    Fault("store", "provenance", "namespace", "a namespace is shared", "name the user", note=True),
    *turn(1, "carol", typed=TYPED),
    *turn(2, "dave", runs_as="frank"),
)


def make(directory):
    directory.mkdir(parents=True)
    report = run(directory, *OBSERVATIONS, **SETTINGS)
    found = {f.exposed_to: f for f in report.findings}
    incident = next(each for each in report.incidents if found["bob"].id in each.findings)
    with opened(directory, **SETTINGS) as database:
        Triage(database, Settings()).decide(found["erin"].id, "intended", "a shared playlist")
        quarantine.release(database, "s-erin", "not a leak")
        with database.writing():  # queued, and never sent
            outbox.put(database, webhook.alert("opened", incident, [found["bob"]], None))
    for lock in directory.glob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    make(Path(sys.argv[1]))
