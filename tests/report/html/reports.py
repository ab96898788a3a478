"""Reports built by hand, for shapes and sizes that no small input produces."""

from datetime import UTC, datetime, timedelta

from leakline.model.coverage import Coverage, Gap
from leakline.model.findings import Decision, Drift, Evidence, Finding, Hop, Place
from leakline.model.report import Report, SpanNode, verdict

START = datetime(2026, 3, 2, 9, 14, tzinfo=UTC)
COVERAGE = Coverage(
    spans=2150,
    traces=430,
    judged_traces=412,
    principals=3,
    complete=1,
    gaps=(
        Gap(
            "anon", "carry no user id", "set user.id on the root span", 18, "trace", incomplete=True
        ),
    ),
    latest=START + timedelta(hours=50),
)
COMPLETE = Coverage(spans=20, traces=4, judged_traces=4, principals=3, complete=1)


def finding(id, owner="alice", reader="bob", *, hours=(0,), cause="search_memory", **fields):
    origin = Place("memory.db", item_id=f"row-{id}", time=START - timedelta(days=1))
    exposures = tuple(
        Place("traces.jsonl", "t1", "search", time=START + timedelta(hours=hour), via=(cause,))
        for hour in hours
    )
    defaults = {
        "signals": ("provenance",),
        "severity": "high",
        "confidence": 0.99,
        "message": f"{reader} was served {owner}'s memory",
        "advice": f"check the filter that {cause} passes to the store",
        "origin": origin,
        "exposures": exposures,
        "path": (Hop("written", owner, origin), Hop("served", reader, exposures[0])),
        "evidence": Evidence("ab" * 32, 0, 42, "Is allergic to w…"),
        "first_seen": exposures[0].time,
        "last_seen": exposures[-1].time,
    }
    return Finding(id=id, owner=owner, exposed_to=reader, cause=cause, **defaults | fields)


def report(*findings, coverage=COVERAGE, **fields):
    return Report(
        verdict=verdict(bool(findings), coverage), findings=findings, coverage=coverage, **fields
    )


def span(id, parent=None, user="bob", *, name=None):
    end = START + timedelta(seconds=1)
    return SpanNode(id, parent, name or id, "AGENT", user, f"s-{user}", start=START, end=end)


def drifted(id, root, first, **fields):
    drift = Drift("user.id", root, first, expected="bob", observed="alice")
    return finding(id, signals=("drift",), drift=drift, **fields)


def small():
    """Three principals, three incidents, a note and a suppressed finding."""
    return report(
        drifted("f1", "supervisor", "researcher", hours=(0, 1, 2), severity="critical"),
        finding("f2", "carol", "bob", hours=(30,)),
        finding("f3", "bob", "carol", hours=(50,), cause="cache", signals=("content",)),
        notes=(finding("n1", severity="low", message="two sessions share a text"),),
        suppressed=(finding("s1", "carol", "alice", decision=Decision("intended", "one family")),),
        traces={
            "t1": (
                span("supervisor"),
                span("researcher", "supervisor", "alice"),
                span("writer", "supervisor"),
                span("search", "researcher", "alice"),
            )
        },
    )


def large(findings=10_000, principals=3_000, causes=40):
    return report(
        *(
            finding(
                f"f{n}",
                f"user-{n % principals}",
                f"user-{(n * n + 1) % principals}",
                hours=(n * n % 700,),
                cause=f"tool_{chr(97 + n % causes // 26)}{chr(97 + n % causes % 26)}",
            )
            for n in range(findings)
        )
    )
