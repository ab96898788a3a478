import pytest

from leakline.alerts import events as event_log
from leakline.storage.errors import StateError
from tests.storage.world import LEAK, events, opened, read, run


def test_the_log_is_only_ever_appended_to(state):
    run(state, *LEAK)
    before = (state / "events.jsonl").read_bytes()
    run(state, read("carol", "m1", number=2))

    assert (state / "events.jsonl").read_bytes().startswith(before)
    assert [(event["type"], *event["principals"]) for event in events(state)] == [
        ("finding.opened", "alice", "bob"),
        ("quarantine.opened", "alice", "bob"),
        ("finding.opened", "alice", "carol"),
        ("quarantine.opened", "alice", "carol"),
    ]


@pytest.mark.parametrize("lost", [0, 1, 40, 200])
def test_a_flush_that_was_cut_short_is_completed_and_not_repeated(state, monkeypatch, lost):
    run(state, *LEAK)

    def cut_short(descriptor):
        event_log.os.ftruncate(descriptor, event_log.os.fstat(descriptor).st_size - lost)
        raise OSError(28, "No space left on device")

    with opened(state) as database:
        for number in range(2):
            event_log.emit(database, "test", ["alice"], {"number": number})
        with monkeypatch.context() as patch:
            patch.setattr(event_log.os, "fsync", cut_short)
            with pytest.raises(StateError, match="the disk is full"):
                event_log.flush(database)
        event_log.emit(database, "test", ["alice"], {"number": 2})
        event_log.flush(database)

    assert [event.get("number") for event in events(state)] == [None, None, 0, 1, 2]


def test_the_file_may_be_rotated(state):
    run(state, *LEAK)
    (state / "events.jsonl").rename(state / "events.jsonl.1")
    run(state, read("carol", "m1", number=2))
    assert [event["principals"] for event in events(state)] == [["alice", "carol"]] * 2


def test_a_log_that_cannot_be_written_costs_neither_the_report_nor_the_events(state):
    (state / "events.jsonl").mkdir(parents=True)
    report = run(state, *LEAK)
    assert report.findings
    assert "event_log" in [gap.kind for gap in report.coverage.gaps]

    (state / "events.jsonl").rmdir()
    run(state, *LEAK)
    assert len(events(state)) == 2
