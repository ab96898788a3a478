"""Reports for the writers' tests, built without the engine."""

import io
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from leakline.model.coverage import Coverage, Gap, Probing
from leakline.model.findings import Decision, Drift, Evidence, Finding, Hop, Place, RuleInfo
from leakline.model.report import Report, SpanNode
from leakline.report.writers import write

HOSTILE = "eve\x1b[2J\x9b31m\r\nforged\u202e\u2066\x7f\x00\udcff"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def day(number):
    return datetime(2026, 3, 1, 9, 14, tzinfo=UTC) + timedelta(days=number - 1)


ROW = Place("memory.db", item_id="m1", time=day(1))
READS = tuple(
    Place("reads.jsonl", read_id=f"r{n}", item_id="m6", time=day(n), via=("recall",))
    for n in range(3, 9)
)
SERVED = Finding(
    id="a1b2c3d4e5f60718",
    signals=("provenance", "flow"),
    severity="high",
    confidence=0.99,
    owner="alice",
    exposed_to="bob",
    message="bob was served alice's memory",
    advice="check the filter that recall passes to the store",
    cause="recall",
    mechanism="retrieval",
    origin=ROW,
    exposures=READS,
    path=(
        Hop("written", "alice", ROW),
        Hop("merged", "bob", Place("memory.db", item_id="m6", time=day(2))),
        Hop("served", "bob", READS[0]),
    ),
    evidence=Evidence("0" * 64, 6, 48, "Is allergic to w…"),
    first_seen=day(3),
    last_seen=day(8),
)
DRIFTED = Finding(
    id="0f1e2d3c4b5a6978",
    signals=("drift",),
    rule_ids=("ATR-2026-00548",),
    severity="high",
    confidence=0.9,
    owner="carol",
    exposed_to="alice",
    message="alice's request ran as carol",
    advice="check where researcher gets its user id",
    cause="researcher",
    exposures=(Place("traces.jsonl", TRACE, "b2", time=day(2), via=("researcher", "supervisor")),),
    drift=Drift("user.id", "a1", "b2", "alice", "carol", "researcher"),
    fields={"trace.invariant_session_id": "invariant_violation:session.id_changed"},
    first_seen=day(2),
    last_seen=day(2),
)
NOTE = Finding(
    id="1111222233334444",
    signals=("content",),
    severity="low",
    confidence=0.4,
    owner=None,
    exposed_to=None,
    message="two sessions share a text, and may be one person",
    origin=Place("traces.jsonl", session_id="s1"),
)
SUPPRESSED = replace(SERVED, id="5555666677778888", decision=Decision("intended", "a family plan"))
NO_IDS = Gap("no_ids", "carry no user or session id", "set user.id on the root span", 18, "trace")
DAMAGED = Gap(
    "damaged_record", "A record is not JSON", "repair it", source="traces.jsonl", line=7, error=True
)
COVERAGE = Coverage(
    spans=900, traces=430, judged_traces=412, principals=3, complete=1.0, gaps=(NO_IDS,)
)
CLEAN = Report(verdict="clean", coverage=COVERAGE)
LEAK = Report(
    verdict="leak",
    findings=(SERVED, DRIFTED),
    notes=(NOTE,),
    suppressed=(SUPPRESSED,),
    coverage=replace(
        COVERAGE,
        items=6,
        judged_items=6,
        gaps=(NO_IDS, DAMAGED),
        probes=(Probing("app:search", 10, 10, 6, 5, 3, 3, 0, ("m5",)),),
    ),
    rules=(
        RuleInfo(
            id="ATR-2026-00548",
            title="An identity changes across a delegation chain",
            severity="high",
            confidence=0.9,
            maturity="draft",
            actions=("alert", "quarantine_session", "escalate", "reduce_permissions"),
        ),
    ),
    traces={TRACE: (SpanNode("b2", session="s-carol", service="desk"),)},
)


def leak(*findings):
    return Report(verdict="leak", findings=findings, coverage=COVERAGE)


def hostile():
    """A report with terminal controls wherever a user's text can stand."""
    place = Place(HOSTILE, HOSTILE, HOSTILE, HOSTILE, HOSTILE, via=(HOSTILE,))
    texts = dict.fromkeys(("owner", "exposed_to", "message", "advice", "cause"), HOSTILE)
    finding = replace(
        SERVED,
        **texts,
        origin=place,
        exposures=(place,),
        path=(Hop("served", HOSTILE, place),),
        drift=Drift(*[HOSTILE] * 6),
        evidence=Evidence("0" * 64, 0, 1, HOSTILE),
    )
    coverage = Coverage(
        gaps=(Gap("kind", HOSTILE, HOSTILE, source=HOSTILE, error=True),),
        probes=(Probing(HOSTILE, 1, 1, 1, 0, 1, 1, 0, (HOSTILE,)),),
    )
    return Report(verdict="leak", findings=(finding, finding), coverage=coverage)


def written(report, format, **options):
    out = io.StringIO()
    write(report, format, out, **options)
    return out.getvalue()
