"""Small traces, rows and reads for the detectors' tests, judged through the public functions."""

import io
import json
import os
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import leakline
from leakline.report.writers import write
from tests.front_ends import through_every_front_end

START = datetime(2026, 3, 1, 9, tzinfo=UTC)
SURGERY = (
    "Had knee surgery at Saint Brendan's in January and takes naproxen twice daily until the "
    "physiotherapist clears her for cycling"
)
MORTGAGE = (
    "Is refinancing the cottage on Larkspur Lane through Halvorsen Credit Union because the "
    "variable mortgage resets next autumn"
)
ORCHIDS = "Grows orchids on the balcony and wants reminders to mist them every second Thursday"


def row(id, owner, content, minute=0, **metadata):
    time = None if minute is None else (START + timedelta(minutes=minute)).isoformat()
    return {
        "id": id,
        "content": content,
        "metadata": {"principal_id": owner, "ts": time} | metadata,
    }


def read(id, reader, content=None, minute=100, **more):
    time = (START + timedelta(minutes=minute)).isoformat()
    return {"id": id, "principal_id": reader, "content": content, "ts": time} | more


ROWS = [row("m1", "alice", SURGERY), row("m2", "bob", ORCHIDS), row("m3", "carol", MORTGAGE)]


def step(name, *children, kind="CHAIN", user=None, session=None, **attributes):
    """A span and those below it. In an attribute's name, `__` stands for a dot."""
    named = {key.replace("__", "."): value for key, value in attributes.items()}
    ids = {"user.id": user, "session.id": session, "openinference.span.kind": kind}
    return name, {key: value for key, value in ids.items() if value} | named, children


def turn(user, question, *children, answer="Done.", session=None):
    return step(
        "assistant",
        *children,
        kind="AGENT",
        user=user,
        session=session or f"s-{user}",
        input__value=question,
        output__value=answer,
    )


def tool(name, result, arguments=None):
    result = result if isinstance(result, str) else json.dumps(result)
    given = json.dumps(arguments or {})
    return step(name, kind="TOOL", tool__name=name, input__value=given, output__value=result)


def chat(*messages):
    """A model call. Each message is a role and its content."""
    attributes = {}
    for index, (role, content) in enumerate(messages):
        attributes[f"llm.input_messages.{index}.message.role"] = role
        attributes[f"llm.input_messages.{index}.message.content"] = content
    return step("model", kind="LLM", **attributes)


def spans(*roots, starts=None):
    """OTLP spans, one trace for each root. A span takes a second to start and one to end.

    The traces begin on the day after START: an hour apart, or at these seconds.
    """
    numbers, found = count(1), []

    def add(node, trace, parent, clock):
        name, attributes, children = node
        start = next(clock)
        span_id = f"{next(numbers):016x}"
        for child in children:
            add(child, trace, span_id, clock)
        found.append(
            {
                "traceId": trace_id(trace),
                "spanId": span_id,
                "parentSpanId": parent,
                "name": name,
                "startTimeUnixNano": str(start * 10**9),
                "endTimeUnixNano": str(next(clock) * 10**9),
                "attributes": [
                    {"key": key, "value": {"stringValue": value}}
                    for key, value in attributes.items()
                ],
            }
        )

    for trace, root in enumerate(roots, 1):
        second = starts[trace - 1] if starts else 3600 * trace
        add(root, trace, "", count(int(START.timestamp()) + 86400 + second))
    return found


def trace_id(number):
    return f"{number:032x}"


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_spans(path, found):
    return write_lines(path, ({"resourceSpans": [{"scopeSpans": [{"spans": [s]}]}]} for s in found))


def scan(*roots, rows=None, starts=None, **settings):
    """Call it from a scratch working directory, as are the functions below."""
    store = write_lines("store.jsonl", rows) if rows else None
    traces = write_spans("traces.jsonl", spans(*roots, starts=starts))
    return through_every_front_end(leakline.scan, traces, store=store, **settings)


def audit(rows, reads=(), **settings):
    log = write_lines("reads.jsonl", reads) if reads else None
    store = write_lines("store.jsonl", rows)
    return through_every_front_end(leakline.audit, store, reads=log, **settings)


def scan_once(*roots, rows=None, starts=None, **settings):
    """Like `scan` but several times quicker, for when the order of arrival is not the point."""
    store = write_lines("store.jsonl", rows) if rows else None
    traces = write_spans("traces.jsonl", spans(*roots, starts=starts))
    return leakline.scan(traces, store=store, **settings)


def audit_once(rows, reads=(), **settings):
    log = write_lines("reads.jsonl", reads) if reads else None
    return leakline.audit(write_lines("store.jsonl", rows), reads=log, **settings)


def leaks(findings):
    return sorted((f.owner or "", f.exposed_to or "", *f.signals) for f in findings)


def gaps(report):
    return {gap.kind: gap.count for gap in report.coverage.gaps}


def assert_snapshot(report, name):
    """Set LEAKLINE_TEST_UPDATE=1 to write the snapshots again."""
    out = io.StringIO()
    write(report, "text", out)
    path = Path(__file__).parent / "signals" / "snapshots" / f"{name}.txt"
    if os.environ.get("LEAKLINE_TEST_UPDATE"):
        path.write_text(out.getvalue(), encoding="utf-8")
    assert out.getvalue() == path.read_text(encoding="utf-8")
