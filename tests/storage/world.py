"""Small leaks, and the ways to put them into a state."""

import json
import sqlite3
import time
from contextlib import closing
from functools import cache
from hashlib import sha256
from pathlib import Path

from leakline.alerts import decisions
from leakline.config.loading import load_settings
from leakline.model.observations import RawSpan, Row, Served
from leakline.model.time import SECOND
from leakline.pipeline.intake import Intake
from leakline.pipeline.runs import judge_with_state
from leakline.rules.loading import load_rules
from leakline.storage import findings
from leakline.storage.database import Database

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


def facts_of(*observations, known=(), settings=None):
    intake = Intake(settings or settings_for(None), rules(), known)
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
    return judge_with_state(
        lambda known: facts_of(*observations, known=known, settings=settings), settings, rules()
    )


def feed(monitor, *observations):
    monitor.submit(facts_of(*observations, known=monitor.known))
    monitor.step()


def opened(directory, **overrides):
    return Database(settings_for(directory, **overrides).state, create=False)


def stored(directory):
    with opened(directory) as database:
        ruled = decisions.in_force(database, settings_for(directory))
        return findings.stored_report(database, ruled)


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


def age(directory, days):
    """Make everything in the state this much older."""
    sql(directory, "UPDATE batches SET stored = stored - ?", days * 86_400 * SECOND)
    sql(directory, "UPDATE records SET touched = touched - ?", days * 86_400 * SECOND)


def all_bytes(directory):
    return b"".join(path.read_bytes() for path in Path(directory).iterdir())


def unsealed(directory):
    """Everything that someone who has the key could read."""
    with opened(directory) as database:
        return repr(
            [
                database.seal.open(body, object)
                for table in ("batches", "records", "events", "outbox")
                for (body,) in database.execute(f"SELECT body FROM {table}")
            ]
        )


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
