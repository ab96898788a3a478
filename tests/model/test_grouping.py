"""Which findings are one incident."""

import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

import leakline
from leakline.model.findings import Place
from leakline.model.grouping import group
from tests.report.examples import SERVED
from tests.traffic import (
    MORTGAGE,
    ORCHIDS,
    ROWS,
    START,
    SURGERY,
    audit,
    chat,
    read,
    row,
    scan,
    spans,
    step,
    tool,
    turn,
    write_lines,
    write_spans,
)

pytestmark = pytest.mark.usefixtures("scratch")
OWNERS = [turn("alice", SURGERY), turn("carol", MORTGAGE)]


def shapes(report):
    return sorted((i.mechanism, i.step, len(i.findings)) for i in report.incidents)


def finding(key, mechanism, cause, minute, *, trace=None, session=None, reader="bob"):
    time = START + timedelta(minutes=minute)
    place = Place("t", trace or key, session_id=session, time=time, via=(cause,))
    times = {"first_seen": time, "last_seen": time}
    return replace(
        SERVED,
        id=key,
        exposed_to=reader,
        mechanism=mechanism,
        cause=cause,
        exposures=(place,),
        **times,
    )


def test_text_that_surfaces_at_three_steps_is_blamed_on_the_first():
    def leaky(user, text):
        steps = tool("recall", text), chat(("user", "Remind me"), ("tool", text))
        return turn(user, "Remind me", *steps, answer=text)

    report = scan(*OWNERS, leaky("bob", SURGERY), leaky("dave", MORTGAGE))
    assert shapes(report) == [("retrieval", "recall", 2)]


def test_a_tool_s_result_seen_only_in_a_prompt_is_not_taken_for_history():
    def served(*messages):
        return shapes(scan(*OWNERS, turn("bob", "Remind me", chat(*messages))))

    asked, result = ("user", "Remind me"), ("tool", SURGERY)
    assert served(asked, result) == [("retrieval", "assistant", 1)]
    assert served(result, asked) == [("history", "assistant", 1)]


def test_a_tool_is_blamed_although_rounding_starts_the_next_prompt_before_it_ends():
    steps = tool("recall", SURGERY), chat(("user", "Remind me"), ("tool", SURGERY))
    *_, fetch, model, _ = found = spans(*OWNERS, turn("bob", "Remind me", *steps))
    model["startTimeUnixNano"] = str(int(fetch["endTimeUnixNano"]) - 88_000)
    assert shapes(leakline.scan(write_spans("t.jsonl", found))) == [("retrieval", "recall", 1)]


def test_two_bugs_at_one_step_are_two_incidents():
    borrowed = turn("bob", "Hello", session="s-alice")
    report = scan(*OWNERS, borrowed, turn("dave", "Hello", answer=MORTGAGE))
    assert [incident.step for incident in report.incidents] == ["assistant"] * 2


def test_a_model_s_name_does_not_split_an_incident():
    def asking(user, model, text):
        _, attributes, _ = chat(("system", text), ("user", "Hello"))
        return turn(user, "Hello", (model, attributes, ()))

    report = scan(*OWNERS, asking("bob", "chat large", SURGERY), asking("dave", "mini", MORTGAGE))
    assert [(i.step, len(i.findings)) for i in report.incidents] == [("assistant", 2)]


def test_ids_in_span_names_change_neither_the_count_nor_the_id():
    def drifting(*users):
        workers = (step(f"worker {user} #{n}", user="mallory") for n, user in enumerate(users))
        return scan(*(turn(u, "Hello", w) for u, w in zip(users, workers, strict=True)))

    [monday], [tuesday] = drifting("bob", "carol").incidents, drifting("dave").incidents
    assert (monday.id, monday.step) == (tuesday.id, "worker * #*")


def test_reads_of_a_merged_row_belong_to_the_merge():
    merged = row("m4", "bob", f"{ORCHIDS}. {SURGERY}", minute=50, derived_from=["m1", "m2"])
    calls = ("recall", "digest", "profile")
    reads = [read(call, "bob", item_id="m4", via=call) for call in calls]
    [incident] = audit([*ROWS, merged], reads).incidents
    assert (incident.mechanism, incident.step) == ("copy", "rows of store.jsonl")
    assert incident.exposures == 4


def test_a_dump_s_name_is_no_part_of_the_id():
    rows = [*ROWS, row("m4", "bob", SURGERY, minute=50, derived_from=["m1"])]
    monday, tuesday = (leakline.audit(write_lines(n, rows)) for n in ("mon.jsonl", "tue.jsonl"))
    assert monday.incidents[0].id == tuesday.incidents[0].id


ECHOES = (
    finding("source", "retrieval", "recall", 0, trace="t1", session="s"),
    finding("same turn", "prompt", "agent", 0, trace="t1", session="s"),
    replace(finding("alike answer", "answer", "agent", 1, trace="t1"), owner="erin"),
    finding("next turn", "history", "agent", 5, session="s"),
    finding("other session", "history", "agent", 9, session="s2"),
    finding("other reader", "history", "agent", 9, session="s", reader="carol"),
)


def test_an_echo_joins_the_incident_that_brought_the_data():
    members = sorted(sorted(incident.findings) for incident in group(ECHOES))
    assert members == [
        ["alike answer", "next turn", "same turn", "source"],
        ["other reader", "other session"],
    ]


def test_the_order_of_findings_changes_nothing():
    def outline(findings):
        return [replace(i, findings=frozenset(i.findings)) for i in group(findings)]

    for seed in range(20):
        assert outline(random.Random(seed).sample(ECHOES, len(ECHOES))) == outline(ECHOES)


def test_history_in_a_shared_session_is_that_session_s_fault():
    shared = finding("f1", "session", "agent", 0, session="room")
    seen = finding("f2", "history", "agent", 5, session="room", reader="carol")
    assert [incident.mechanism for incident in group([shared, seen])] == ["session"]


@pytest.mark.parametrize(
    ("minutes", "latest", "ongoing"),
    [
        ((0, 1), 30, True),
        ((0, 1), 120, False),
        ((0, 1440), 2880, True),  # a daily job
        ((0, 1440), 14_400, False),
        ((0, 1), None, None),
    ],
)
def test_an_incident_has_stopped_once_traffic_has_gone_on_without_it(minutes, latest, ongoing):
    findings = [finding(f"f{minute}", "retrieval", "recall", minute) for minute in minutes]
    [incident] = group(findings, latest and START + timedelta(minutes=latest))
    assert incident.ongoing is ongoing


def test_an_incident_names_the_version_in_which_it_first_appeared():
    workers = (None, "mallory", "mallory")
    found = spans(*(turn(f"u{n}", "Hello", step("job", user=w)) for n, w in enumerate(workers)))

    def released(span):
        version = {"key": "service.version", "value": {"stringValue": f"1.{span['traceId'][-1]}"}}
        resource = {"resource": {"attributes": [version]}, "scopeSpans": [{"spans": [span]}]}
        return {"resourceSpans": [resource]}

    [incident] = leakline.scan(write_lines("t.jsonl", map(released, found))).incidents
    assert incident.first_version == "1.2"
