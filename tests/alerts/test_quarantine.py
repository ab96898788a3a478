from hashlib import sha256

import pytest
from msgspec import structs

from leakline.storage.errors import NotFoundError
from tests.storage.world import JAZZ, LEAK, STORE, events, feed, read, row, trace_id, turn


def test_the_whole_graph_is_kept_with_what_the_drifted_spans_touched(watch):
    monitor = watch()
    tool, agent, root = turn(1, "alice", runs_as="bob", answer=JAZZ)
    innocent = structs.replace(
        tool, span_id="4" * 16, parent_id=root.span_id, attributes={"tool.name": "clock"}
    )
    document = {"retrieval.documents.0.document.id": "doc-7"}
    late = structs.replace(tool, span_id="5" * 16, name="retrieve", attributes=document)
    feed(monitor, tool, agent, innocent, root, *turn(2, "carol"))
    feed(monitor, late)

    [listed] = monitor.quarantines()
    forensics = monitor.quarantine("s-alice-1")

    assert (listed.session, listed.principals) == ("s-alice-1", ("alice", "bob"))
    assert (forensics.items, forensics.tools) == (("doc-7",), ("lookup",))
    spans = {span.span_id: span for span in forensics.traces[trace_id(1)]}
    assert {key for key, span in spans.items() if not span.drifted} == {root.span_id, "4" * 16}
    assert (len(spans), spans[agent.span_id].identity) == (5, {"user": "bob"})
    assert spans[tool.span_id].passages[0].sha256 == sha256(JAZZ.encode()).hexdigest()


def test_a_release_holds_until_a_new_exposure(state, watch):
    monitor = watch()
    feed(monitor, *LEAK)
    assert monitor.triage.release("s-bob", "fixed").release_reason == "fixed"

    feed(monitor, *LEAK, read("bob", "m2", number=2))
    watch().report(flush=True)
    assert monitor.counters().open_quarantines == 0

    feed(monitor, read("bob", "m1", number=3))
    assert monitor.counters().open_quarantines == 1
    types = [event["type"] for event in events(state) if event["type"].startswith("quarantine")]
    assert types == ["quarantine.opened", "quarantine.released", "quarantine.opened"]


def test_a_suppressed_finding_or_a_row_at_rest_quarantines_nothing(watch):
    monitor = watch()
    feed(monitor, *LEAK)
    monitor.triage.decide(monitor.report().findings[0].id, "intended", "a shared account")
    monitor.triage.release("s-bob")

    feed(monitor, read("bob", "m1", number=2), row("m2", "carol", STORE[1].content, session_id="s"))

    assert len(monitor.report().findings) == 1
    assert monitor.counters().open_quarantines == 0


def test_an_unknown_session_is_not_found(watch):
    with pytest.raises(NotFoundError, match="'s-9' has no quarantine"):
        watch().triage.release("s-9")
