"""Small leaks, and the ways to put them into a state."""

import json
import sqlite3
import time
from contextlib import closing
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from leakline.alerts.stored_view import StoredView
from leakline.config.loading import load_settings
from leakline.model.observations import RawSpan, Row, Served
from leakline.model.time import SECOND
from leakline.pipeline.intake import Intake
from leakline.pipeline.runs import judge_on_store
from leakline.rules.loading import load_rules
from leakline.storage.database import Database
from leakline.storage.packing import unpack
from leakline.storage.store import Store

START = 1_772_000_000 * SECOND
ALLERGY = (
    "Is allergic to walnuts and collects her prescription from Harbourside pharmacy on Fridays"
)
JAZZ = "Plays baritone saxophone with a brass quintet every second Sunday near Lindenhof"
KEY = "sk-live-7Qm2Xv9Lp4Zt"

rules = cache(lambda: load_rules(()))


def settings_for(directory, **overrides):
    """A setting inside a table is written as `state__max_facts`."""
    named = {name.replace("__", "."): value for name, value in overrides.items()}
    return load_settings(None, named | ({"state.dir": str(directory)} if directory else {}))


def facts_of(*observations, settings=None):
    intake = Intake(settings or settings_for(None), rules())
    for observation in observations:
        intake.add(observation)
    return intake.take()


def row(item_id, owner, content, **more):
    return Row("store", item_id, content, owner, START, **more)


def read(reader, item_id=None, content=None, *, number=1, via="search"):
    time = START + number * SECOND
    return Served("reads", f"r{number}", reader, item_id, content, time, f"s-{reader}", via=via)


STORE = (row("m1", "alice", ALLERGY), row("m2", "bob", JAZZ))
LEAK = (*STORE, read("bob", "m1", ALLERGY))


def trace_id(number):
    return sha256(b"%d" % number).hexdigest()[:32]


def turn(number, user, *, typed="Hello", answer="Hello to you", runs_as=None, agent="researcher"):
    """A supervisor that calls an agent that calls a tool. The root comes last, as it ends last."""

    def span(depth, name, attributes):
        start = START + number * 60 * SECOND + depth
        parent = f"{depth - 1:016x}" if depth > 1 else None
        end = start + SECOND - 2 * depth
        return RawSpan(
            "traces", trace_id(number), f"{depth:016x}", parent, name, None, start, end, attributes
        )

    kind = "openinference.span.kind"
    caller = {"user.id": user, "session.id": f"s-{user}-{number}"}
    return [
        span(3, "lookup", {kind: "TOOL", "tool.name": "lookup", "output.value": answer}),
        span(2, agent, {kind: "AGENT", "agent.name": agent, "user.id": runs_as or user}),
        span(1, "supervisor", {kind: "AGENT", **caller, "input.value": typed}),
    ]


def run(directory, *observations, **overrides):
    settings = settings_for(directory, **overrides)
    return judge_on_store([facts_of(*observations, settings=settings)], settings, rules())


def feed(monitor, *observations):
    monitor.submit(facts_of(*observations))
    monitor.step()


def opened(directory, **overrides):
    return Database(settings_for(directory, **overrides).state, create=False)


def stored(directory, **overrides):
    with opened(directory, **overrides) as database:
        return StoredView(database, settings_for(directory)).report()


def pairs(report):
    return sorted((finding.owner, finding.exposed_to) for finding in report.findings)


def gap(report, kind):
    return next((gap for gap in report.coverage.gaps if gap.kind == kind), None)


def events(directory, event_type=None):
    lines = Path(directory, "events.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event_type in (None, event["type"])]


def sql(directory, statement, *parameters):
    """As another program would, behind Leakline's back."""
    with closing(sqlite3.connect(Path(directory, "state.db"), isolation_level=None)) as connection:
        return connection.execute(statement, parameters).fetchall()


def all_bytes(directory):
    return b"".join(path.read_bytes() for path in Path(directory).rglob("*") if path.is_file())


def parts(directory, **overrides):
    with opened(directory, **overrides) as database:
        store = Store(database, "test")
        store.refresh()
        return store.parts


def records(directory, section, value_type=object, **overrides):
    """Also those that are marked as deleted."""
    return [
        unpack(record, value_type)
        for part in parts(directory, **overrides)
        if (found := part.manifest.sections.get(section)) and found.kind == "records"
        for record in part.reader.records(section, np.arange(found.count))
    ]


def decrypted(directory):
    """Everything that someone who has the key could read."""
    sections = {name for part in parts(directory) for name in part.manifest.sections}
    with opened(directory) as database:
        rows = [
            database.cipher.decrypt(body, object)
            for table in ("batches", "records", "events", "outbox", "outcomes")
            for (body,) in database.execute(f"SELECT body FROM {table}")
        ]
    return repr([rows, *(records(directory, name) for name in sections)])


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
